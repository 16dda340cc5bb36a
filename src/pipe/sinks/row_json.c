#include "pipe/sinks/row_json.h"

#include <math.h>
#include <openssl/evp.h>

#include "common/base/calendar.h"
#include "common/base/number.h"
#include "common/json/writer.h"
#include "pipe/model/table.h"

static void print_base64(shunt_buf *out, shunt_str bytes)
{
    shunt_buf_u8(out, '"');
    char *to = shunt_buf_reserve(out, (bytes.len + 2) / 3 * 4);
    if (to != NULL) {
        out->len += (size_t)EVP_EncodeBlock((unsigned char *)to, (const unsigned char *)bytes.ptr, (int)bytes.len);
    }
    shunt_buf_u8(out, '"');
}

static void print_date(shunt_buf *out, int32_t date)
{
    int year = date / 10000, month = date / 100 % 100, day = date % 100;
    if (year >= 1000 && year <= 9999 && month >= 1 && month <= 12 && day >= 1 &&
        day <= shunt_days_in_month(year, month)) {
        shunt_buf_printf(out, "\"%d-%02d-%02d\"", year, month, day);
    } else {
        shunt_print_integer(out, date);
    }
}

static void print_real(shunt_buf *out, shunt_value value)
{
    double number = value.type == SHUNT_TYPE_FLOAT ? shunt_value_float(value) : shunt_value_double(value);
    if (isfinite(number)) {
        shunt_print_real(out, number, value.type == SHUNT_TYPE_FLOAT);
        return;
    }
    shunt_buf_u8(out, '"');
    shunt_print_real(out, number, false);
    shunt_buf_u8(out, '"');
}

static void print_value(shunt_buf *out, shunt_value value)
{
    switch (value.type) {
    case SHUNT_TYPE_BOOLEAN:
        shunt_buf_puts(out, value.bytes.ptr[0] == 1 ? "true" : "false");
        break;
    case SHUNT_TYPE_INT32:
        shunt_print_integer(out, (int32_t)shunt_load_be32(value.bytes.ptr));
        break;
    case SHUNT_TYPE_INT64:
    case SHUNT_TYPE_TIMESTAMP:
        shunt_print_integer(out, (int64_t)shunt_load_be64(value.bytes.ptr));
        break;
    case SHUNT_TYPE_FLOAT:
    case SHUNT_TYPE_DOUBLE:
        print_real(out, value);
        break;
    case SHUNT_TYPE_DATE:
        print_date(out, (int32_t)shunt_load_be32(value.bytes.ptr));
        break;
    case SHUNT_TYPE_BLOB:
        print_base64(out, value.bytes);
        break;
    default:
        shunt_buf_json_string(out, value.bytes);
    }
}

static void print_node(shunt_buf *out, shunt_str node)
{
    if (node.len == 0 || node.ptr[0] != '`') {
        shunt_buf_json_string(out, node);
        return;
    }
    shunt_buf text = {0};
    shunt_node_read(&text, node, '\0');
    shunt_buf_json_string(out, shunt_buf_str(&text));
    out->failed |= text.failed;
    shunt_buf_fini(&text);
}

static void print_key(shunt_buf *out, shunt_str node)
{
    shunt_json_key(out, NULL);
    print_node(out, node);
    shunt_buf_putc(out, ':');
}

void shunt_tag_to_json(shunt_buf *out, shunt_str name, shunt_str value)
{
    print_key(out, name);
    if (value.len == 0 || shunt_str_is(value, "?")) {
        shunt_buf_puts(out, value.len == 0 ? "null" : "true");
    } else {
        print_node(out, value);
    }
}

void shunt_table_to_json(shunt_buf *out, shunt_str path)
{
    shunt_table_parts parts = shunt_table_parts_of(path);
    shunt_tag_to_json(out, SHUNT_STR("database"), parts.database);
    if (parts.table.ptr != NULL) {
        shunt_tag_to_json(out, SHUNT_STR("table"), parts.table);
    }
}

