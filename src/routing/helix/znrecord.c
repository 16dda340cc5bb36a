#include "routing/helix/znrecord.h"

#include <stdlib.h>

#include "common/json/scanner.h"

/* Keeps a record of nothing but empty strings from taking many times its size in memory. */

typedef struct reader {
    shunt_scanner scanner;
    shunt_arena *arena;
    size_t values;
} reader;

static bool out_of_memory(reader *in)
{
    return shunt_scanner_check(&in->scanner, shunt_fail_memory(in->scanner.err));
}

static bool keep(reader *in, shunt_str *text)
{
    if (++in->values > SHUNT_MAX_ZNRECORD_VALUES) {
        return shunt_scanner_fail(&in->scanner, SHUNT_ERR_TOO_BIG, "more than the limit of %d names and values",
                                  SHUNT_MAX_ZNRECORD_VALUES);
    }
    if (text->ptr == NULL) {
        return true;
    }
    *text = shunt_arena_copy(in->arena, *text);
    return text->ptr != NULL || out_of_memory(in);
}

static bool read_key(reader *in, shunt_str *key)
{
    return shunt_scanner_key(&in->scanner, key) && keep(in, key);
}

static bool read_text(reader *in, shunt_str *text)
{
    return shunt_scanner_text(&in->scanner, text) && keep(in, text);
}

typedef bool (*item_reader)(reader *in, void *item);

/* Reads the items of an object or array into an array in the arena. */
static void *read_items(reader *in, char bracket, item_reader read_item, size_t item_size, size_t *count)
{
    char *items = NULL;
    size_t capacity = 0;
    *count = 0;
    shunt_scanner *scanner = &in->scanner;
    for (bool more = shunt_scanner_first(scanner, bracket); more; more = shunt_scanner_next(scanner, bracket)) {
        char *roomy = shunt_arena_extend(in->arena, items, *count, &capacity, item_size);
        if (roomy == NULL) {
            out_of_memory(in);
            break;
        }
        items = roomy;
        *count += read_item(in, items + *count * item_size);
    }
    return items;
}

static bool read_list_item(reader *in, void *item)
{
    return read_text(in, item);
}

static bool read_field(reader *in, void *item)
{
    shunt_field *field = item;
    return read_key(in, &field->key) && read_text(in, &field->value);
}

static void read_fields(reader *in, shunt_fields *fields)
{
    fields->items = read_items(in, '{', read_field, sizeof *fields->items, &fields->count);
}

static bool read_list(reader *in, void *item)
{
    shunt_list_field *list = item;
    if (!read_key(in, &list->key)) {
        return false;
    }
    list->items = read_items(in, '[', read_list_item, sizeof *list->items, &list->count);
    return true;
}

static bool read_map(reader *in, void *item)
{
    shunt_map_field *map = item;
    if (!read_key(in, &map->key)) {
        return false;
    }
    read_fields(in, &map->fields);
    return true;
}

/* Orders pointers to keys by the key, then by position. */
static int compare_keys(const void *a, const void *b)
{
    const shunt_str *x = *(shunt_str *const *)a;
    const shunt_str *y = *(shunt_str *const *)b;
    int order = shunt_str_compare_java(*x, *y);
    return order != 0 ? order : SHUNT_ORDER(x, y);
}

