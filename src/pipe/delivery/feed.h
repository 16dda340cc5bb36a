/* A pipe's records, read from the journal, cut down to what its source wants, and put through its processor.
 *
 * The output depends only on a mark and the records after it. So a feed can be put anywhere in the resend window, by
 * running from the mark before with the output thrown away.
 *
 * Threads: the worker's. After a failure it must be placed again. */
#ifndef SHUNT_PIPE_DELIVERY_FEED_H
#define SHUNT_PIPE_DELIVERY_FEED_H

#include "pipe/core/row_filter.h"
#include "pipe/delivery/pipe.h"

/* All that these are given is valid only during the call. They return false if memory ran out. NULL throws away. */
typedef struct shunt_feed_outlet {
    bool (*rows)(void *context, const shunt_entry *entry);
    bool (*statement)(void *context, shunt_str path, shunt_str text);
    void *context;
} shunt_feed_outlet;

/* Zero it, and set `pipe`. */
typedef struct shunt_feed {
    shunt_pipe *pipe;
    uint64_t position;
    shunt_processor *processor; /* NULL until it is placed */
    const shunt_recipe *recipe;
    uint64_t recipe_until;
    shunt_journal_reader reader;
    shunt_record record;
    shunt_row_filter filter;
    shunt_buf text;
} shunt_feed;

/* Puts it at the pipe's position, or else at the start of the window. */
SHUNT_MUST_CHECK shunt_status shunt_feed_place(shunt_feed *feed, bool at_window, shunt_error *err);

/* Puts it where another stands. */
SHUNT_MUST_CHECK shunt_status shunt_feed_follow(shunt_feed *feed, const shunt_feed *leader, shunt_error *err);

/* Reads one record, which starts before `limit`, and adds to the advance what delivering it would do.
 * Errors: SHUNT_ERR_CORRUPT for damage in the journal, which it has passed, and after which it may go on. */
SHUNT_MUST_CHECK shunt_status shunt_feed_read(shunt_feed *feed, uint64_t limit, shunt_feed_outlet outlet,
                                              shunt_advance *advance, shunt_error *err);

/* Has the processor emit every open window for good, or else those of quiet series as they stand. */
SHUNT_MUST_CHECK shunt_status shunt_feed_release(shunt_feed *feed, bool for_good, shunt_feed_outlet outlet,
                                                 shunt_error *err);

/* Frees its buffers, and stays where it is. */
void shunt_feed_rest(shunt_feed *feed);

/* It may be placed again. */
void shunt_feed_fini(shunt_feed *feed);

#endif
