#include <assert.h>
#include <zstd.h>

#include "pipe/wire/requests.h"

enum { ELEMENT = SHUNT_THRIFT_ELEMENT, PLAIN = 0, ZSTD = 8 };

/* In the binary protocol, a packed list of names is the body of a list of strings. */
static void put_names(shunt_thrift_writer *writer, int id, shunt_measurements names)
{
    shunt_thrift_put_list(writer, id, SHUNT_THRIFT_STRING, names.count);
    shunt_buf_put(writer->out, names.packed.ptr, names.packed.len);
}

static void put_values(shunt_thrift_writer *writer, int id, const shunt_entry *entry)
{
    if (entry->form != SHUNT_FORM_LOOSE_ROW) {
        shunt_thrift_put_string(writer, id, entry->values);
        return;
    }
    shunt_thrift_put_list(writer, id, SHUNT_THRIFT_STRING, entry->names.count);
    shunt_reader in = shunt_reader_over(entry->values);
    for (uint32_t i = 0; i < entry->names.count; i++) {
        shunt_thrift_put_string(writer, ELEMENT, shunt_value_read(&in, shunt_reader_u8(&in)).bytes);
    }
}

static void put_times(shunt_thrift_writer *writer, int id, const shunt_entry *entry)
{
    if (entry->form == SHUNT_FORM_TABLET) {
        shunt_thrift_put_string(writer, id, (shunt_str){entry->times, (size_t)entry->rows * 8});
    } else {
        shunt_thrift_put_i64(writer, id, entry->time);
    }
}

static void put_types(shunt_thrift_writer *writer, int id, const shunt_entry *tablet)
{
    shunt_thrift_put_list(writer, id, SHUNT_THRIFT_I32, tablet->names.count);
    for (uint32_t i = 0; i < tablet->names.count; i++) {
        shunt_thrift_put_i32(writer, ELEMENT, tablet->types[i]);
    }
}

/* The calls for one entry and for many have the same fields, as values or as lists of them. */
static void put_field(shunt_thrift_writer *writer, int field, int id, const shunt_entry *entry)
{
    switch (field) {
    case 2:
        shunt_thrift_put_string(writer, id, entry->device);
        break;
    case 3:
        put_names(writer, id, entry->names);
        break;
    case 4:
        put_values(writer, id, entry);
        break;
    case 5:
        put_times(writer, id, entry);
        break;
    case 6:
        put_types(writer, id, entry);
        break;
    default:
        shunt_thrift_put_i32(writer, id, (int32_t)entry->rows);
    }
}

void shunt_request_write(shunt_buf *out, int64_t session, const shunt_entry *entries, size_t count)
{
    static const struct {
        const char *one, *many;
        shunt_thrift_type fields[9];
    } calls[] = {
        [SHUNT_FORM_ROW] = {"insertRecord",
                            "insertRecords",
                            {[2] = SHUNT_THRIFT_STRING, SHUNT_THRIFT_LIST, SHUNT_THRIFT_STRING, SHUNT_THRIFT_I64}},
        [SHUNT_FORM_LOOSE_ROW] = {"insertStringRecord",
                                  "insertStringRecords",
                                  {[2] = SHUNT_THRIFT_STRING, SHUNT_THRIFT_LIST, SHUNT_THRIFT_LIST, SHUNT_THRIFT_I64}},
        [SHUNT_FORM_TABLET] = {"insertTablet",
                               "insertTablets",
                               {[2] = SHUNT_THRIFT_STRING,
                                SHUNT_THRIFT_LIST,
                                SHUNT_THRIFT_STRING,
                                SHUNT_THRIFT_STRING,
                                SHUNT_THRIFT_LIST,
                                SHUNT_THRIFT_I32}},
    };
    shunt_form form = entries[0].form;
    assert(count > 0 && entries[count - 1].form == form && entries[count - 1].aligned == entries[0].aligned);
    shunt_str method = shunt_str_of(count == 1 ? calls[form].one : calls[form].many);
    shunt_thrift_writer writer =
        shunt_thrift_begin(out, &(shunt_thrift_header){.kind = SHUNT_THRIFT_CALL, .method = method});
    shunt_thrift_put_struct(&writer, 1);
    shunt_thrift_put_i64(&writer, 1, session);
    int field = 2;
    for (; calls[form].fields[field] != SHUNT_THRIFT_STOP; field++) {
        if (count > 1) {
            shunt_thrift_put_list(&writer, field, calls[form].fields[field], count);
        }
        for (size_t i = 0; i < count; i++) {
            put_field(&writer, field, count > 1 ? ELEMENT : field, &entries[i]);
        }
    }
    shunt_thrift_put_bool(&writer, field, entries[0].aligned);
    shunt_thrift_end_struct(&writer);
    shunt_thrift_finish(&writer);
}

