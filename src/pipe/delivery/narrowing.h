/* One step in finding out which points a refusal is about. Threads: the worker's. There is no I/O. */
#ifndef SHUNT_PIPE_DELIVERY_NARROWING_H
#define SHUNT_PIPE_DELIVERY_NARROWING_H

#include "pipe/delivery/lessons.h"

typedef enum shunt_narrowed {
    SHUNT_NARROWED_TAUGHT,    /* the refusal named its cause, and the pieces are changed to suit */
    SHUNT_NARROWED_NOTHING,   /* send fewer of the pieces at a time */
    SHUNT_NARROWED_HALVED,    /* the one piece is now two */
    SHUNT_NARROWED_SET_ASIDE, /* the one piece could not be divided */
    SHUNT_NARROWED_SUSPECT,   /* likewise, and its measurement has become a suspect */
    SHUNT_NARROWED_NO_MEMORY
} shunt_narrowed;

/* The call held the first `count` pending pieces from `first` on. */
shunt_narrowed shunt_narrow(shunt_lessons *lessons, shunt_batch *batch, shunt_piece *first, size_t count,
                            const shunt_reply_status *refusal, shunt_judgement judgement);

/* False if memory ran out. */
bool shunt_set_aside(shunt_batch *batch, shunt_piece *piece, const shunt_reply_status *refusal,
                     shunt_judgement judgement);

#endif
