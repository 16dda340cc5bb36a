/* What an instance's config says: whether it takes queries, and how it is labelled. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_INSTANCE_CONFIG_H
#define SHUNT_ROUTING_CORE_UPDATE_INSTANCE_CONFIG_H

#include "routing/core/state.h"

/* Fills the error if the answer is SHUNT_BAD_CONFIG: a broker could not reach that server. */
shunt_standing shunt_instance_standing(shunt_str id, const shunt_znrecord *config, shunt_error *err);

/* A new block of the store; NULL if memory ran out. */
const shunt_server_labels *shunt_instance_labels(shunt_store *store, const shunt_znrecord *config);

#endif
