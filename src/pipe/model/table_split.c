/* From a client's rows to entries. Most tablets are of one device, have their fields last, and no nulls. Their entry
 * points into the request, and costs one comparison of bytes for each tag more than a tablet of the tree model. */
#include <inttypes.h>

#include "pipe/limits.h"
#include "pipe/model/table_rows.h"

typedef struct column {
    shunt_str name; /* a node */
    shunt_category category;
    shunt_type type;
    shunt_reader cells; /* those that no run has taken yet */
    shunt_str nulls;
    shunt_str run; /* the cells of the run at hand */
} column;

typedef struct splitter {
    shunt_entry all;
    shunt_insert *insert;
    column *columns;
    column **tags; /* in the order of a path */
    size_t tag_count, label_count;
    shunt_str table;
    shunt_entry made; /* the last entry */
    size_t made_bytes;
    shunt_buf scratch;
    shunt_error *err;
} splitter;

/* Moves the scratch buffer's bytes to the arena, unless they equal `before`. Absent if memory ran out. */
static shunt_str keep(splitter *s, shunt_str before)
{
    shunt_str bytes = shunt_buf_str(&s->scratch);
    s->scratch.len = 0;
    if (s->scratch.failed) {
        return (shunt_str){0};
    }
    if (before.ptr != NULL && shunt_str_equal(bytes, before)) {
        return before;
    }
    s->made_bytes += bytes.len;
    return shunt_arena_copy(&s->insert->arena, bytes);
}

/* ---- The columns ---- */

static shunt_code read_table(splitter *s, const shunt_table_rows *rows)
{
    if (rows->database.len == 0) {
        return shunt_refuse(s->err, SHUNT_CODE_SEMANTIC, "database is not specified");
    }
    shunt_buf_puts(&s->scratch, SHUNT_TABLE_ROOT);
    shunt_code code = shunt_database_write(&s->scratch, rows->database, s->err);
    shunt_buf_putc(&s->scratch, '.');
    if (code != SHUNT_CODE_OK ||
        (code = shunt_table_name_write(&s->scratch, "table", rows->table, s->err)) != SHUNT_CODE_OK) {
        return code;
    }
    s->table = keep(s, (shunt_str){0});
    return s->table.ptr != NULL ? SHUNT_CODE_OK : shunt_refuse_memory(s->err);
}

static shunt_code read_names(splitter *s)
{
    shunt_measurements nodes = {.count = s->all.names.count};
    shunt_reader in = shunt_reader_over(s->all.names.packed);
    for (uint32_t i = 0; i < nodes.count && !s->scratch.failed; i++) {
        size_t start = s->scratch.len;
        shunt_buf_be32(&s->scratch, 0);
        shunt_code code = shunt_table_name_write(&s->scratch, "column", shunt_reader_sized(&in), s->err);
        if (code != SHUNT_CODE_OK) {
            return code;
        }
        if (!s->scratch.failed) {
            shunt_store_be32(s->scratch.data + start, (uint32_t)(s->scratch.len - start - 4));
        }
    }
    if ((nodes.packed = keep(s, (shunt_str){0})).ptr == NULL) {
        return shunt_refuse_memory(s->err);
    }
    in = shunt_reader_over(nodes.packed);
    for (uint32_t i = 0; i < nodes.count; i++) {
        s->columns[i].name = shunt_reader_sized(&in);
    }
    return shunt_names_check_distinct(nodes, &s->insert->arena, s->err);
}

static void find_cells(splitter *s)
{
    bool is_tablet = s->all.form == SHUNT_FORM_TABLET;
    shunt_reader in = shunt_reader_over(s->all.values);
    for (uint32_t i = 0; i < s->all.names.count; i++) {
        column *one = &s->columns[i];
        one->type = is_tablet ? (uint8_t)s->all.types[i] : shunt_reader_u8(&in);
        const char *start = in.at;
        shunt_column_skip(&in, one->type, one->type == SHUNT_TYPE_NULL ? 0 : s->all.rows);
        one->cells = shunt_reader_over(shunt_reader_since(&in, start));
    }
    for (uint32_t i = 0; i < s->all.names.count && in.left > 0; i++) {
        s->columns[i].nulls = shunt_bitmap_read(&in, s->all.rows);
    }
}

