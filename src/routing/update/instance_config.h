/* Whether an instance's config lets it take queries. */
#ifndef SHUNT_ROUTING_UPDATE_INSTANCE_CONFIG_H
#define SHUNT_ROUTING_UPDATE_INSTANCE_CONFIG_H

#include "routing/state.h"

/* Fills the error if the answer is SHUNT_BAD_CONFIG: a broker could not reach that server. */
shunt_standing shunt_instance_standing(shunt_str id, const shunt_znrecord *config, shunt_error *err);

#endif
