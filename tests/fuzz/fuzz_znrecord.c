/* One ZNRecord: against jansson, against itself in gzip members, and against the reader of assignments.
 * Words from: helix/[a-z]*.c */
#include <jansson.h>

#include "common/base/inflate.h"
#include "fuzz/follower.h"
#include "routing/helix/znrecord.h"

static void check_fields(shunt_fields fields, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        shunt_str text = shunt_fields_get(fields, key);
        FUZZ_CHECK((text.ptr == NULL) == json_is_null(value));
        FUZZ_CHECK(!json_is_string(value) || shunt_str_is(text, json_string_value(value)));
    }
}

static void check_against_jansson(shunt_str text, const shunt_znrecord *record)
{
    json_t *root = json_loadb(text.ptr, text.len, 0, NULL);
    if (root == NULL) {
        return;
    }
    json_t *maps = json_object_get(root, "mapFields");
    check_fields(record->simple, json_object_get(root, "simpleFields"));
    FUZZ_CHECK(record->map_count == json_object_size(maps));
    FUZZ_CHECK(record->list_count == json_object_size(json_object_get(root, "listFields")));
    for (size_t i = 0; i < record->map_count; i++) {
        check_fields(record->maps[i].fields, json_object_get(maps, record->maps[i].key.ptr));
    }
    json_decref(root);
}

/* Blanks before it, where that is allowed, bring the end of the window into the text. */
static void check_gzip(shunt_str text, const shunt_znrecord *plain, shunt_arena *arena)
{
    shunt_buf padded = {0}, bytes = {0};
    shunt_buf_printf(&padded, "%*s", text.len > 0 && text.len < 512 && text.ptr[0] == '{' ? 512 - (int)text.len / 2 : 0,
                     "");
    shunt_buf_append(&padded, text.ptr, text.len);
    fuzz_gzip(&bytes, shunt_buf_str(&padded), 300, 1);
    shunt_znrecord record;
    FUZZ_CHECK((shunt_znrecord_parse(bytes.data, bytes.len, arena, &record, NULL) == SHUNT_OK) == (plain != NULL));
    FUZZ_CHECK(plain == NULL || shunt_digest_equal(shunt_znrecord_digest(plain), shunt_znrecord_digest(&record)));
    shunt_buf_fini(&padded);
    shunt_buf_fini(&bytes);
}

bool fuzz_one(shunt_str input)
{
    shunt_arena arena = {0};
    shunt_znrecord record;
    shunt_error err;
    bool accepted = shunt_znrecord_parse(input.ptr, input.len, &arena, &record, &err) == SHUNT_OK;
    if (accepted) {
        check_against_jansson(input, &record);
    }
    if (!shunt_is_gzip(input.ptr, input.len)) {
        check_gzip(input, accepted ? &record : NULL, &arena);
    }
    fuzz_follower follower = {.last.churns = true};
    FUZZ_CHECK(fuzz_follow(&follower, input) == fuzz_follow(&follower, input));
    fuzz_follower_fini(&follower);
    shunt_arena_fini(&arena);
    return accepted;
}
