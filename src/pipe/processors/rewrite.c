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

/* Moves a node to the arena. */
static shunt_status keep(shunt_buf *node, shunt_arena *arena, shunt_str *out, shunt_error *err)
{
    *out = node->failed ? (shunt_str){0} : shunt_arena_copy(arena, shunt_buf_str(node));
    shunt_buf_fini(node);
    return out->ptr != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

shunt_status shunt_attributes_database(const shunt_attributes *attributes, const char *key, shunt_arena *arena,
                                       shunt_str *out, shunt_error *err)
{
    shunt_buf node = {0};
    *out = shunt_attributes_get(attributes, key);
    if (out->ptr != NULL && shunt_database_write(&node, *out, err) != SHUNT_CODE_OK) {
        shunt_error_wrap(err, "'%s'", key);
        return SHUNT_ERR_INVALID;
    }
    return out->ptr != NULL ? keep(&node, arena, out, err) : SHUNT_OK;
}

static shunt_status read_site_tag(shunt_site *site, const shunt_attributes *attributes, shunt_arena *arena,
                                  shunt_error *err)
{
    shunt_str name = shunt_attributes_get(attributes, "site-tag.name"),
              value = shunt_attributes_get(attributes, "site-tag.value");
    if (name.ptr == NULL && value.ptr == NULL) {
        return SHUNT_OK;
    }
    name = name.ptr != NULL ? name : SHUNT_STR("site");
    if (value.len == 0 || value.len > SHUNT_MAX_TABLE_NAME_BYTES) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'site-tag.value' must have from 1 to %d bytes",
                          SHUNT_MAX_TABLE_NAME_BYTES);
    }
    shunt_buf node = {0};
    if (shunt_table_name_write(&node, "tag", name, err) != SHUNT_CODE_OK ||
        keep(&node, arena, &site->tag, err) != SHUNT_OK) {
        return err->status;
    }
    if (site->tag.ptr[0] == '`' || shunt_str_is(site->tag, "time")) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "'site-tag.name' may have only letters, digits, _ and -, and cannot be time");
    }
    shunt_node_write(&node, value);
    return keep(&node, arena, &site->value, err);
}

shunt_status shunt_rewrite_read(shunt_rewrite *rewrite, const shunt_attributes *attributes, shunt_arena *arena,
                                shunt_error *err)
{
    if (shunt_attributes_database(attributes, "new-db-name", arena, &rewrite->site.database, err) != SHUNT_OK ||
        read_site_tag(&rewrite->site, attributes, arena, err) != SHUNT_OK) {
        return err->status;
    }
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
    if (shunt_is_table_path(path)) {
        return rewrite->site.database.ptr != NULL || rewrite->site.tag.ptr != NULL;
    }
    shunt_str from = rewrite->from;
    return rewrite->to.ptr != NULL && path.len >= from.len && memcmp(path.ptr, from.ptr, from.len) == 0 &&
           (path.len == from.len || path.ptr[from.len] == '.');
}

shunt_str shunt_rewrite_path(const shunt_rewrite *rewrite, shunt_str path, shunt_arena *arena)
{
    if (!shunt_rewrite_changes(rewrite, path)) {
        return shunt_arena_copy(arena, path);
    }
    if (shunt_is_table_path(path)) {
        shunt_buf made = {0};
        shunt_site_rewrite(&made, &rewrite->site, path);
        return keep(&made, arena, &path, NULL) == SHUNT_OK ? path : (shunt_str){0};
    }
    size_t rest = path.len - rewrite->from.len;
    char *made = shunt_arena_alloc(arena, rewrite->to.len + rest, 1);
    if (made != NULL) {
        memcpy(mempcpy(made, rewrite->to.ptr, rewrite->to.len), path.ptr + rewrite->from.len, rest);
    }
    return (shunt_str){made, rewrite->to.len + rest};
}
