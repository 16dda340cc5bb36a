/* Either form is first turned into pieces, whose cells lie as a client's would. The database comes last, and only then
 * is it known which model they are of. */
#include "pipe/wire/transfer_rows.h"

#include <inttypes.h>

#include "pipe/model/path.h"
#include "pipe/model/table_rows.h"

/* The kinds of plan node. */
enum { TABLET_NODE = 13, ROW_NODE, ROWS_NODE, TABLE_TABLET_NODE = 2000, TABLE_ROW_NODE, TABLE_ROWS_NODE };

/* A row or a tablet. The device of its cells is a path or a table, and nothing in it is checked yet. */
typedef struct piece {
    shunt_entry cells;
    char *types, *categories;
} piece;

typedef struct reading {
    shunt_decoder *decoder;
    shunt_reader *in;
    piece *pieces;
    size_t count, capacity;
    shunt_code code; /* the first refusal */
    shunt_error *err;
} reading;

static bool going(const reading *r)
{
    return r->code == SHUNT_CODE_OK && !r->in->failed;
}

static void check_memory(reading *r, const void *memory)
{
    if (memory == NULL && r->code == SHUNT_CODE_OK) {
        r->code = shunt_refuse_memory(r->err);
    }
}

static void *allocate(reading *r, size_t count, size_t item_size)
{
    void *memory = shunt_arena_alloc(&r->decoder->insert.arena, count, item_size);
    check_memory(r, memory);
    return memory;
}

/* Moves the scratch buffer's bytes to the arena, unless they equal `before`. */
static shunt_str keep(reading *r, shunt_str before)
{
    shunt_buf *scratch = &r->decoder->scratch;
    shunt_str bytes = shunt_buf_str(scratch);
    if (before.ptr == NULL || !shunt_str_equal(bytes, before)) {
        before = scratch->failed ? (shunt_str){0} : shunt_arena_copy(&r->decoder->insert.arena, bytes);
    }
    check_memory(r, before.ptr);
    scratch->len = 0;
    return before;
}

shunt_str shunt_transfer_string(shunt_reader *in)
{
    uint32_t len = shunt_reader_be32(in);
    return len == UINT32_MAX ? (shunt_str){0} : shunt_reader_take(in, len);
}

/* A count of items that each take so many bytes or more. */
static uint32_t read_count(reading *r, size_t least_bytes)
{
    uint32_t count = shunt_reader_be32(r->in);
    if (count > r->in->left / least_bytes) {
        shunt_reader_fail(r->in);
    }
    return r->in->failed ? 0 : count;
}

static bool read_flag(reading *r)
{
    unsigned flag = shunt_reader_u8(r->in);
    if (flag > 1) {
        shunt_reader_fail(r->in);
    }
    return flag == 1;
}

/* The flag before a part that could be null, and never is. */
static void expect_present(reading *r)
{
    if (!read_flag(r)) {
        shunt_reader_fail(r->in);
    }
}

static shunt_type read_type(reading *r)
{
    shunt_type type = shunt_reader_u8(r->in);
    if (shunt_type_name(type) == NULL && going(r)) {
        r->code = shunt_refuse(r->err, SHUNT_CODE_UNSUPPORTED, "the data type %d is not supported", type);
    }
    return type;
}

/* What follows a measurement's name in its schema. */
static shunt_type read_schema(reading *r)
{
    shunt_type type = read_type(r);
    shunt_reader_take(r->in, 2); /* its encoding and compressor */
    for (uint32_t left = read_count(r, 8) * 2; left > 0; left--) {
        shunt_transfer_string(r->in);
    }
    return type;
}

/* Reads the count of its columns, and makes room for them. It has none if the reading has stopped. */
static void begin_columns(reading *r, piece *p)
{
    uint32_t count = read_count(r, 5);
    if (count > SHUNT_MAX_NAMES && going(r)) {
        r->code = shunt_refuse(r->err, SHUNT_CODE_FAILED, "%" PRIu32 " columns exceed the limit of %d", count,
                               SHUNT_MAX_NAMES);
    }
    p->cells.types = p->types = going(r) ? allocate(r, count + 1, 2) : NULL;
    p->categories = p->types != NULL ? p->types + count : NULL;
    p->cells.names.count = p->types != NULL ? count : 0;
}