/* Only if it gets smaller, so that a server which knows no compression finds it too short, and stores nothing. */
static bool compress(shunt_buf *out, shunt_str plain, int level)
{
    char *to = plain.len > 8 ? shunt_buf_reserve(out, plain.len) : NULL;
    size_t len = to != NULL ? ZSTD_compress(to, plain.len - 8, plain.ptr, plain.len, level) : 0;
    if (to == NULL || ZSTD_isError(len)) {
        return false;
    }
    out->len += len;
    shunt_buf_be32(out, (uint32_t)plain.len);
    return true;
}

/* `categories` is NULL for the tree model. The times and values are given apart, as they may be compressed. */
static void write_tablet(shunt_buf *out, int64_t session, const shunt_entry *tablet, const char *categories,
                         shunt_str times, bool is_compressed)
{
    shunt_thrift_writer writer =
        shunt_thrift_begin(out, &(shunt_thrift_header){.kind = SHUNT_THRIFT_CALL, .method = SHUNT_STR("insertTablet")});
    shunt_thrift_put_struct(&writer, 1);
    shunt_thrift_put_i64(&writer, 1, session);
    shunt_thrift_put_string(&writer, 2, tablet->device);
    put_names(&writer, 3, tablet->names);
    shunt_thrift_put_string(&writer, 4, tablet->values);
    shunt_thrift_put_string(&writer, 5, times);
    put_types(&writer, 6, tablet);
    shunt_thrift_put_i32(&writer, 7, (int32_t)tablet->rows);
    shunt_thrift_put_bool(&writer, 8, tablet->aligned);
    if (categories != NULL) {
        shunt_thrift_put_bool(&writer, 9, true);
        shunt_thrift_put_list(&writer, 10, SHUNT_THRIFT_I8, tablet->names.count);
        shunt_buf_put(out, categories, tablet->names.count);
    }
    if (is_compressed) {
        shunt_thrift_put_bool(&writer, 11, true);
        shunt_thrift_put_list(&writer, 12, SHUNT_THRIFT_I8, tablet->names.count + 1);
        for (uint32_t i = 0; i <= tablet->names.count; i++) {
            shunt_thrift_put_small(&writer, ELEMENT, SHUNT_THRIFT_I8, PLAIN);
        }
        shunt_thrift_put_small(&writer, 13, SHUNT_THRIFT_I8, ZSTD);
    }
    shunt_thrift_end_struct(&writer);
    shunt_thrift_finish(&writer);
}

static bool write_compressed(shunt_buf *out, int64_t session, shunt_entry tablet, const char *categories, int level)
{
    shunt_buf times = {0}, values = {0};
    bool gains = compress(&times, (shunt_str){tablet.times, (size_t)tablet.rows * 8}, level) &&
                 compress(&values, tablet.values, level);
    if (gains) {
        tablet.values = shunt_buf_str(&values);
        write_tablet(out, session, &tablet, categories, shunt_buf_str(&times), true);
    }
    shunt_buf_fini(&times);
    shunt_buf_fini(&values);
    return gains;
}

bool shunt_request_write_compressed(shunt_buf *out, int64_t session, const shunt_entry *tablet, int level)
{
    return write_compressed(out, session, *tablet, NULL, level);
}

bool shunt_request_write_table(shunt_buf *out, int64_t session, const shunt_table_rows *tablet, const int *level)
{
    shunt_entry cells = tablet->cells;
    cells.device = tablet->table;
    if (level != NULL && write_compressed(out, session, cells, tablet->categories, *level)) {
        return true;
    }
    write_tablet(out, session, &cells, tablet->categories, (shunt_str){cells.times, (size_t)cells.rows * 8}, false);
    return false;
}
