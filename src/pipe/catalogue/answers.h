/* The answers to queries, with IoTDB's columns. What the gateway cannot know, such as the encoding that a target chose,
 * is null. Where a row might be missing or wrong, the query is refused. Threads: as the store. */
#ifndef SHUNT_PIPE_CATALOGUE_ANSWERS_H
#define SHUNT_PIPE_CATALOGUE_ANSWERS_H

#include "pipe/catalogue/store.h"
#include "pipe/core/query.h"
#include "pipe/wire/replies.h"

SHUNT_MUST_CHECK shunt_code shunt_store_answer(const shunt_store *store, const shunt_catalogue_query *query,
                                               const shunt_time_context *clock, shunt_result *result, shunt_error *err);

#endif
