/* Reading what core/details.h describes out of znodes. Threads: the writer's. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_DETAILS_H
#define SHUNT_ROUTING_CORE_UPDATE_DETAILS_H

#include "routing/core/details.h"
#include "routing/core/update/shared_config.h"

/* From a segment's metadata, which may be NULL. */
shunt_segment_size shunt_segment_size_of(const shunt_znrecord *record);

/* Both are a shunt_shared_config_parser, need no context, and fail only for lack of memory. The first is for a lineage
 * whose entries have been checked. The second leaves out a job that it cannot read. */
SHUNT_MUST_CHECK shunt_status shunt_replacements_parse(void *context, const shunt_znrecord *record,
                                                       shunt_shared_config *document, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_rebalances_parse(void *context, const shunt_znrecord *record,
                                                     shunt_shared_config *document, shunt_error *err);

#endif
