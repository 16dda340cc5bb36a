#include "routing/daemon/observer.h"

#include "routing/daemon/call_queue.h"
#include "routing/daemon/guard_routes.h"
#include "routing/daemon/health_log.h"

shunt_status shunt_observer_open(shunt_observer *observer, const shunt_http_options *http, shunt_error *err)
{
    static const shunt_http_route *const lists[] = {shunt_broker_routes,  shunt_api_routes,   shunt_metrics_routes,
                                                    shunt_advice_routes,  shunt_audit_routes, shunt_doctor_routes,
                                                    shunt_console_routes, shunt_guard_routes};
    shunt_status status = shunt_http_server_new(observer->base, http, &observer->server, err);
    if (status != SHUNT_OK) {
        return status;
    }
    for (size_t i = 0; i < SHUNT_COUNT(lists); i++) {
        shunt_http_server_add_routes(observer->server, lists[i], observer);
    }
    if (shunt_call_queue_new(observer, &observer->long_calls, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_health_log_new(observer->base, observer->cluster, observer->offsets, &observer->health_log, err);
}

void shunt_observer_close(shunt_observer *observer)
{
    shunt_guard_routes_close(observer);
    shunt_http_server_free(observer->server);
    shunt_call_queue_free(observer->long_calls);
    shunt_health_log_free(observer->health_log);
}
