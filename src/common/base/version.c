#include "shunt/error.h"

const char *shunt_version(void)
{
    return SHUNT_VERSION;
}