static void keep_names(reading *r, piece *p)
{
    p->cells.names.packed = keep(r, r->count > 0 ? r->pieces[r->count - 1].cells.names.packed : (shunt_str){0});
}

static void add_piece(reading *r, const piece *p)
{
    if (going(r) && r->decoder->insert.count + r->count >= SHUNT_MAX_ENTRIES) {
        r->code = shunt_refuse(r->err, SHUNT_CODE_FAILED, "the limit is %d rows or tablets in one request",
                               SHUNT_MAX_ENTRIES);
    }
    if (going(r)) {
        r->pieces = shunt_arena_extend(&r->decoder->insert.arena, r->pieces, r->count, &r->capacity, sizeof *p);
        check_memory(r, r->pieces);
    }
    if (going(r)) {
        r->pieces[r->count++] = *p;
    }
}

/* ---- Tablets, in both forms ---- */

static void read_times(reading *r, piece *p)
{
    p->cells.form = SHUNT_FORM_TABLET;
    p->cells.times = shunt_reader_take(r->in, (size_t)p->cells.rows * 8).ptr;
}

static size_t bitmap_bytes(const piece *p)
{
    return p->cells.rows / 8 + 1;
}

/* A bitmap for each column, or NULL where it has none. TsFile's state their sizes, and a node's do not. */
static char **read_bitmaps(reading *r, const piece *p, bool are_sized)
{
    char **nulls = going(r) ? allocate(r, p->cells.names.count + 1, sizeof *nulls) : NULL;
    bool has_any = nulls != NULL && read_flag(r);
    for (uint32_t i = 0; has_any && i < p->cells.names.count && going(r); i++) {
        if (!read_flag(r)) {
            continue;
        }
        shunt_reader_take(r->in, are_sized ? 4 : 0); /* its count of bits */
        shunt_str bits = are_sized ? shunt_reader_sized(r->in) : shunt_reader_take(r->in, bitmap_bytes(p));
        if (bits.len < (p->cells.rows + 7) / 8) {
            shunt_reader_fail(r->in);
        } else if ((nulls[i] = allocate(r, bitmap_bytes(p), 1)) != NULL) {
            memcpy(nulls[i], bits.ptr, SHUNT_MIN(bits.len, bitmap_bytes(p)));
        }
    }
    return nulls;
}

static void put_null_text(reading *r, const piece *p, char **nulls, uint32_t row)
{
    shunt_buf_be32(&r->decoder->scratch, 0);
    if (*nulls != NULL || (*nulls = allocate(r, bitmap_bytes(p), 1)) != NULL) {
        (*nulls)[row / 8] = (char)((*nulls)[row / 8] | 1 << row % 8);
    }
}

/* In TsFile's form, each byte string has a flag, and may be null. */
static void copy_column(reading *r, const piece *p, shunt_type type, char **nulls, bool has_flags)
{
    shunt_buf *out = &r->decoder->scratch;
    if (has_flags) {
        expect_present(r);
    }
    if (!has_flags || shunt_type_width(type) > 0) {
        const char *start = r->in->at;
        shunt_column_skip(r->in, type, p->cells.rows);
        shunt_buf_put(out, start, (size_t)(r->in->at - start));
        return;
    }
    for (uint32_t row = 0; row < p->cells.rows && going(r); row++) {
        shunt_str text = read_flag(r) ? shunt_transfer_string(r->in) : (shunt_str){0};
        text.ptr != NULL ? shunt_buf_sized(out, text) : put_null_text(r, p, nulls, row);
    }
}

static void read_columns(reading *r, piece *p, bool is_of_tsfile)
{
    shunt_buf *out = &r->decoder->scratch;
    char **nulls = read_bitmaps(r, p, is_of_tsfile);
    if (nulls == NULL) {
        return;
    }
    if (is_of_tsfile) {
        expect_present(r);
    }
    for (uint32_t i = 0; i < p->cells.names.count && going(r); i++) {
        copy_column(r, p, (uint8_t)p->types[i], &nulls[i], is_of_tsfile);
    }
    for (uint32_t i = 0; i < p->cells.names.count && going(r); i++) {
        shunt_buf_u8(out, nulls[i] != NULL);
        shunt_buf_put(out, nulls[i], nulls[i] != NULL ? bitmap_bytes(p) : 0);
    }
    p->cells.values = keep(r, (shunt_str){0});
    p->cells.aligned = read_flag(r);
}

