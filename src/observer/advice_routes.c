/* The routes that answer an operator's questions. */
#include "observer/routes.h"

const shunt_http_route shunt_advice_routes[] = {{0}};

shunt_status shunt_observer_advice_start(shunt_observer *observer, shunt_error *err)
{
    (void)observer;
    (void)err;
    return SHUNT_OK;
}

void shunt_observer_advice_stop(shunt_observer *observer)
{
    (void)observer;
}
