#include "common/json/splitter.h"

static shunt_status gather(shunt_splitter *splitter, const char *from, const char *to, shunt_error *err)
{
    if ((size_t)(to - from) > splitter->max_item_bytes - splitter->item.len) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "an item exceeds the limit of %zu bytes", splitter->max_item_bytes);
    }
    shunt_buf_append(&splitter->item, from, (size_t)(to - from));
    return splitter->item.failed ? shunt_fail_memory(err) : SHUNT_OK;
}

/* At a comma between items, or at the last bracket. */
static shunt_status end_item(shunt_splitter *splitter, char byte, shunt_error *err)
{
    shunt_str item = shunt_str_trim(shunt_buf_str(&splitter->item));
    splitter->item.len = 0;
    bool is_last = byte != ',';
    if ((is_last && byte != (splitter->bracket == '{' ? '}' : ']')) ||
        (item.len == 0 && (!is_last || splitter->has_items))) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "found '%c' out of place", byte);
    }
    splitter->depth -= is_last;
    splitter->has_items = true;
    return item.len > 0 ? splitter->take(splitter->context, item, err) : SHUNT_OK;
}

/* Steps over a byte between the outer brackets, and returns whether it ends an item. */
static bool ends_item(shunt_splitter *splitter, char byte)
{
    if (splitter->in_string) {
        splitter->in_string = byte != '"' || splitter->escaped;
        splitter->escaped = byte == '\\' && !splitter->escaped;
        return false;
    }
    bool closes = byte == '}' || byte == ']';
    if (splitter->depth == 1 && (closes || byte == ',')) {
        return true;
    }
    splitter->in_string = byte == '"';
    splitter->depth += (size_t)(byte == '{' || byte == '[') - closes;
    return false;
}

shunt_status shunt_splitter_feed(shunt_splitter *splitter, shunt_str piece, shunt_error *err)
{
    const char *from = piece.ptr;
    const char *end = piece.ptr + piece.len;
    for (const char *at = from; at < end; at++) {
        if (splitter->depth == 0) {
            if ((unsigned char)*at > ' ' && (splitter->has_begun || *at != splitter->bracket)) {
                return shunt_fail(err, SHUNT_ERR_CORRUPT, "expected one JSON %s",
                                  splitter->bracket == '{' ? "object" : "array");
            }
            splitter->depth = *at == splitter->bracket;
            splitter->has_begun |= splitter->depth > 0;
            from = at + 1;
        } else if (ends_item(splitter, *at)) {
            if (gather(splitter, from, at, err) != SHUNT_OK || end_item(splitter, *at, err) != SHUNT_OK) {
                return err->status;
            }
            from = at + 1;
        }
    }
    return gather(splitter, from, end, err);
}

bool shunt_splitter_finish(shunt_splitter *splitter)
{
    shunt_buf_fini(&splitter->item);
    return splitter->has_begun && splitter->depth == 0;
}