static void read_tsfile_tablet(reading *r)
{
    piece p = {.cells.device = shunt_transfer_string(r->in)};
    p.cells.rows = read_count(r, 8);
    expect_present(r);
    begin_columns(r, &p);
    for (uint32_t i = 0; i < p.cells.names.count && going(r); i++) {
        expect_present(r);
        shunt_buf_sized(&r->decoder->scratch, shunt_transfer_string(r->in));
        p.types[i] = (char)read_schema(r);
        p.categories[i] = (char)shunt_reader_u8(r->in);
    }
    keep_names(r, &p);
    expect_present(r);
    read_times(r, &p);
    read_columns(r, &p, true);
    add_piece(r, &p);
}

/* ---- Plan nodes ---- */

static void read_node_names(reading *r, piece *p)
{
    p->cells.device = shunt_transfer_string(r->in);
    begin_columns(r, p);
    bool has_schemas = read_flag(r);
    for (uint32_t i = 0; i < p->cells.names.count && going(r); i++) {
        shunt_buf_sized(&r->decoder->scratch, shunt_transfer_string(r->in));
        if (has_schemas) {
            read_schema(r);
        }
    }
    keep_names(r, p);
}

/* Nodes number them in another way than tablets do. */
static void read_node_categories(reading *r, piece *p)
{
    static const char categories[] = {SHUNT_CATEGORY_TAG, SHUNT_CATEGORY_ATTRIBUTE, SHUNT_CATEGORY_TIME,
                                      SHUNT_CATEGORY_FIELD};
    for (uint32_t i = 0; i < p->cells.names.count && going(r); i++) {
        size_t code = shunt_reader_u8(r->in);
        p->categories[i] = code < sizeof categories ? categories[code] : SHUNT_CATEGORIES;
    }
}

static void read_tablet_node(reading *r, bool is_of_table)
{
    piece p = {0};
    read_node_names(r, &p);
    for (uint32_t i = 0; i < p.cells.names.count && going(r); i++) {
        p.types[i] = (char)read_type(r);
    }
    p.cells.rows = read_count(r, 8);
    read_times(r, &p);
    read_columns(r, &p, false);
    if (is_of_table) {
        read_node_categories(r, &p);
    }
    add_piece(r, &p);
}

/* A node's values lie as a row's do, but that a null may be followed by its type. */
static void copy_value(reading *r)
{
    enum { TYPED_NULL = 0xfd };
    shunt_type type = r->in->left > 0 ? (uint8_t)*r->in->at : SHUNT_TYPE_NULL;
    if ((unsigned)type >= TYPED_NULL) {
        shunt_reader_take(r->in, 1 + ((unsigned)type == TYPED_NULL));
        type = (unsigned)type == TYPED_NULL ? SHUNT_TYPE_NULL : type;
    } else {
        read_type(r);
    }
    bool is_text = type != SHUNT_TYPE_NULL && shunt_type_width(type) == 0;
    shunt_value value = is_text ? (shunt_value){type, shunt_transfer_string(r->in)} : shunt_value_read(r->in, type);
    shunt_value_write(&r->decoder->scratch, value.bytes.ptr != NULL ? value : (shunt_value){.type = SHUNT_TYPE_NULL});
}

static void read_row_node(reading *r, bool is_of_table)
{
    piece p = {.cells.time = (int64_t)shunt_reader_be64(r->in)};
    read_node_names(r, &p);
    for (uint32_t i = 0; i < p.cells.names.count && going(r); i++) {
        copy_value(r);
    }
    p.cells.values = keep(r, (shunt_str){0});
    read_flag(r); /* whether the values are untyped, which each says itself */
    p.cells.aligned = read_flag(r);
    if (is_of_table) {
        read_node_categories(r, &p);
    }
    add_piece(r, &p);
}