static shunt_code check_column(const column *one, shunt_error *err)
{
    if (one->category > SHUNT_CATEGORY_ATTRIBUTE || shunt_str_is(one->name, "time")) {
        return shunt_refuse(
            err, SHUNT_CODE_CATEGORY,
            "Wrong category at column %.*s: it must be a TAG, a FIELD or an ATTRIBUTE, and not the time",
            SHUNT_STR_ARG(one->name));
    }
    bool is_text = one->type == SHUNT_TYPE_STRING || one->type == SHUNT_TYPE_TEXT || one->type == SHUNT_TYPE_NULL;
    if (one->type == SHUNT_TYPE_UNTYPED || (one->category != SHUNT_CATEGORY_FIELD && !is_text)) {
        return shunt_refuse(err, SHUNT_CODE_METADATA, "the %s column %.*s must be of %s",
                            shunt_category_name(one->category), SHUNT_STR_ARG(one->name),
                            one->category != SHUNT_CATEGORY_FIELD ? "the type STRING" : "some type");
    }
    return SHUNT_CODE_OK;
}

static shunt_code read_categories(splitter *s, const char *categories)
{
    for (uint32_t i = 0; i < s->all.names.count; i++) {
        column *one = &s->columns[i];
        one->category = (uint8_t)categories[i];
        shunt_code code = check_column(one, s->err);
        if (code != SHUNT_CODE_OK) {
            return code;
        }
        if (one->category != SHUNT_CATEGORY_FIELD && ++s->label_count > SHUNT_MAX_LABELS) {
            return shunt_refuse(s->err, SHUNT_CODE_FAILED, "the limit is %d tags and attributes", SHUNT_MAX_LABELS);
        }
        if (one->category == SHUNT_CATEGORY_TAG) {
            size_t at = s->tag_count++;
            for (; at > 0 && shunt_tags_compare(s->tags[at - 1]->name, one->name) > 0; at--) {
                s->tags[at] = s->tags[at - 1];
            }
            s->tags[at] = one;
        }
    }
    if (s->label_count == s->all.names.count) {
        return shunt_refuse(s->err, SHUNT_CODE_METADATA, "No Field column present, please check the request");
    }
    return SHUNT_CODE_OK;
}

/* Gives `made` what all the entries share. False if memory ran out. */
static bool list_fields(splitter *s)
{
    const shunt_insert *insert = s->insert;
    const shunt_entry *last = insert->count > 0 ? &insert->entries[insert->count - 1] : &(shunt_entry){0};
    s->made = (shunt_entry){.device = last->device, .labels = last->labels};
    for (const column *one = s->columns; one < s->columns + s->all.names.count; one++) {
        if (one->category == SHUNT_CATEGORY_FIELD) {
            shunt_buf_sized(&s->scratch, one->name);
            s->made.names.count++;
        }
    }
    s->made.names.packed = keep(s, last->names.packed);
    for (const column *one = s->columns; one < s->columns + s->all.names.count; one++) {
        shunt_buf_put(&s->scratch, &(char){(char)one->type}, one->category == SHUNT_CATEGORY_FIELD);
    }
    s->made.types = keep(s, (shunt_str){0}).ptr;
    return s->made.names.packed.ptr != NULL && s->made.types != NULL;
}

/* ---- Runs ---- */

static bool is_null(const column *one, uint32_t row)
{
    return one->type == SHUNT_TYPE_NULL ||
           (one->nulls.len > 0 && ((uint8_t)one->nulls.ptr[row / 8] >> row % 8 & 1) != 0);
}

/* The first row after `first`, and at most `end`, in which a tag or attribute has another value. */
static uint32_t find_change(const column *one, uint32_t first, uint32_t end)
{
    shunt_reader in = one->cells;
    shunt_str value = shunt_reader_sized(&in);
    size_t others = (4 + value.len) * (end - first - 1);
    if (one->nulls.len == 0 && others <= in.left && memcmp(one->cells.at, in.at, others) == 0) {
        return end; /* each cell equals the one before */
    }
    for (uint32_t row = first + 1; row < end; row++) {
        shunt_str other = shunt_reader_sized(&in);
        if (is_null(one, row) != is_null(one, first) || (!is_null(one, row) && !shunt_str_equal(other, value))) {
            return row;
        }
    }
    return end;
}

