/* The demo's row of the table model. */
#ifndef SHUNT_DEMO_DEMO_TABLE_H
#define SHUNT_DEMO_DEMO_TABLE_H

#include "demo/scratch_gateway.h"

/* Leaves the gateway's session in the table dialect. */
SHUNT_MUST_CHECK shunt_status shunt_demo_table(shunt_scratch_gateway *gateway, shunt_error *err);

#endif
