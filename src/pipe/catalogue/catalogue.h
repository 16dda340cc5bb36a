/* The series that this gateway has seen, and their last values.
 *
 * It is a reader of the journal like any pipe, on a thread of low priority, so writers never work for it. What a pipe
 * has just read, it takes from that pipe. A query first reads what that thread has not yet, and so sees every write
 * that was acknowledged before it. The tables are saved now and then with their position, and a restart reads on from
 * there.
 *
 * Invariants: the saved position is never past the journal's synced end. An answer is that of an IoTDB which was sent
 * the same records, or else a refusal.
 * Failure: if it cannot be saved, the journal is not held back for it. A crash may then leave a gap, which it reports.
 * Threads: any may make any call between the first and the last. */
#ifndef SHUNT_PIPE_CATALOGUE_CATALOGUE_H
#define SHUNT_PIPE_CATALOGUE_CATALOGUE_H

#include "pipe/core/query.h"
#include "pipe/core/record.h"
#include "pipe/journal/journal.h"
#include "pipe/wire/replies.h"

typedef struct shunt_catalogue shunt_catalogue;

/* Loads its file from the directory, and starts its thread. A limit of 0 deletes the file and gives NULL, which all the
 * other calls take to mean that there is no catalogue. */
SHUNT_MUST_CHECK shunt_status shunt_catalogue_open(const char *directory, shunt_journal *journal, size_t limit,
                                                   shunt_catalogue **out, shunt_error *err);

/* Saves it. The journal must still be open. */
void shunt_catalogue_close(shunt_catalogue *catalogue);

/* A record that the caller has read anyway. The catalogue takes it if it is its next. */
void shunt_catalogue_offer(shunt_catalogue *catalogue, const shunt_journal_record *found, const shunt_record *record);

/* How far the journal may be trimmed, when its other readers would let it go up to `wanted`. If that is less, it sets
 * about catching up. */
uint64_t shunt_catalogue_release(shunt_catalogue *catalogue, uint64_t wanted);

/* *is_complete may be NULL. It tells a search whether the catalogue holds every series. */
SHUNT_MUST_CHECK shunt_code shunt_catalogue_answer(shunt_catalogue *catalogue, const shunt_catalogue_query *query,
                                                   const shunt_time_context *clock, shunt_result *result,
                                                   bool *is_complete, shunt_error *err);
/* As shunt_store_describe(). SHUNT_CODE_WRITE_REJECTED means that it is behind the journal, and is worth a retry. */
SHUNT_MUST_CHECK shunt_code shunt_catalogue_describe(shunt_catalogue *catalogue, shunt_str path, shunt_arena *arena,
                                                     shunt_table_definition *out, shunt_error *err);

#endif
