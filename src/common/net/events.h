/* The few events that a daemon keeps for as long as it runs. Threads: that of their event base. */
#ifndef SHUNT_COMMON_NET_EVENTS_H
#define SHUNT_COMMON_NET_EVENTS_H

#include <event2/event.h>

/* Any may be NULL. */
static inline void shunt_events_free(struct event *const *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (events[i] != NULL) {
            event_free(events[i]);
        }
    }
}

#endif