/* Looks twice as far each time, so that a short run does not pay for a long stretch of one tag or of rising times. */
static uint32_t find_end(const splitter *s, uint32_t first)
{
    for (uint64_t reach = first == 0 ? s->all.rows : 2;; reach *= 2) {
        uint32_t limit = (uint32_t)SHUNT_MIN(first + reach, s->all.rows), end = first + 1;
        while (end < limit && shunt_entry_time(&s->all, end) > shunt_entry_time(&s->all, end - 1)) {
            end++;
        }
        for (const column *one = s->columns; one < s->columns + s->all.names.count && end > first + 1; one++) {
            end = one->category != SHUNT_CATEGORY_FIELD ? find_change(one, first, end) : end;
        }
        if (end < limit || end == s->all.rows) {
            return end;
        }
    }
}

static shunt_str text_of(const column *one, uint32_t row)
{
    return is_null(one, row) ? (shunt_str){0} : shunt_reader_sized(&(shunt_reader){one->run.ptr, one->run.len, false});
}

static shunt_str make_device(splitter *s, uint32_t row)
{
    shunt_buf_put(&s->scratch, s->table.ptr, s->table.len);
    for (size_t i = 0; i < s->tag_count; i++) {
        if (!is_null(s->tags[i], row)) {
            shunt_buf_u8(&s->scratch, '.');
            shunt_buf_put(&s->scratch, s->tags[i]->name.ptr, s->tags[i]->name.len);
            shunt_buf_u8(&s->scratch, '=');
            shunt_node_write(&s->scratch, text_of(s->tags[i], row));
        }
    }
    return keep(s, s->made.device);
}

static shunt_str make_labels(splitter *s, uint32_t row)
{
    uint32_t fields = 0;
    for (const column *one = s->columns; one < s->columns + s->all.names.count; one++) {
        if (one->category == SHUNT_CATEGORY_FIELD) {
            fields++;
        } else {
            shunt_str value = one->category == SHUNT_CATEGORY_ATTRIBUTE ? text_of(one, row) : (shunt_str){0};
            shunt_label_write(&s->scratch, &(shunt_table_label){one->category, fields, one->name, value});
        }
    }
    return keep(s, s->made.labels);
}

static uint32_t count_nulls(const column *one, uint32_t first, uint32_t end)
{
    uint32_t nulls = one->type == SHUNT_TYPE_NULL;
    for (uint32_t row = first; row < end && one->nulls.len > 0; row++) {
        nulls += is_null(one, row);
    }
    return nulls;
}

static void put_bitmap(shunt_buf *out, const column *one, uint32_t first, uint32_t end)
{
    shunt_buf_u8(out, one->nulls.len > 0);
    for (uint32_t start = first; one->nulls.len > 0 && start <= end; start += 8) {
        unsigned bits = 0;
        for (uint32_t row = start; row < SHUNT_MIN(start + 8, end); row++) {
            bits |= (unsigned)is_null(one, row) << (row - start);
        }
        shunt_buf_u8(out, (uint8_t)bits);
    }
}

/* Sets the values and the points of `made`. */
static void make_values(splitter *s, uint32_t first, uint32_t end)
{
    const column *columns_end = s->columns + s->all.names.count;
    bool adjoin = true;
    shunt_str whole = {0};
    uint32_t nulls = 0;
    for (const column *one = s->columns; one < columns_end; one++) {
        if (one->category == SHUNT_CATEGORY_FIELD) {
            nulls += count_nulls(one, first, end);
            whole.ptr = whole.ptr != NULL ? whole.ptr : one->run.ptr;
            adjoin = adjoin && one->run.ptr == whole.ptr + whole.len;
            whole.len += one->run.len;
        }
    }
    /* IoTDB keeps a row that has only nulls, and takes its attributes. */
    s->made.points = SHUNT_MAX(s->made.rows * s->made.names.count - nulls, s->all.form == SHUNT_FORM_TABLET);
    /* One row costs less as a row, but only a tablet has the types of nulls. */
    bool is_tablet = s->all.form == SHUNT_FORM_TABLET && (s->made.rows > 1 || nulls > 0);
    s->made.form = is_tablet ? SHUNT_FORM_TABLET : nulls > 0 ? SHUNT_FORM_LOOSE_ROW : SHUNT_FORM_ROW;
    if (is_tablet && adjoin && nulls == 0) {
        s->made.values = whole;
        return;
    }
    for (const column *one = s->columns; one < columns_end; one++) {
        if (one->category == SHUNT_CATEGORY_FIELD) {
            shunt_buf_put(&s->scratch, &(char){(char)one->type}, !is_tablet);
            shunt_buf_put(&s->scratch, one->run.ptr, one->run.len);
        }
    }
    for (const column *one = s->columns; one < columns_end && is_tablet && nulls > 0; one++) {
        if (one->category == SHUNT_CATEGORY_FIELD) {
            put_bitmap(&s->scratch, one, first, end);
        }
    }
    s->made.values = keep(s, (shunt_str){0});
}

