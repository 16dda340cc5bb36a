#include "pipe/core/rights.h"

#include "pipe/core/overlap.h"
#include "pipe/model/path.h"
#include "pipe/model/table.h"

static const char *const role_names[] = {"reader", "writer", "administrator"};

const char *shunt_role_name(shunt_role role)
{
    return role_names[role];
}

bool shunt_role_parse(shunt_str name, shunt_role *role)
{
    for (size_t i = 0; i < SHUNT_COUNT(role_names); i++) {
        if (shunt_str_is(name, role_names[i])) {
            *role = (shunt_role)i;
            return true;
        }
    }
    return false;
}

/* ---- Places ---- */

static shunt_status add_place(shunt_rights *rights, shunt_str place, shunt_error *err)
{
    if (rights->role != SHUNT_ROLE_WRITER) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "only a writer can be limited to paths or databases");
    }
    for (size_t i = 0; i < place.len; i++) {
        if ((unsigned char)place.ptr[i] < ' ') {
            return shunt_fail(err, SHUNT_ERR_INVALID, "a writer's path cannot hold a control character");
        }
    }
    if (rights->places.len + 1 + place.len > SHUNT_MAX_PLACES_BYTES) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "a writer's paths and databases may take up to %d bytes",
                          SHUNT_MAX_PLACES_BYTES);
    }
    if (rights->paths == NULL && shunt_pattern_new(&rights->paths, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf_puts(&rights->places, rights->places.len > 0 ? "," : "");
    shunt_buf_append(&rights->places, place.ptr, place.len);
    return rights->places.failed ? shunt_fail_memory(err) : SHUNT_OK;
}

static shunt_status add_path(shunt_rights *rights, shunt_str path, shunt_arena *arena, shunt_error *err)
{
    if (shunt_path_pattern(&path, arena, err) != SHUNT_CODE_OK || add_place(rights, path, err) != SHUNT_OK ||
        shunt_pattern_add(rights->paths, SHUNT_PATTERN_INCLUDE, path.ptr, path.len, err) != SHUNT_OK) {
        return err->status;
    }
    if (shunt_str_strip_suffix(&(shunt_str){path.ptr, path.len}, ".**")) {
        return SHUNT_OK;
    }
    shunt_str below = shunt_path_join(arena, path, SHUNT_STR(".**"));
    if (below.ptr == NULL) {
        return shunt_fail_memory(err);
    }
    return shunt_pattern_add(rights->paths, SHUNT_PATTERN_INCLUDE, below.ptr, below.len, err);
}

shunt_status shunt_rights_add_path(shunt_rights *rights, shunt_str path, shunt_error *err)
{
    if (!shunt_str_strip_prefix(&(shunt_str){path.ptr, path.len}, "root.")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.*s is not a path such as root.plant", SHUNT_STR_ARG(path));
    }
    shunt_arena arena = {0};
    shunt_status status = add_path(rights, path, &arena, err);
    shunt_arena_fini(&arena);
    return status;
}

shunt_status shunt_rights_add_database(shunt_rights *rights, shunt_str name, shunt_error *err)
{
    bool legal = name.len > 0;
    for (size_t i = 0; legal && i < name.len; i++) {
        legal = (unsigned char)name.ptr[i] > ' ' && strchr(".,`*", name.ptr[i]) == NULL;
    }
    if (!legal) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "'%.*s' is neither a path that starts with root. nor a database of the table model",
                          SHUNT_STR_ARG(name));
    }
    shunt_buf path = {0};
    shunt_buf_puts(&path, SHUNT_TABLE_ROOT);
    shunt_node_write_name(&path, name);
    shunt_status status = path.failed ? shunt_fail_memory(err) : add_place(rights, name, err);
    if (status == SHUNT_OK) {
        status = shunt_pattern_add_selector(rights->paths, shunt_buf_str(&path), err);
    }
    shunt_buf_fini(&path);
    return status;
}

