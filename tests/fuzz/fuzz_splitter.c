/* A JSON array that arrives in pieces: its items against jansson's, however it is cut. */
#include <jansson.h>

#include "common/json/splitter.h"
#include "fuzz/fuzz.h"

static shunt_status take(void *items, shunt_str item, shunt_error *err)
{
    (void)err;
    json_t *value = json_loadb(item.ptr, item.len, JSON_DECODE_ANY, NULL);
    json_array_append_new(items, value != NULL ? value : json_null());
    return SHUNT_OK;
}

/* NULL unless it is accepted. */
static json_t *split(shunt_str text, size_t step)
{
    json_t *items = json_array();
    shunt_splitter splitter = {.bracket = '[', .max_item_bytes = 1 << 20, .take = take, .context = items};
    shunt_error err;
    bool ok = true;
    for (size_t at = 0; ok && at < text.len; at += step) {
        ok = shunt_splitter_feed(&splitter, (shunt_str){text.ptr + at, SHUNT_MIN(step, text.len - at)}, &err) ==
             SHUNT_OK;
    }
    if (shunt_splitter_finish(&splitter) && ok) {
        return items;
    }
    json_decref(items);
    return NULL;
}

bool fuzz_one(shunt_str input)
{
    json_t *whole = split(input, input.len);
    json_t *cut = split(input, 1 + input.len % 5);
    json_t *expected = json_loadb(input.ptr, input.len, 0, NULL);
    FUZZ_CHECK(whole == NULL ? cut == NULL : json_equal(whole, cut));
    FUZZ_CHECK(!json_is_array(expected) || json_equal(whole, expected));
    bool accepted = whole != NULL;
    json_decref(whole);
    json_decref(cut);
    json_decref(expected);
    return accepted;
}