static shunt_code add_run(splitter *s, uint32_t first, uint32_t end)
{
    for (column *one = s->columns; one < s->columns + s->all.names.count; one++) {
        const char *start = one->cells.at;
        if (end == s->all.rows) {
            shunt_reader_take(&one->cells, one->cells.left);
        } else {
            shunt_column_skip(&one->cells, one->type, end - first);
        }
        one->run = shunt_reader_since(&one->cells, start);
    }
    shunt_entry *made = &s->made;
    made->rows = end - first;
    made->time = shunt_entry_time(&s->all, first);
    made->times = s->all.form == SHUNT_FORM_TABLET ? s->all.times + (size_t)first * 8 : NULL;
    made->device = make_device(s, first);
    made->labels = make_labels(s, first);
    make_values(s, first, end);
    if (made->device.len > SHUNT_MAX_TAGS_BYTES) {
        return shunt_refuse(s->err, SHUNT_CODE_SEMANTIC, "the tags of row %" PRIu32 " take more than %d bytes",
                            first + 1, SHUNT_MAX_TAGS_BYTES);
    }
    if (s->insert->count >= SHUNT_MAX_ENTRIES || s->made_bytes > SHUNT_MAX_PLAIN_BYTES) {
        return shunt_refuse(
            s->err, SHUNT_CODE_FAILED,
            "the rows change their device too often: the limit is %d times, or %d bytes with their tags",
            SHUNT_MAX_ENTRIES, SHUNT_MAX_PLAIN_BYTES);
    }
    bool fits = made->device.ptr != NULL && made->labels.ptr != NULL && made->values.ptr != NULL;
    return fits && shunt_insert_add(s->insert, made) ? SHUNT_CODE_OK : shunt_refuse_memory(s->err);
}

static shunt_code split(splitter *s, const shunt_table_rows *rows, shunt_precision precision)
{
    if (s->all.names.count > SHUNT_MAX_NAMES) {
        return shunt_refuse(s->err, SHUNT_CODE_FAILED, "the limit is %d columns", SHUNT_MAX_NAMES);
    }
    s->columns = shunt_arena_alloc(&s->insert->arena, s->all.names.count, sizeof *s->columns);
    if (s->columns == NULL) {
        return shunt_refuse_memory(s->err);
    }
    shunt_code code;
    if ((code = read_table(s, rows)) != SHUNT_CODE_OK || (code = read_names(s)) != SHUNT_CODE_OK ||
        (code = shunt_entry_check(&s->all, precision, s->err)) != SHUNT_CODE_OK) {
        return code;
    }
    find_cells(s);
    if ((code = read_categories(s, rows->categories)) != SHUNT_CODE_OK) {
        return code;
    }
    if (!list_fields(s)) {
        return shunt_refuse_memory(s->err);
    }
    for (uint32_t first = 0, end; first < s->all.rows && code == SHUNT_CODE_OK; first = end) {
        end = find_end(s, first);
        code = add_run(s, first, end);
    }
    return code;
}

shunt_code shunt_table_rows_split(const shunt_table_rows *rows, shunt_precision precision, shunt_insert *insert,
                                  shunt_error *err)
{
    column *tags[SHUNT_MAX_LABELS];
    splitter s = {.all = rows->cells, .insert = insert, .tags = tags, .err = err};
    size_t count = insert->count;
    uint64_t points = insert->points;
    shunt_code code = split(&s, rows, precision);
    if (code != SHUNT_CODE_OK) {
        insert->count = count;
        insert->points = points;
    }
    shunt_buf_fini(&s.scratch);
    return code;
}
