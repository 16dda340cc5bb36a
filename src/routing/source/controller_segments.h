/* Segment metadata through a controller. Nothing is remembered of a single segment: a rewrite shows by its zxid.
 *
 * A few segments are asked for one by one, and many as their whole folder, which costs the controller far less for
 * each. */
#ifndef SHUNT_ROUTING_SOURCE_CONTROLLER_SEGMENTS_H
#define SHUNT_ROUTING_SOURCE_CONTROLLER_SEGMENTS_H

#include "routing/source/controller_api.h"

typedef struct shunt_controller_segments {
    shunt_controller_api *api;
    shunt_cluster *cluster;
    int64_t current_zxid; /* the router has every rewrite up to this one */
    int64_t newest_zxid;  /* raised by each stat that is seen */
    bool changed;         /* set by each put or delete */
} shunt_controller_segments;

/* Puts the metadata of these segments; with NULL, of all that the table has. */
SHUNT_MUST_CHECK shunt_status shunt_controller_segments_read(shunt_controller_segments *segments, const char *table,
                                                             const char *const *names, size_t count, shunt_error *err);

/* Puts what was written after `current_zxid`, and deletes what is gone. NULL again means all. */
SHUNT_MUST_CHECK shunt_status shunt_controller_segments_poll(shunt_controller_segments *segments, const char *table,
                                                             const char *const *names, size_t count, shunt_error *err);

#endif
