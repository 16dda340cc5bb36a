/* What the two halves of the sender share: sender.c makes the calls, and sender_answers.c takes their answers. */
#ifndef SHUNT_PIPE_DELIVERY_SENDER_PRIVATE_H
#define SHUNT_PIPE_DELIVERY_SENDER_PRIVATE_H

#include "pipe/delivery/sender.h"
#include "pipe/model/change.h"

enum { FIRST_CALL_BYTES = 16 << 10 };

static inline void start_over(shunt_sender *sender)
{
    sender->next_batch = 0;
    sender->next = NULL;
}

static inline void end_trouble(shunt_sender *sender)
{
    sender->most = sender->suspects = 0;
    sender->is_alive = sender->needs_proof = sender->wants_probes = sender->tries_control = false;
    shunt_probes_fini(&sender->probes);
}

/* A change is sent with nothing else in flight. If a call before it were refused, it would be run twice, and that call
 * would be sent again into what the change had made. */
static inline bool is_barrier(const shunt_piece *piece)
{
    shunt_str text = piece->statement;
    return text.ptr != NULL && !shunt_sql_creates_series(text) && !shunt_str_strip_prefix(&text, "CREATE DATABASE ");
}

#endif
