/* A pipe's thread, which takes the steps of its delivery and sleeps between them.
 *
 * Threads: these calls are the loop's. */
#ifndef SHUNT_PIPE_DELIVERY_WORKER_H
#define SHUNT_PIPE_DELIVERY_WORKER_H

#include "pipe/delivery/pipe.h"

/* Starts the worker, unless the pipe has one or is stopped. Failure shows as the pipe's error. */
void shunt_worker_launch(shunt_pipe *pipe);

/* Asks the worker to end; waits for it too, and closes the sink. */
void shunt_worker_interrupt(shunt_pipe *pipe);
void shunt_worker_halt(shunt_pipe *pipe);

#endif
