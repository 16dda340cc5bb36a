/* The one place where the library joins its core, which does no I/O, to the files of the machine that it runs on. */
#include "common/base/zone.h"
#include "shunt/router.h"

shunt_status shunt_router_new(shunt_router **out, shunt_error *err)
{
    return shunt_router_new_with_zones(shunt_system_zones.read, shunt_system_zones.context, out, err);
}
