#include "pipe/model/table.h"

#include "pipe/limits.h"
#include "pipe/model/path.h"

static const char *const category_names[] = {"TAG", "FIELD", "ATTRIBUTE", "TIME"};

const char *shunt_category_name(shunt_category category)
{
    return category_names[category];
}

bool shunt_category_parse(shunt_str name, shunt_category *category)
{
    for (size_t i = 0; i < SHUNT_COUNT(category_names); i++) {
        if (shunt_str_is_nocase(name, category_names[i])) {
            *category = (shunt_category)i;
            return true;
        }
    }
    return false;
}

/* ---- Nodes ---- */

static bool is_word_byte(uint32_t c)
{
    return (c | 0x20) - 'a' < 26 || c - '0' < 10 || c == '_' || c == '-';
}

void shunt_node_write(shunt_buf *out, shunt_str text)
{
    size_t plain = 0;
    while (plain < text.len && (is_word_byte((uint8_t)text.ptr[plain]) || (uint8_t)text.ptr[plain] >= 0x80)) {
        plain++;
    }
    if (plain == text.len && plain > 0) {
        shunt_buf_put(out, text.ptr, text.len);
        return;
    }
    shunt_buf_u8(out, '`');
    for (size_t at = 0; at < text.len; at++) {
        shunt_buf_put(out, "`", text.ptr[at] == '`');
        shunt_buf_u8(out, (uint8_t)text.ptr[at]);
    }
    shunt_buf_u8(out, '`');
}

/* Of the Latin, Greek and Cyrillic letters that take two bytes in both cases. The target folds any others. */
static uint32_t to_lower(uint32_t c)
{
    if ((c >= 0xc0 && c <= 0xde && c != 0xd7) || (c >= 0x391 && c <= 0x3ab && c != 0x3a2 && c != 0x3a3) ||
        (c >= 0x410 && c <= 0x42f)) {
        return c + 0x20;
    }
    if (((c >= 0x100 && c <= 0x12f) || (c >= 0x14a && c <= 0x177)) && c % 2 == 0) {
        return c + 1;
    }
    if (((c >= 0x139 && c <= 0x148) || (c >= 0x179 && c <= 0x17e)) && c % 2 == 1) {
        return c + 1;
    }
    return c >= 0x400 && c <= 0x40f ? c + 0x50 : c;
}

void shunt_node_write_name(shunt_buf *out, shunt_str name)
{
    size_t at = out->len;
    shunt_node_write(out, name);
    while (!out->failed && at < out->len) {
        char *start = out->data + at;
        if ((uint8_t)*start < 0x80) {
            *start = shunt_ascii_lower(*start);
            at++;
            continue;
        }
        char lower[4];
        uint32_t c = shunt_utf8_next((shunt_str){out->data, out->len}, &at);
        if (to_lower(c) != c) {
            memcpy(start, lower, shunt_utf8_encode(to_lower(c), lower));
        }
    }
}

void shunt_node_read(shunt_buf *out, shunt_str node, char quote)
{
    shunt_buf_put(out, &quote, quote != '\0');
    if (node.len >= 2 && node.ptr[0] == '`') {
        for (size_t at = 1; at + 1 < node.len; at += node.ptr[at] == '`' ? 2 : 1) {
            shunt_buf_put(out, &quote, quote != '\0' && node.ptr[at] == quote);
            shunt_buf_u8(out, (uint8_t)node.ptr[at]);
        }
    } else {
        shunt_buf_append(out, node.ptr, node.len);
    }
    shunt_buf_put(out, &quote, quote != '\0');
}

