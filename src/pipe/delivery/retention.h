/* The thread that keeps the disk in order. It saves a checkpoint each second, deletes what every pipe has passed,
 * counts the history of new pipes, and makes room for writers as the policy allows.
 *
 * Invariant: a segment is deleted only once a saved checkpoint has no need of it.
 * Threads: these calls are the loop's. */
#ifndef SHUNT_PIPE_DELIVERY_RETENTION_H
#define SHUNT_PIPE_DELIVERY_RETENTION_H

#include "pipe/delivery/pipe_set.h"

typedef struct shunt_retention shunt_retention;

/* NULL if memory ran out. The catalogue, if there is one, is saved before the journal loses what it was made from. */
shunt_retention *shunt_retention_new(shunt_pipe_set *set);

/* It adds to the eventfd whenever it has freed space that writers wait for. */
SHUNT_MUST_CHECK shunt_status shunt_retention_start(shunt_retention *retention, int news_fd, shunt_error *err);

/* Both allow NULL. Stop it before the eventfd is closed. */
void shunt_retention_stop(shunt_retention *retention);
void shunt_retention_free(shunt_retention *retention);

/* Between these two the loop may change the pipes. */
void shunt_retention_pause(shunt_retention *retention);
void shunt_retention_resume(shunt_retention *retention);

/* Saves a checkpoint now. Call it while the thread is paused or stopped. */
SHUNT_MUST_CHECK shunt_status shunt_retention_save(shunt_retention *retention, shunt_error *err);

/* What the thread does each time. Returns how long it would then wait. Call it while the thread is not running. */
int64_t shunt_retention_round(shunt_retention *retention);

/* Has it look at the disk soon. */
void shunt_retention_wake(shunt_retention *retention);

/* Writers wait until the journal is freed up to this position; 0 once they no longer do. */
void shunt_retention_ask_for_room(shunt_retention *retention, uint64_t position);

/* Whether the journal may grow to this position. If not, it asks for the room. */
bool shunt_retention_has_room(shunt_retention *retention, uint64_t end);

#endif
