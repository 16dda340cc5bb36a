#include "routing/source/open.h"

#include <sys/stat.h>

#include "routing/source/controller_api.h"
#include "routing/source/controller_source.h"
#include "routing/source/directory.h"
#include "routing/source/history.h"
#include "routing/source/zookeeper.h"

bool shunt_source_is_remote(const char *source)
{
    return shunt_is_zk_address(source) || shunt_is_controller_address(source);
}

static shunt_status choose(const char *text, const shunt_cluster_options *options, shunt_source *out, shunt_error *err)
{
    shunt_str name = shunt_str_of(text);
    if (shunt_is_zk_address(text)) {
        return shunt_zookeeper_source(text, options, out, err);
    }
    if (shunt_is_controller_address(text)) {
        return shunt_controller_source(text, options, out, err);
    }
    struct stat about;
    if (stat(text, &about) != 0) {
        return strchr(text, ':') == NULL ? shunt_fail_errno(err, "%s", text)
                                         : shunt_fail(err, SHUNT_ERR_IO,
                                                      "%s: no such file; for a controller write http://HOST:PORT, and "
                                                      "for ZooKeeper write zk://HOST:PORT/CLUSTER",
                                                      text);
    }
    if (!S_ISDIR(about.st_mode) && !shunt_str_strip_suffix(&name, ".jsonl")) {
        return shunt_fail(
            err, SHUNT_ERR_INVALID,
            "%s: expected a cluster directory, a history ending in .jsonl, http://HOST:PORT or zk://HOST:PORT/CLUSTER",
            text);
    }
    *out = S_ISDIR(about.st_mode) ? shunt_directory_source(text) : shunt_history_source(text);
    return SHUNT_OK;
}

shunt_status shunt_cluster_open(const char *source, const shunt_cluster_options *options, shunt_cluster **out,
                                shunt_error *err)
{
    *out = NULL;
    shunt_source chosen;
    if (choose(source, options, &chosen, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_cluster_new(chosen, options, out, err);
}