shunt_code shunt_database_write(shunt_buf *out, shunt_str name, shunt_error *err)
{
    size_t count = 0;
    bool legal = true;
    for (size_t at = 0; at < name.len && legal; count++) {
        uint32_t c = shunt_utf8_next(name, &at);
        legal = c < 0x80 ? is_word_byte(c) : c >= 0x2e80 && c <= 0x9fff;
    }
    if (!legal || count == 0 || count > SHUNT_MAX_DATABASE_CHARACTERS) {
        return shunt_refuse(err, SHUNT_CODE_ILLEGAL_PATH,
                            "\"%.*s\" cannot name a database: use up to %d English or Chinese letters, digits, _ and -",
                            SHUNT_STR_ARG(name), SHUNT_MAX_DATABASE_CHARACTERS);
    }
    shunt_node_write_name(out, name);
    return SHUNT_CODE_OK;
}

shunt_code shunt_table_name_write(shunt_buf *out, const char *what, shunt_str name, shunt_error *err)
{
    if (name.len == 0 || name.len > SHUNT_MAX_TABLE_NAME_BYTES) {
        return shunt_refuse(err, SHUNT_CODE_SEMANTIC, "the name of a %s must have from 1 to %d bytes, not %zu", what,
                            SHUNT_MAX_TABLE_NAME_BYTES, name.len);
    }
    shunt_node_write_name(out, name);
    return SHUNT_CODE_OK;
}

/* ---- Paths ---- */

shunt_table_parts shunt_table_parts_of(shunt_str path)
{
    shunt_table_parts parts = {.tags = path};
    shunt_str root;
    shunt_path_split(&parts.tags, '.', &root);
    shunt_path_split(&parts.tags, '.', &parts.database);
    shunt_path_split(&parts.tags, '.', &parts.table);
    return parts;
}

shunt_str shunt_table_of(shunt_str device)
{
    shunt_str tags = shunt_is_table_path(device) ? shunt_table_parts_of(device).tags : (shunt_str){0};
    return tags.ptr != NULL ? (shunt_str){device.ptr, device.len - tags.len - 1} : device;
}

bool shunt_tags_next(shunt_str *tags, shunt_str *name, shunt_str *value)
{
    return shunt_path_split(tags, '.', value) && shunt_path_split(value, '=', name);
}

shunt_str shunt_tags_find(shunt_str tags, shunt_str name)
{
    for (shunt_str found, value; shunt_tags_next(&tags, &found, &value);) {
        if (value.ptr != NULL && shunt_str_equal(found, name)) {
            return value;
        }
    }
    return (shunt_str){0};
}

int shunt_tags_compare(shunt_str name, shunt_str other)
{
    int order = memcmp(name.ptr, other.ptr, SHUNT_MIN(name.len, other.len));
    return order != 0 ? order : SHUNT_ORDER(name.len, other.len);
}

void shunt_table_to_sql(shunt_buf *out, shunt_str path)
{
    shunt_table_parts parts = shunt_table_parts_of(path);
    shunt_node_read(out, parts.database, '"');
    if (parts.table.ptr != NULL) {
        shunt_buf_putc(out, '.');
        shunt_node_read(out, parts.table, '"');
    }
}

bool shunt_selector_takes(shunt_str selector, shunt_str device, shunt_str *field)
{
    *field = (shunt_str){0};
    if (!shunt_path_within(device, shunt_table_of(selector))) {
        return false;
    }
    shunt_str wanted = shunt_table_parts_of(selector).tags;
    for (shunt_str name, value; shunt_tags_next(&wanted, &name, &value);) {
        if (value.ptr == NULL) {
            *field = name;
        } else if (!shunt_tag_fits(shunt_tags_find(shunt_table_parts_of(device).tags, name), value)) {
            return false;
        }
    }
    return true;
}

typedef struct tag {
    shunt_str name, value;
} tag;

/* Adds a tag to sorted ones, after those of its name. */
static void insert_tag(tag *tags, size_t *count, tag one)
{
    size_t at = (*count)++;
    for (; at > 0 && shunt_tags_compare(tags[at - 1].name, one.name) > 0; at--) {
        tags[at] = tags[at - 1];
    }
    tags[at] = one;
}