/* Reads the members of an object into items that start with their key, and keeps the last of each key. */
static void *read_unique(reader *in, item_reader read_item, size_t item_size, size_t *count)
{
    char *items = read_items(in, '{', read_item, item_size, count);
    if (*count < 2) {
        return items;
    }
    shunt_str **keys = shunt_arena_alloc(in->arena, *count, sizeof *keys);
    if (keys == NULL) {
        out_of_memory(in);
        return items;
    }
    for (size_t i = 0; i < *count; i++) {
        keys[i] = (shunt_str *)(items + i * item_size);
    }
    qsort(keys, *count, sizeof *keys, compare_keys);
    for (size_t i = 0; i + 1 < *count; i++) {
        if (shunt_str_equal(*keys[i], *keys[i + 1])) {
            keys[i]->ptr = NULL;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        if (((shunt_str *)(items + i * item_size))->ptr != NULL) {
            memmove(items + kept++ * item_size, items + i * item_size, item_size);
        }
    }
    *count = kept;
    return items;
}

static void read_member(reader *in, shunt_str name, shunt_znrecord *out)
{
    if (shunt_str_is(name, "id")) {
        read_text(in, &out->id);
    } else if (shunt_str_is(name, "simpleFields")) {
        read_fields(in, &out->simple);
    } else if (shunt_str_is(name, "listFields")) {
        out->lists = read_unique(in, read_list, sizeof *out->lists, &out->list_count);
    } else if (shunt_str_is(name, "mapFields")) {
        out->maps = read_unique(in, read_map, sizeof *out->maps, &out->map_count);
    } else {
        shunt_scanner_skip(&in->scanner);
    }
}

shunt_status shunt_znrecord_parse(const void *bytes, size_t len, shunt_arena *arena, shunt_znrecord *out,
                                  shunt_error *err)
{
    *out = (shunt_znrecord){0};
    if (len > SHUNT_MAX_ZNRECORD_BYTES) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "%zu bytes exceed the limit of %d", len, SHUNT_MAX_ZNRECORD_BYTES);
    }
    reader in = {.arena = arena};
    shunt_scanner *scanner = &in.scanner;
    shunt_scanner_init(scanner, bytes, len, SHUNT_MAX_ZNRECORD_BYTES, err);
    for (bool more = shunt_scanner_document(scanner); more; more = shunt_scanner_next(scanner, '{')) {
        shunt_str name;
        if (shunt_scanner_key(scanner, &name)) {
            read_member(&in, name, out);
        }
    }
    out->text_bytes = shunt_scanner_offset(scanner);
    return shunt_scanner_finish(scanner);
}

static shunt_digest chain(shunt_digest before, shunt_str text)
{
    shunt_digest both[] = {before, shunt_digest_of(text.ptr, text.len)};
    return shunt_digest_of(both, sizeof both);
}

shunt_digest shunt_znrecord_digest(const shunt_znrecord *record)
{
    shunt_digest sum = {0}; /* so that the order of fields does not count */
    for (size_t i = 0; i < record->simple.count + record->list_count; i++) {
        shunt_digest field = {0};
        if (i < record->simple.count) {
            field = chain(chain(field, record->simple.items[i].key), record->simple.items[i].value);
        } else {
            const shunt_list_field *list = &record->lists[i - record->simple.count];
            field = chain((shunt_digest){.low = 1}, list->key);
            for (size_t j = 0; j < list->count; j++) {
                field = chain(field, list->items[j]);
            }
        }
        sum = (shunt_digest){sum.low + field.low, sum.high + field.high};
    }
    for (const shunt_map_field *map = record->maps; map < record->maps + record->map_count; map++) {
        for (size_t i = 0; i < map->fields.count; i++) {
            shunt_digest field = chain((shunt_digest){.low = 2}, map->key);
            field = chain(chain(field, map->fields.items[i].key), map->fields.items[i].value);
            sum = (shunt_digest){sum.low + field.low, sum.high + field.high};
        }
    }
    return sum;
}

shunt_str shunt_fields_get(shunt_fields fields, const char *key)
{
    shunt_str wanted = shunt_str_of(key);
    for (size_t i = fields.count; i > 0; i--) {
        if (shunt_str_equal(fields.items[i - 1].key, wanted)) {
            return fields.items[i - 1].value;
        }
    }
    return (shunt_str){0};
}

shunt_fields shunt_znrecord_map(const shunt_znrecord *record, const char *key)
{
    for (size_t i = 0; i < record->map_count; i++) {
        if (shunt_str_is(record->maps[i].key, key)) {
            return record->maps[i].fields;
        }
    }
    return (shunt_fields){0};
}
