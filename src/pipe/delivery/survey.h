/* Asking a target which series share a type conflict.
 *
 * A refusal names only the first conflict of a call. Where one measurement has the wrong type on a thousand devices,
 * finding them so would take a thousand calls, and one question does.
 *
 * Threads: the worker's. There is no I/O. */
#ifndef SHUNT_PIPE_DELIVERY_SURVEY_H
#define SHUNT_PIPE_DELIVERY_SURVEY_H

#include "pipe/delivery/batch.h"

/* Zero-initialised, none is wanted. */
typedef struct shunt_survey {
    bool is_wanted;
    unsigned fruitless; /* how many in a row have taught nothing, as they do if the account may not read */
    shunt_mismatch conflict;
    int code; /* of the refusal */
    shunt_buf name;
    shunt_entry *devices;
    size_t capacity;
} shunt_survey;

void shunt_survey_ask(shunt_survey *survey, const shunt_mismatch *conflict, int code);

/* The call that asks about the devices of the batches' pending pieces. It has no entries if memory ran out. */
shunt_sink_call shunt_survey_call(shunt_survey *survey, shunt_batch *const *batches, size_t count);
void shunt_survey_fini(shunt_survey *survey);

#endif
