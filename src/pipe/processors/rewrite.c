#include "pipe/processors/rewrite.h"

#include "pipe/model/path.h"

shunt_status shunt_attributes_path(const shunt_attributes *attributes, const char *key, shunt_arena *arena,
                                   shunt_str *out, shunt_error *err)
{
    *out = shunt_attributes_get(attributes, key);
    if (out->ptr == NULL) {
        return SHUNT_OK;
    }
    if (shunt_path_device(out, arena, err) != SHUNT_CODE_OK) {
        shunt_error_wrap(err, "'%s'", key);
        return SHUNT_ERR_INVALID;
    }
    *out = shunt_arena_copy(arena, *out);
    return out->ptr != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

shunt_status shunt_rewrite_read(shunt_rewrite *rewrite, const shunt_attributes *attributes, shunt_arena *arena,
                                shunt_error *err)
{
    shunt_str from = shunt_attributes_get(attributes, "path-prefix.from");
    rewrite->from = SHUNT_STR("root");
    shunt_status status = shunt_attributes_path(attributes, "path-prefix.to", arena, &rewrite->to, err);
    if (status != SHUNT_OK || from.ptr == NULL) {
        return status;
    }
    if (rewrite->to.ptr == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'path-prefix.from' needs 'path-prefix.to'");
    }
    return shunt_str_is(from, "root")
               ? SHUNT_OK
               : shunt_attributes_path(attributes, "path-prefix.from", arena, &rewrite->from, err);
}

bool shunt_rewrite_changes(const shunt_rewrite *rewrite, shunt_str path)
{
    shunt_str from = rewrite->from;
    return rewrite->to.ptr != NULL && path.len >= from.len && memcmp(path.ptr, from.ptr, from.len) == 0 &&
           (path.len == from.len || path.ptr[from.len] == '.');
}

shunt_str shunt_rewrite_path(const shunt_rewrite *rewrite, shunt_str path, shunt_arena *arena)
{
    if (!shunt_rewrite_changes(rewrite, path)) {
        return shunt_arena_copy(arena, path);
    }
    size_t rest = path.len - rewrite->from.len;
    char *made = shunt_arena_alloc(arena, rewrite->to.len + rest, 1);
    if (made != NULL) {
        memcpy(mempcpy(made, rewrite->to.ptr, rewrite->to.len), path.ptr + rewrite->from.len, rest);
    }
    return (shunt_str){made, rewrite->to.len + rest};
}
