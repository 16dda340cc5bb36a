#include "routing/core/update/znode.h"

#include "routing/core/table_name.h"

static const struct {
    const char *path;
    shunt_znode_kind kind;
} folders[] =
    {
        {"PROPERTYSTORE/SEGMENTS/", SHUNT_ZNODE_SEGMENT},
        {"IDEALSTATES/", SHUNT_ZNODE_IDEAL_STATE},
        {"EXTERNALVIEW/", SHUNT_ZNODE_EXTERNAL_VIEW},
        {"PROPERTYSTORE/SEGMENT_LINEAGE/", SHUNT_ZNODE_LINEAGE},
        {"PROPERTYSTORE/CONFIGS/TABLE/", SHUNT_ZNODE_TABLE_CONFIG},
        {"PROPERTYSTORE/INSTANCE_PARTITIONS/", SHUNT_ZNODE_INSTANCE_PARTITIONS},
        {"PROPERTYSTORE/SCHEMAS/", SHUNT_ZNODE_SCHEMA},
        {"PROPERTYSTORE/LOGICAL/TABLE/", SHUNT_ZNODE_LOGICAL_TABLE},
        {"CONFIGS/PARTICIPANT/", SHUNT_ZNODE_INSTANCE},
        {"CONFIGS/CLUSTER/", SHUNT_ZNODE_CLUSTER_CONFIG},
        {"LIVEINSTANCES/", SHUNT_ZNODE_SESSION},
},
  singles[] = {
      {"EXTERNALVIEW/brokerResource", SHUNT_ZNODE_BROKER_VIEW},
      {"PROPERTYSTORE/CONTROLLER_JOBS/TABLE_REBALANCE", SHUNT_ZNODE_REBALANCES},
      {"CONTROLLER/LEADER", SHUNT_ZNODE_LEADER},
      {"CONTROLLER/PAUSE", SHUNT_ZNODE_PAUSE},
      {"CONTROLLER", SHUNT_ZNODE_CONTROLLER},
      {"LIVEINSTANCES", SHUNT_ZNODE_SESSIONS},
};

static bool is_one_name(shunt_str text)
{
    return text.len > 0 && memchr(text.ptr, '/', text.len) == NULL;
}

static bool read_names(shunt_znode *znode, shunt_str rest)
{
    znode->name = rest;
    if (znode->kind == SHUNT_ZNODE_SEGMENT) {
        shunt_str_split(&rest, '/', &znode->name);
        znode->segment = rest;
    }
    if (!is_one_name(rest)) {
        return false;
    }
    if (znode->kind == SHUNT_ZNODE_INSTANCE_PARTITIONS) {
        znode->side = shunt_str_strip_suffix(&znode->name, "_CONSUMING") ? SHUNT_REALTIME : SHUNT_OFFLINE;
        return (znode->side == SHUNT_REALTIME || shunt_str_strip_suffix(&znode->name, "_OFFLINE")) &&
               znode->name.len > 0;
    }
    return znode->kind > SHUNT_ZNODE_SEGMENT || shunt_table_name_split(&znode->name, false, &znode->side);
}

shunt_znode shunt_znode_identify(const char *path)
{
    path += path[0] == '/';
    shunt_str rest = shunt_str_of(path);
    for (size_t i = 0; i < SHUNT_COUNT(folders); i++) {
        shunt_znode znode = {.path = path, .kind = folders[i].kind};
        if (shunt_str_strip_prefix(&rest, folders[i].path)) {
            if (read_names(&znode, rest)) {
                return znode;
            }
            break;
        }
    }
    for (size_t i = 0; i < SHUNT_COUNT(singles); i++) {
        if (strcmp(path, singles[i].path) == 0) {
            return (shunt_znode){.path = path, .kind = singles[i].kind};
        }
    }
    return (shunt_znode){.path = path, .kind = SHUNT_ZNODE_IGNORED};
}