static void print_labels(shunt_buf *out, const shunt_entry *entry)
{
    shunt_buf_puts(out, ",\"tags\":{");
    for (shunt_str tags = shunt_table_parts_of(entry->device).tags, name, value;
         shunt_tags_next(&tags, &name, &value);) {
        shunt_tag_to_json(out, name, value);
    }
    shunt_buf_puts(out, "},\"attributes\":{");
    shunt_table_label label;
    for (shunt_reader in = shunt_reader_over(entry->labels); shunt_label_next(&in, &label);) {
        if (label.value.ptr != NULL) {
            print_key(out, label.name);
            shunt_buf_json_string(out, label.value);
        }
    }
    shunt_buf_putc(out, '}');
}

static void make_head(shunt_row_printer *printer, const shunt_entry *entry)
{
    shunt_buf *head = &printer->head;
    shunt_buf_clear(head);
    shunt_buf_puts(head, printer->is_of_table ? "{" : "{\"device\":");
    (printer->is_of_table ? shunt_table_to_json : shunt_buf_json_string)(head, entry->device);
    shunt_buf_puts(head, ",\"time\":");
    printer->time_at = head->len;
    if (printer->is_of_table) {
        print_labels(head, entry);
    }
    shunt_buf_puts(head, ",\"values\":");
}

bool shunt_row_printer_open(shunt_row_printer *printer, const shunt_entry *entry)
{
    if (!shunt_rows_open(&printer->rows, entry)) {
        return false;
    }
    bool is_of_table = shunt_is_table_path(entry->device);
    if (printer->keys.failed || is_of_table != printer->is_of_table ||
        !shunt_str_equal(entry->names.packed, shunt_buf_str(&printer->names))) {
        printer->is_of_table = is_of_table;
        shunt_buf_clear(&printer->keys);
        shunt_buf_clear(&printer->names);
        shunt_buf_append(&printer->names, entry->names.packed.ptr, entry->names.packed.len);
        for (size_t i = 0; i < printer->rows.count; i++) {
            shunt_buf_clear(&printer->scratch);
            (is_of_table ? print_node : shunt_buf_json_string)(&printer->scratch, printer->rows.cells[i].name);
            shunt_buf_putc(&printer->scratch, ':');
            shunt_buf_sized(&printer->keys, shunt_buf_str(&printer->scratch));
            printer->keys.failed |= printer->scratch.failed;
        }
    }
    make_head(printer, entry);
    return !printer->keys.failed && !printer->head.failed;
}

bool shunt_row_print(shunt_row_printer *printer, shunt_buf *out)
{
    const shunt_rows *rows = &printer->rows;
    size_t start = out->len, printed = 0;
    shunt_buf_put(out, printer->head.data, printer->time_at);
    shunt_print_integer(out, rows->time);
    shunt_buf_put(out, printer->head.data + printer->time_at, printer->head.len - printer->time_at);
    printer->values_at = out->len;
    shunt_reader keys = shunt_reader_over(shunt_buf_str(&printer->keys));
    for (size_t i = 0; i < rows->count; i++) {
        shunt_str key = shunt_reader_sized(&keys);
        shunt_value value = rows->cells[i].value;
        if (value.type == SHUNT_TYPE_UNTYPED && !printer->keeps_untyped) {
            value = shunt_value_infer(value.bytes, &printer->scratch);
            out->failed |= printer->scratch.failed;
        }
        if (value.type != SHUNT_TYPE_NULL) {
            shunt_buf_u8(out, printed++ == 0 ? '{' : ',');
            shunt_buf_put(out, key.ptr, key.len);
            print_value(out, value);
        }
    }
    shunt_buf_u8(out, '}');
    out->len = printed > 0 ? out->len : start;
    return printed > 0;
}

void shunt_row_printer_fini(shunt_row_printer *printer)
{
    shunt_rows_fini(&printer->rows);
    shunt_buf_fini(&printer->keys);
    shunt_buf_fini(&printer->names);
    shunt_buf_fini(&printer->head);
    shunt_buf_fini(&printer->scratch);
}