/* Returns whether it is of the table model. */
static bool read_node(reading *r)
{
    unsigned kind = shunt_reader_u8(r->in);
    kind = kind << 8 | shunt_reader_u8(r->in);
    bool is_of_table = kind >= TABLE_TABLET_NODE;
    if (kind == TABLET_NODE || kind == TABLE_TABLET_NODE) {
        read_tablet_node(r, is_of_table);
    } else if (kind == ROW_NODE || kind == TABLE_ROW_NODE) {
        read_row_node(r, is_of_table);
    } else if (kind == ROWS_NODE || kind == TABLE_ROWS_NODE) {
        uint32_t count = read_count(r, 4);
        for (uint32_t i = 0; i < count && going(r); i++) {
            read_row_node(r, is_of_table);
        }
        shunt_reader_take(r->in, going(r) ? (size_t)count * 4 : 0); /* their places in the client's request */
    } else if (going(r)) {
        r->code = shunt_refuse(r->err, SHUNT_CODE_UNSUPPORTED, "a pipe's plan node of kind %u is not supported", kind);
    }
    if (going(r)) {
        shunt_transfer_string(r->in); /* its id */
        shunt_reader_take(r->in, 4);  /* its count of children, which is 0 */
    }
    return is_of_table;
}

/* ---- From pieces to entries ---- */

static shunt_code add_to_tree(shunt_decoder *decoder, shunt_entry entry, shunt_error *err)
{
    shunt_insert *insert = &decoder->insert;
    shunt_code code = shunt_path_device(&entry.device, &insert->arena, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    const shunt_measurements *last = insert->count > 0 ? &insert->entries[insert->count - 1].names : NULL;
    if (((last == NULL || !shunt_names_same(*last, entry.names)) &&
         (code = shunt_names_check(&entry.names, &insert->arena, err)) != SHUNT_CODE_OK) ||
        (code = shunt_entry_check(&entry, decoder->precision, err)) != SHUNT_CODE_OK) {
        shunt_error_wrap(err, "%.*s", SHUNT_STR_ARG(entry.device));
        return code;
    }
    return shunt_insert_add(insert, &entry) ? SHUNT_CODE_OK : shunt_refuse_memory(err);
}

/* IoTDB takes a row without fields only in a statement, and it holds no point. */
static shunt_code add_to_table(shunt_decoder *decoder, shunt_str database, const piece *p, shunt_error *err)
{
    if (memchr(p->categories, SHUNT_CATEGORY_FIELD, p->cells.names.count) == NULL) {
        return SHUNT_CODE_OK;
    }
    shunt_table_rows rows = {database, p->cells.device, p->cells, p->categories};
    shunt_code code = shunt_table_rows_split(&rows, decoder->precision, &decoder->insert, err);
    if (code != SHUNT_CODE_OK) {
        shunt_error_wrap(err, "table %.*s", SHUNT_STR_ARG(rows.table));
    }
    return code;
}

static shunt_code add_pieces(reading *r, shunt_str database, bool is_of_table)
{
    for (size_t i = 0; i < r->count && going(r); i++) {
        r->code = is_of_table ? add_to_table(r->decoder, database, &r->pieces[i], r->err)
                              : add_to_tree(r->decoder, r->pieces[i].cells, r->err);
    }
    return r->code;
}

shunt_code shunt_transfer_read_tablet(shunt_decoder *decoder, shunt_reader *in, shunt_error *err)
{
    reading r = {decoder, in, .code = SHUNT_CODE_OK, .err = err};
    read_tsfile_tablet(&r);
    shunt_str database = going(&r) ? shunt_transfer_string(in) : (shunt_str){0}, rest = database;
    return add_pieces(&r, database, database.len > 0 && !shunt_str_strip_prefix(&rest, "root."));
}

shunt_code shunt_transfer_read_node(shunt_decoder *decoder, shunt_reader *in, shunt_error *err)
{
    reading r = {decoder, in, .code = SHUNT_CODE_OK, .err = err};
    bool is_of_table = read_node(&r);
    return add_pieces(&r, going(&r) ? shunt_transfer_string(in) : (shunt_str){0}, is_of_table);
}
