/* Reading the instance partitions of the multi-stage selector. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_INSTANCE_PARTITIONS_H
#define SHUNT_ROUTING_CORE_UPDATE_INSTANCE_PARTITIONS_H

#include "routing/core/update/draft.h"
#include "routing/core/update/shared_config.h"

/* A shunt_shared_config_parser that makes a shunt_instance_partitions. Its context is the shunt_draft. */
SHUNT_MUST_CHECK shunt_status shunt_instance_partitions_parse(void *draft, const shunt_znrecord *record,
                                                              shunt_shared_config *document, shunt_error *err);

/* shunt_shared_config_assign() for such a document, which also holds references to its servers. */
void shunt_instance_partitions_assign(shunt_draft *draft, shunt_shared_config **held, shunt_shared_config *document);

#endif
