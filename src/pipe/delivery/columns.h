/* Turning a batch's rows into tablets, which compress well, and can share a call with other tablets.
 *
 * Invariant: each device's points keep their order. Threads: the worker's. There is no I/O. */
#ifndef SHUNT_PIPE_DELIVERY_COLUMNS_H
#define SHUNT_PIPE_DELIVERY_COLUMNS_H

#include "pipe/delivery/batch.h"

/* Joins the rows of a device that follow each other with the same measurements and types, and rising times, where there
 * are at least so many, into tablets of up to about so many bytes. Nothing of the batch may have been sent. False if
 * memory ran out. */
bool shunt_batch_join_rows(shunt_batch *batch, uint32_t least_rows, size_t max_bytes);

#endif
