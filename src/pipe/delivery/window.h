/* After a new connection: what may the target have lost of what it had confirmed?
 *
 * An IoTDB confirms a write before it is on its disk. Sending the whole window again would be safe, but would undo
 * corrections made at the target. So the last point of each device is read back: if it is there, so is all before it.
 * Where that cannot tell, loss is worse than repetition, but rows are repeated only so often, so that a link that keeps
 * dropping still makes headway.
 *
 * Threads: the worker's. */
#ifndef SHUNT_PIPE_DELIVERY_WINDOW_H
#define SHUNT_PIPE_DELIVERY_WINDOW_H

#include "common/base/map.h"
#include "pipe/delivery/pipe.h"
#include "pipe/delivery/sender.h"

/* Zero-initialised, it knows of no device. */
typedef struct shunt_window_check {
    shunt_map devices;
    shunt_rows rows;
    shunt_rejects *rejects;
    bool has_unwatched; /* the window holds rows that no witness speaks for */
    bool has_statements;
    bool is_tangled;  /* the rows at hand prove nothing: a refused call may have left them there long before */
    bool erases;      /* it holds a statement that must not be repeated without all the rows after it */
    bool is_in_doubt; /* the target may have lost some of what it had confirmed */
    bool was_cut;     /* the connection was lost while it read back */
    bool spares;      /* the devices that are held need not be sent again */
} shunt_window_check;

/* With the sink just opened: has the pipe and the sender go back as far as need be, and records the target. Sets
 * *went_back if the pipe's position has moved, so that the sender's batches must be made again. */
SHUNT_MUST_CHECK shunt_status shunt_window_verify(shunt_window_check *check, shunt_pipe *pipe, shunt_sender *sender,
                                                  bool *went_back, shunt_error *err);

/* Whether the device may be left out while the window is sent again. */
bool shunt_window_spares(const shunt_window_check *check, shunt_str device);

/* It may be used again. */
void shunt_window_check_fini(shunt_window_check *check);

#endif