static void put_with_tag(shunt_buf *out, const shunt_site *site, shunt_str own)
{
    tag tags[SHUNT_MAX_LABELS + 1];
    size_t count = 0;
    shunt_buf exported = {0};
    shunt_buf_puts(&exported, "exported_");
    shunt_buf_append(&exported, site->tag.ptr, site->tag.len);
    insert_tag(tags, &count, (tag){site->tag, site->value});
    for (tag one; count < SHUNT_COUNT(tags) && shunt_tags_next(&own, &one.name, &one.value);) {
        one.name = shunt_str_equal(one.name, site->tag) ? shunt_buf_str(&exported) : one.name;
        insert_tag(tags, &count, one);
    }
    for (const tag *one = tags; one < tags + count; one++) {
        shunt_buf_putc(out, '.');
        shunt_buf_append(out, one->name.ptr, one->name.len);
        shunt_buf_put(out, "=", one->value.ptr != NULL);
        shunt_buf_append(out, one->value.ptr, one->value.len);
    }
    out->failed |= exported.failed;
    shunt_buf_fini(&exported);
}

void shunt_site_rewrite(shunt_buf *out, const shunt_site *site, shunt_str path)
{
    shunt_table_parts parts = shunt_table_parts_of(path);
    shunt_str database = site->database.ptr != NULL ? site->database : parts.database;
    shunt_buf_puts(out, SHUNT_TABLE_ROOT);
    shunt_buf_append(out, database.ptr, database.len);
    if (parts.table.ptr == NULL) {
        return;
    }
    shunt_buf_putc(out, '.');
    shunt_buf_append(out, parts.table.ptr, parts.table.len);
    if (site->tag.ptr != NULL) {
        put_with_tag(out, site, parts.tags);
    } else if (parts.tags.ptr != NULL) {
        shunt_buf_putc(out, '.');
        shunt_buf_append(out, parts.tags.ptr, parts.tags.len);
    }
}

/* ---- Definitions ---- */

bool shunt_table_definition_add(shunt_table_definition *table, shunt_arena *arena, shunt_table_column column)
{
    shunt_table_column *columns =
        shunt_arena_extend(arena, table->columns, table->count, &table->capacity, sizeof column);
    table->columns = columns != NULL ? columns : table->columns;
    if (columns == NULL || (column.name = shunt_arena_copy(arena, column.name)).ptr == NULL) {
        return false;
    }
    columns[table->count++] = column;
    return true;
}

const shunt_table_column *shunt_table_definition_find(const shunt_table_definition *table, shunt_str name)
{
    for (size_t i = 0; i < table->count; i++) {
        if (shunt_str_equal(table->columns[i].name, name)) {
            return &table->columns[i];
        }
    }
    return NULL;
}

/* ---- Labels ---- */

enum { HAS_VALUE = 0x80 };

void shunt_label_write(shunt_buf *out, const shunt_table_label *label)
{
    shunt_buf_u8(out, (uint8_t)(label->category | (label->value.ptr != NULL ? HAS_VALUE : 0)));
    shunt_buf_be32(out, label->fields_before);
    shunt_buf_sized(out, label->name);
    if (label->value.ptr != NULL) {
        shunt_buf_sized(out, label->value);
    }
}

bool shunt_label_next(shunt_reader *labels, shunt_table_label *label)
{
    if (labels->left == 0) {
        return false;
    }
    unsigned head = shunt_reader_u8(labels);
    label->category =
        (head & ~(unsigned)HAS_VALUE) == SHUNT_CATEGORY_TAG ? SHUNT_CATEGORY_TAG : SHUNT_CATEGORY_ATTRIBUTE;
    label->fields_before = shunt_reader_be32(labels);
    label->name = shunt_reader_sized(labels);
    label->value = (head & HAS_VALUE) != 0 ? shunt_reader_sized(labels) : (shunt_str){0};
    return !labels->failed;
}
