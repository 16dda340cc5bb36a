/* A file that only holds room on the disk. Freeing a full disk takes writes: of the rejects among the oldest records,
 * and of a checkpoint that has passed them. The reserve is given up for those.
 *
 * Invariant: while it is short, writers wait, so that they do not take the room.
 * Threads: any. */
#ifndef SHUNT_PIPE_JOURNAL_RESERVE_H
#define SHUNT_PIPE_JOURNAL_RESERVE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"

typedef struct shunt_reserve {
    pthread_mutex_t lock;
    int fd;
    uint64_t held;
    _Atomic bool is_short;
} shunt_reserve;

/* Call shunt_reserve_close() even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_reserve_open(shunt_reserve *reserve, const char *directory, shunt_error *err);
void shunt_reserve_close(shunt_reserve *reserve);

/* Holds so many bytes, or as many of them as the disk has. */
void shunt_reserve_fill(shunt_reserve *reserve, uint64_t bytes);

/* Gives it all up. False if it held nothing. */
bool shunt_reserve_spend(shunt_reserve *reserve);

#endif
