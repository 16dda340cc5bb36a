#include "routing/source/layout.h"

const shunt_folder shunt_folders[SHUNT_FOLDER_COUNT] = {
    {SHUNT_CLUSTER_CONFIGS, false, false}, {SHUNT_INSTANCE_CONFIGS, true, false},
    {SHUNT_TABLE_CONFIGS, false, true},    {SHUNT_SCHEMAS, false, true},
    {SHUNT_LOGICAL_TABLES, false, true},   {SHUNT_INSTANCE_PARTITIONS, false, true},
    {SHUNT_IDEAL_STATES, true, true},      {SHUNT_EXTERNAL_VIEWS, true, true},
    {SHUNT_LINEAGES, false, true},         {SHUNT_LIVE_INSTANCES, false, false},
    {SHUNT_CONTROLLER, false, false},      {SHUNT_JOBS, false, false},
};

shunt_str shunt_path_below(const char *path, const char *folder)
{
    size_t len = strlen(folder);
    return strncmp(path, folder, len) == 0 && path[len] == '/' ? shunt_str_of(path + len + 1) : (shunt_str){0};
}

shunt_str shunt_raw_table_name(shunt_str name)
{
    if (!shunt_str_strip_suffix(&name, "_OFFLINE")) {
        shunt_str_strip_suffix(&name, "_REALTIME");
    }
    return name;
}

shunt_str shunt_path_table(const char *path)
{
    shunt_str name = shunt_path_below(path, SHUNT_SEGMENTS);
    if (name.ptr != NULL) {
        return shunt_raw_table_name((shunt_str){name.ptr, strcspn(name.ptr, "/")});
    }
    name = shunt_path_below(path, SHUNT_INSTANCE_PARTITIONS);
    if (name.ptr != NULL &&
        (shunt_str_strip_suffix(&name, "_CONSUMING") || shunt_str_strip_suffix(&name, "_COMPLETED"))) {
        return name;
    }
    for (size_t i = 0; i < SHUNT_FOLDER_COUNT && name.ptr == NULL; i++) {
        name = shunt_folders[i].of_tables ? shunt_path_below(path, shunt_folders[i].path) : name;
    }
    bool of_brokers = strcmp(path, SHUNT_BROKER_RESOURCE) == 0 || strcmp(path, SHUNT_BROKER_VIEW) == 0;
    return name.ptr == NULL || of_brokers ? (shunt_str){0} : shunt_raw_table_name(name);
}

bool shunt_path_is_passed_over(const char *path)
{
    if (shunt_path_below(path, SHUNT_JOBS).ptr != NULL) {
        return strcmp(path, SHUNT_REBALANCES) != 0;
    }
    shunt_str name = shunt_path_below(path, SHUNT_CONTROLLER);
    return name.ptr != NULL && !shunt_str_is(name, "LEADER") && !shunt_str_is(name, "PAUSE");
}

bool shunt_path_may_be_unreadable(const char *path)
{
    return shunt_path_table(path).ptr != NULL || strcmp(path, SHUNT_REBALANCES) == 0;
}

bool shunt_path_is_liveness_folder(const char *path)
{
    return strcmp(path, SHUNT_LIVE_INSTANCES) == 0 || strcmp(path, SHUNT_CONTROLLER) == 0;
}

static bool is_file_name(shunt_str name)
{
    return name.len > 0 && name.ptr[0] != '.' && memchr(name.ptr, '/', name.len) == NULL;
}

bool shunt_path_is_routed(const char *path)
{
    shunt_str rest = shunt_path_below(path, SHUNT_SEGMENTS);
    shunt_str table;
    if (rest.ptr != NULL && shunt_str_split(&rest, '/', &table)) {
        return is_file_name(table) && rest.len > 0 && memchr(rest.ptr, '/', rest.len) == NULL;
    }
    for (size_t i = 0; i < SHUNT_FOLDER_COUNT; i++) {
        if (is_file_name(shunt_path_below(path, shunt_folders[i].path))) {
            return !shunt_path_is_passed_over(path);
        }
    }
    return false;
}
