/* A Pinot controller as a source. */
#ifndef SHUNT_ROUTING_SOURCE_CONTROLLER_SOURCE_H
#define SHUNT_ROUTING_SOURCE_CONTROLLER_SOURCE_H

#include "routing/source/source.h"

/* Borrows the address: see shunt_controller_api_new(). The process must ignore SIGPIPE. */
SHUNT_MUST_CHECK shunt_status shunt_controller_source(const char *address, const shunt_cluster_options *options,
                                                      shunt_source *out, shunt_error *err);

#endif
