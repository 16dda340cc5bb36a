/* The answers to the table dialect's queries, with IoTDB's columns. What the gateway cannot know is null.
 * Threads: as the store. */
#ifndef SHUNT_PIPE_CATALOGUE_TABLE_ANSWERS_H
#define SHUNT_PIPE_CATALOGUE_TABLE_ANSWERS_H

#include "pipe/catalogue/store.h"
#include "pipe/core/query.h"
#include "pipe/wire/replies.h"

SHUNT_MUST_CHECK shunt_code shunt_store_answer_of_tables(const shunt_store *store, const shunt_catalogue_query *query,
                                                         shunt_result *result, shunt_error *err);
/* Copies a table's definition to the arena. A database's path gives one without columns. Refuses with
 * SHUNT_CODE_NO_SUCH_TABLE if the store does not have it. */
SHUNT_MUST_CHECK shunt_code shunt_store_describe(const shunt_store *store, shunt_str path, shunt_arena *arena,
                                                 shunt_table_definition *out, shunt_error *err);

#endif
