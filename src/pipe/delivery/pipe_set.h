/* The gateway's pipes, and the totals that go with them.
 *
 * Invariant: the totals and every pipe's offers are as of one position of the journal, `totals.end`. So a checkpoint
 * needs no pause, and a restart counts only the records after it.
 * Threads: any may call the functions. Only the loop changes the list, and only while retention is paused, so both may
 * read it directly. The set's lock is taken before a consumer's. */
#ifndef SHUNT_PIPE_DELIVERY_PIPE_SET_H
#define SHUNT_PIPE_DELIVERY_PIPE_SET_H

#include "pipe/delivery/pipe.h"

typedef struct shunt_totals {
    uint64_t end; /* every record before this is written and counted */
    uint64_t accepted, unwanted;
    uint64_t unclaimed_from, unclaimed; /* while there is no pipe: where the first one's rows start, and their points */
} shunt_totals;

typedef struct shunt_pipe_set {
    shunt_data_dir dir;
    shunt_pipe *pipes[SHUNT_MAX_PIPES]; /* by name */
    size_t count;
    pthread_mutex_t lock;
    shunt_totals totals;
    uint64_t changes;
} shunt_pipe_set;

/* The pipes must have no workers. It does not save. NULL is allowed. */
void shunt_pipe_set_free(shunt_pipe_set *set);

/* The pipe, or NULL; *place is where it is or would be in the list. */
shunt_pipe *shunt_pipe_set_find(const shunt_pipe_set *set, shunt_str name, size_t *place);

/* Adds a new pipe, which starts at `start`. The first one adopts the rows that were kept for it. */
void shunt_pipe_set_add(shunt_pipe_set *set, size_t place, shunt_pipe *pipe, uint64_t start);
void shunt_pipe_set_remove(shunt_pipe_set *set, size_t place);

shunt_totals shunt_pipe_set_totals(shunt_pipe_set *set);

/* Records are written up to `added.end`. Adds the points accepted and unwanted, and offers each of these pipes what is
 * staged for it. */
void shunt_pipe_set_publish(shunt_pipe_set *set, shunt_totals added, shunt_pipe *const *pipes, size_t count,
                            int64_t written_ms);

/* Points that were kept for the first pipe are wanted by none. While there is no pipe, rows are now kept from `from`
 * on. */
void shunt_pipe_set_disown(shunt_pipe_set *set, uint64_t from, uint64_t points);

/* How a restart from now would stand. */
typedef struct shunt_standpoint {
    uint64_t floor;   /* it would need the journal from here on */
    uint64_t changes; /* differs whenever there is something new to save */
} shunt_standpoint;

/* Moves idle pipes on. Unless `out` is NULL it appends the totals, and for each pipe what `describe` says and its
 * progress. */
shunt_standpoint shunt_pipe_set_survey(shunt_pipe_set *set, void (*describe)(shunt_pipe *pipe, shunt_buf *out),
                                       bool lean, shunt_buf *out);

#endif
