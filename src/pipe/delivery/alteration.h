/* ALTER PIPE: a new pipe that carries on where the old one stood. Threads: the loop's, while retention is paused. */
#ifndef SHUNT_PIPE_DELIVERY_ALTERATION_H
#define SHUNT_PIPE_DELIVERY_ALTERATION_H

#include "pipe/core/statement.h"
#include "pipe/delivery/pipe_set.h"

/* Makes and vets the pipe that the statement asks for, and touches nothing. `trusted` says that the operator wrote it.
 */
SHUNT_MUST_CHECK shunt_status shunt_alteration_prepare(const shunt_pipe *old, const shunt_statement *statement,
                                                       bool trusted, shunt_buf *notes, shunt_pipe **out,
                                                       shunt_error *err);

/* Puts it in the place of the old one, which must have no worker, and is freed. */
void shunt_alteration_apply(shunt_pipe_set *set, size_t place, shunt_pipe *pipe);

#endif
