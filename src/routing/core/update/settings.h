/* The broker settings that routing reads: the caller's, over the cluster config's, over the defaults. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_SETTINGS_H
#define SHUNT_ROUTING_CORE_UPDATE_SETTINGS_H

#include "routing/core/update/draft.h"
#include "routing/core/update/shared_config.h"

enum { SHUNT_BROKER_SETTINGS = 4 };

typedef struct shunt_setting_values {
    bool given[SHUNT_BROKER_SETTINGS];
    int64_t value[SHUNT_BROKER_SETTINGS];
} shunt_setting_values;

/* Zero-initialised, it gives the defaults. */
typedef struct shunt_setting_sources {
    shunt_setting_values caller, cluster;
    shunt_shared_config *zone;
    shunt_zone_source zones;
    shunt_releases release; /* that the caller named */
} shunt_setting_sources;

/* A variable goes into the draft's dialect. */
SHUNT_MUST_CHECK shunt_status shunt_settings_give(shunt_draft *draft, shunt_setting_sources *sources, shunt_str key,
                                                  shunt_str value, shunt_error *err);

/* `record` is NULL if the cluster config was removed. A bad value leaves them all as they were. */
SHUNT_MUST_CHECK shunt_status shunt_settings_read_cluster(shunt_setting_sources *sources, const shunt_znrecord *record,
                                                          shunt_error *err);

shunt_broker_settings shunt_settings_in_effect(const shunt_setting_sources *sources);

/* Whether this key of the cluster config is one that is read. */
bool shunt_settings_reads(shunt_str key);

void shunt_settings_fini(shunt_draft *draft, shunt_setting_sources *sources);

#endif
