/* Finding a segment by name. A snapshot has no index of them, so this reads every name of the table. */
#ifndef SHUNT_ROUTING_ADVICE_EXPLAIN_SEGMENT_H
#define SHUNT_ROUTING_ADVICE_EXPLAIN_SEGMENT_H

#include "routing/advice/advice.h"

/* 0 unless it is in the ideal state or the external view. */
uint32_t shunt_find_segment(const shunt_table *table, const char *name);

/* Fails with SHUNT_ERR_NOT_FOUND, naming the nearest segment of these tables. */
SHUNT_MUST_CHECK shunt_status shunt_fail_unknown_segment(const shunt_table *const *tables, size_t count,
                                                         const char *name, shunt_error *err);

#endif
