/* What a source knows of liveness beyond the bytes of znodes, turned into plain puts.
 *
 * So the router, a dump and a history all get it the one way in which they get everything else. */
#include <inttypes.h>

#include "common/base/buf.h"
#include "routing/helix/znrecord.h"
#include "routing/source/layout.h"
#include "routing/source/source.h"
#include "shunt/router.h"

shunt_status shunt_cluster_put_folder(shunt_cluster *cluster, const char *folder, shunt_error *err)
{
    return shunt_path_is_liveness_folder(folder) ? shunt_cluster_put(cluster, folder, SHUNT_STR("{}"), err) : SHUNT_OK;
}

static void write_session(shunt_buf *out, shunt_str instance, shunt_str session_id, int64_t start_ms)
{
    shunt_buf_puts(out, "{\"id\":");
    shunt_buf_json_string(out, instance);
    shunt_buf_puts(out, ",\"simpleFields\":{\"SESSION_ID\":");
    shunt_buf_json_string(out, session_id.ptr != NULL ? session_id : SHUNT_STR(""));
    shunt_buf_printf(out, ",\"" SHUNT_SESSION_START_FIELD "\":\"%" PRId64 "\"}}", start_ms);
}

shunt_status shunt_cluster_put_created(shunt_cluster *cluster, const char *path, shunt_str bytes, int64_t created_ms,
                                       shunt_error *err)
{
    shunt_str instance = shunt_path_below(path, SHUNT_LIVE_INSTANCES);
    if (instance.ptr == NULL) {
        return shunt_cluster_put(cluster, path, bytes, err);
    }
    /* The znode itself is the session, so bytes that cannot be read cost only its id. */
    shunt_arena arena = {0};
    shunt_znrecord record;
    shunt_status parsed = shunt_znrecord_parse(bytes.ptr != NULL ? bytes.ptr : "", bytes.len, &arena, &record, NULL);
    shunt_buf stamped = {0};
    write_session(&stamped, instance,
                  parsed == SHUNT_OK ? shunt_fields_get(record.simple, "SESSION_ID") : (shunt_str){0}, created_ms);
    shunt_status status = parsed == SHUNT_ERR_NO_MEMORY || stamped.failed
                              ? shunt_fail_memory(err)
                              : shunt_cluster_put(cluster, path, shunt_buf_str(&stamped), err);
    shunt_buf_fini(&stamped);
    shunt_arena_fini(&arena);
    return status;
}
