/* Deletions and other changes on their way through a pipe. They travel as statements, in order with the rows: SQL for
 * an IoTDB, and a line of JSON for the sinks that write rows so.
 *
 * Invariant: a deletion is never sent after a later row unless that row is sent again too. So one that the target
 * refuses is kept only to be looked at. Threads: any, with the recipe. */
#ifndef SHUNT_PIPE_DELIVERY_CHANGES_H
#define SHUNT_PIPE_DELIVERY_CHANGES_H

#include "pipe/core/change_cut.h"
#include "pipe/delivery/recipe.h"
#include "pipe/rejects/rejects.h"
#include "pipe/sinks/sink.h"

/* A bit for each kind of change that a pipe of this recipe and sink takes, of its history or of later records. */
unsigned shunt_changes_taken(const shunt_recipe *recipe, const shunt_sink *sink, bool is_history);

/* What is left of a change for such a pipe. False if memory ran out. */
bool shunt_changes_cut(const shunt_recipe *recipe, const shunt_sink *sink, bool is_history, const shunt_change *change,
                       shunt_arena *arena, shunt_cut *out);

/* Appends the statement for the paths from *next on, and moves *next past those that it covers. Returns the path that
 * it is about; for a line of JSON the device, if it is about just one. */
shunt_str shunt_changes_print(shunt_buf *out, const shunt_sink *sink, const shunt_change *change, size_t *next);

/* For a statement that the target has run: cancels the rejects that it would have deleted. */
void shunt_changes_erase_rejects(shunt_rejects *rejects, shunt_str path, shunt_str statement);

#endif