shunt_status shunt_rights_add_places(shunt_rights *rights, shunt_str places, shunt_error *err)
{
    for (shunt_str place; shunt_path_split(&places, ',', &place);) {
        place = shunt_str_trim(place);
        bool is_path = shunt_str_strip_prefix(&(shunt_str){place.ptr, place.len}, "root.");
        if ((is_path ? shunt_rights_add_path : shunt_rights_add_database)(rights, place, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

void shunt_rights_fini(shunt_rights *rights)
{
    shunt_buf_fini(&rights->places);
    shunt_pattern_free(rights->paths);
    rights->paths = NULL;
}

void shunt_rights_describe(const shunt_rights *rights, shunt_buf *out)
{
    static const char *const words[] = {"a reader of status", "a writer of ", "an administrator"};
    shunt_buf_puts(out, words[rights->role]);
    if (rights->paths != NULL) {
        shunt_buf_append(out, rights->places.data, rights->places.len);
    } else if (rights->role == SHUNT_ROLE_WRITER) {
        shunt_buf_puts(out, "all paths and databases");
    }
}

/* ---- Checks ---- */

/* The message ends in `what`, `path` and `ending`. */
static shunt_code refuse(const shunt_rights *rights, const char *what, shunt_str path, shunt_str ending,
                         shunt_error *err)
{
    shunt_buf role = {0};
    shunt_rights_describe(rights, &role);
    shunt_str words = shunt_buf_str(&role);
    shunt_error_set(err, SHUNT_ERR_DENIED, "the user %s may not %s%.*s%s%.*s: it is %.*s", rights->user, what,
                    SHUNT_STR_ARG(path), ending.len > 0 ? "." : "", SHUNT_STR_ARG(ending), SHUNT_STR_ARG(words));
    shunt_buf_fini(&role);
    return SHUNT_CODE_NO_PERMISSION;
}

shunt_code shunt_rights_check(const shunt_rights *rights, shunt_need need, shunt_error *err)
{
    static const char *const needs[] = {"touch pipes or rejects", "read the gateway's status", "write or read data"};
    bool allowed = rights->role == SHUNT_ROLE_ADMINISTRATOR ||
                   need == (rights->role == SHUNT_ROLE_WRITER ? SHUNT_NEED_DATA : SHUNT_NEED_STATUS);
    return allowed ? SHUNT_CODE_OK : refuse(rights, needs[need], (shunt_str){0}, (shunt_str){0}, err);
}

shunt_code shunt_rights_check_table(const shunt_rights *rights, shunt_str path, shunt_error *err)
{
    shunt_code code = shunt_rights_check(rights, SHUNT_NEED_DATA, err);
    if (code == SHUNT_CODE_OK && rights->paths != NULL &&
        shunt_pattern_bind(rights->paths, path, &(shunt_binding){0}) != SHUNT_REACH_ALL) {
        return refuse(rights, "use the database ", shunt_table_parts_of(path).database, (shunt_str){0}, err);
    }
    return code;
}

static shunt_code check_names(const shunt_rights *rights, const shunt_entry *entry, shunt_reach reach,
                              const shunt_binding *binding, shunt_error *err)
{
    for (shunt_reader in = shunt_reader_over(entry->names.packed); in.left > 0;) {
        shunt_str name = shunt_reader_sized(&in);
        if (reach == SHUNT_REACH_NONE || !shunt_binding_takes(rights->paths, binding, name)) {
            return refuse(rights, "write ", entry->device, name, err);
        }
    }
    return SHUNT_CODE_OK;
}

shunt_code shunt_rights_check_insert(const shunt_rights *rights, const shunt_insert *insert, shunt_error *err)
{
    shunt_code code = shunt_rights_check(rights, SHUNT_NEED_DATA, err);
    shunt_binding binding;
    shunt_reach reach = SHUNT_REACH_NONE;
    for (size_t i = 0; rights->paths != NULL && code == SHUNT_CODE_OK && i < insert->count; i++) {
        const shunt_entry *entry = &insert->entries[i];
        if (i == 0 || !shunt_str_equal(entry->device, entry[-1].device)) {
            reach = shunt_pattern_bind(rights->paths, entry->device, &binding);
        }
        code = reach == SHUNT_REACH_ALL ? SHUNT_CODE_OK : check_names(rights, entry, reach, &binding, err);
    }
    return code;
}

/* Whether one of the writer's paths takes every series that `path`, followed by `ending`, could match. */
static shunt_code check_pattern(const shunt_rights *rights, const char *what, shunt_str path, shunt_str ending,
                                shunt_error *err)
{
    shunt_arena arena = {0};
    shunt_overlap common = {.arena = &arena};
    shunt_str whole = shunt_path_join(&arena, path, ending);
    shunt_overlap_rules(&common, whole, rights->paths);
    bool failed = common.failed,
         covered = !failed && common.paths.count == 1 && shunt_str_equal(common.paths.items[0], whole);
    shunt_arena_fini(&arena);
    if (failed) {
        return shunt_refuse_memory(err);
    }
    return covered ? SHUNT_CODE_OK : refuse(rights, what, path, (shunt_str){0}, err);
}

shunt_code shunt_rights_check_creation(const shunt_rights *rights, const shunt_creation *creation, shunt_error *err)
{
    shunt_code code = shunt_rights_check(rights, SHUNT_NEED_DATA, err);
    for (size_t i = 0; rights->paths != NULL && code == SHUNT_CODE_OK && i < creation->count; i++) {
        const shunt_schema_item *item = &creation->items[i];
        if (creation->kind == SHUNT_SCHEMA_DATABASE) {
            code = check_pattern(rights, "create ", item->path, SHUNT_STR(".**"), err);
        } else if (!shunt_pattern_matches(rights->paths, item->path.ptr, item->path.len, item->name.ptr,
                                          item->name.len)) {
            code = refuse(rights, "create ", item->path, item->name, err);
        }
    }
    return code;
}

shunt_code shunt_rights_check_change(const shunt_rights *rights, const shunt_change *change, shunt_error *err)
{
    shunt_code code = shunt_rights_check(rights, SHUNT_NEED_DATA, err);
    if (code != SHUNT_CODE_OK || rights->paths == NULL) {
        return code;
    }
    if (shunt_change_is_of_table(change->kind)) {
        return shunt_rights_check_table(rights, shunt_table_of(change->paths.items[0]), err);
    }
    if (change->paths.count == 0) {
        return refuse(rights, "change a template, which all paths share", (shunt_str){0}, (shunt_str){0}, err);
    }
    for (size_t i = 0; code == SHUNT_CODE_OK && i < change->paths.count; i++) {
        shunt_str path = change->paths.items[i];
        code = check_pattern(rights, "change ", path, shunt_change_reach(change->kind, path), err);
    }
    return code;
}
