/* Reading the instance partitions of the multi-stage selector. */
#ifndef SHUNT_ROUTING_UPDATE_INSTANCE_PARTITIONS_H
#define SHUNT_ROUTING_UPDATE_INSTANCE_PARTITIONS_H

#include "routing/update/document.h"
#include "routing/update/draft.h"

/* A shunt_document_parser that makes a shunt_instance_partitions. Its context is the shunt_draft. */
shunt_status shunt_instance_partitions_parse(void *draft, const shunt_znrecord *record, shunt_document *document,
                                             shunt_error *err);

/* shunt_document_assign() for such a document, which also holds references to its servers. */
void shunt_instance_partitions_assign(shunt_draft *draft, shunt_document **held, shunt_document *document);

#endif
