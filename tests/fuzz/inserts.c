#include "fuzz/inserts.h"

#include "pipe/core/statement.h"
#include "pipe/sinks/row_json.h"
#include "pipe/wire/requests.h"

uint64_t fuzz_print(const shunt_entry *entries, size_t count, shunt_buf *out)
{
    shunt_row_printer printer = {0};
    uint64_t points = 0;
    for (size_t i = 0; i < count; i++) {
        FUZZ_CHECK(shunt_row_printer_open(&printer, &entries[i]));
        uint64_t before = points;
        while (shunt_rows_next(&printer.rows)) {
            for (size_t cell = 0; cell < printer.rows.count; cell++) {
                points += printer.rows.cells[cell].value.type != SHUNT_TYPE_NULL;
            }
            shunt_row_print(&printer, out);
        }
        points += points == before && shunt_is_table_path(entries[i].device);
    }
    shunt_row_printer_fini(&printer);
    return points;
}

static void check_same_rows(const shunt_entry *entries, size_t count, const shunt_insert *copy)
{
    shunt_buf expected = {0}, found = {0};
    FUZZ_CHECK(fuzz_print(entries, count, &expected) == copy->points);
    FUZZ_CHECK(fuzz_print(copy->entries, copy->count, &found) == copy->points);
    FUZZ_CHECK(shunt_str_equal(shunt_buf_str(&expected), shunt_buf_str(&found)));
    shunt_buf_fini(&expected);
    shunt_buf_fini(&found);
}

static void check_request(const shunt_entry *entry)
{
    shunt_buf frame = {0};
    shunt_request_write(&frame, 1, entry, 1);
    shunt_thrift thrift;
    shunt_thrift_header header;
    shunt_decoder decoder = {.precision = SHUNT_PRECISION_NS};
    shunt_insert_call call = entry->form == SHUNT_FORM_TABLET ? SHUNT_INSERT_TABLET : SHUNT_INSERT_RECORD;
    FUZZ_CHECK(shunt_thrift_open(&thrift, (shunt_str){frame.data + 4, frame.len - 4}, &header));
    FUZZ_CHECK(shunt_decoder_read(&decoder, call, &thrift, NULL) == SHUNT_CODE_OK);
    check_same_rows(entry, 1, &decoder.insert);
    shunt_decoder_fini(&decoder);
    shunt_buf_fini(&frame);
}

/* One device's rows that have come back from tablets, as JSON. */
typedef struct device_lines {
    shunt_str device;
    shunt_buf text;
} device_lines;

static bool take_tablet(void *lines, shunt_str table_path, const shunt_table_rows *tablet)
{
    (void)table_path;
    shunt_buf frame = {0};
    shunt_request_write_table(&frame, 1, tablet, NULL);
    shunt_thrift thrift;
    shunt_thrift_header header;
    shunt_decoder decoder = {.precision = SHUNT_PRECISION_NS, .database = tablet->database};
    FUZZ_CHECK(shunt_thrift_open(&thrift, (shunt_str){frame.data + 4, frame.len - 4}, &header));
    /* A processor can make a name that is too long, or is there twice. */
    shunt_code code = shunt_decoder_read(&decoder, SHUNT_INSERT_TABLET, &thrift, &(shunt_error){0});
    FUZZ_CHECK(code == SHUNT_CODE_OK || code == SHUNT_CODE_SEMANTIC || code == SHUNT_CODE_ILLEGAL_PATH);
    for (size_t i = 0; i < decoder.insert.count; i++) {
        const shunt_entry *entry = &decoder.insert.entries[i];
        fuzz_print(entry, shunt_str_equal(entry->device, ((device_lines *)lines)->device),
                   &((device_lines *)lines)->text);
    }
    shunt_decoder_fini(&decoder);
    shunt_buf_fini(&frame);
    return code == SHUNT_CODE_OK;
}

/* Joined into tablets and split again, the rows of the last device are the same, and in the same order. */
static void check_tablets(const shunt_insert *insert)
{
    device_lines found = {.device = insert->entries[insert->count - 1].device};
    shunt_buf expected = {0};
    for (size_t i = 0; i < insert->count; i++) {
        fuzz_print(&insert->entries[i], shunt_str_equal(insert->entries[i].device, found.device), &expected);
    }
    if (shunt_table_rows_join(insert->entries, insert->count, take_tablet, &found)) {
        FUZZ_CHECK(shunt_str_equal(shunt_buf_str(&expected), shunt_buf_str(&found.text)));
    }
    shunt_buf_fini(&expected);
    shunt_buf_fini(&found.text);
}

static void check_halves(const shunt_entry *entry)
{
    shunt_arena arena = {0};
    shunt_part first = shunt_part_whole(entry), second = first;
    first.end_row = second.first_row = entry->rows / 2;
    shunt_entry halves[2];
    shunt_insert both = {.entries = halves, .count = 2, .points = entry->points};
    FUZZ_CHECK(shunt_entry_select(entry, &first, &arena, &halves[0]));
    FUZZ_CHECK(shunt_entry_select(entry, &second, &arena, &halves[1]));
    FUZZ_CHECK(halves[0].points + halves[1].points == entry->points);
    if (halves[0].points > 0 && halves[1].points > 0) {
        check_same_rows(entry, 1, &both);
    }
    shunt_arena_fini(&arena);
}

void fuzz_forward(const shunt_insert *insert)
{
    shunt_buf payload = {0};
    shunt_record record = {0};
    shunt_record_write_insert(&payload, insert);
    FUZZ_CHECK(shunt_record_read(&record, shunt_buf_str(&payload), NULL) == SHUNT_OK);
    FUZZ_CHECK(record.insert.points == insert->points);
    check_same_rows(insert->entries, insert->count, &record.insert);
    shunt_record_fini(&record);
    shunt_buf_fini(&payload);
    if (insert->count > 0 && shunt_is_table_path(insert->entries[0].device)) {
        check_tablets(insert);
        return;
    }
    if (insert->count > 0 && insert->entries[0].form != SHUNT_FORM_LOOSE_ROW) {
        check_request(&insert->entries[0]);
    }
    if (insert->count > 0 && insert->entries[0].form == SHUNT_FORM_TABLET) {
        check_halves(&insert->entries[0]);
    }
}

void fuzz_forward_creation(const shunt_creation *creation)
{
    size_t step = creation->kind == SHUNT_SCHEMA_ALIGNED ? creation->count : 1;
    for (size_t at = 0; at < creation->count; at += step) {
        shunt_buf sql = {0};
        shunt_statement again;
        shunt_creation_to_sql(&sql, creation->kind, creation->items + at, step);
        FUZZ_CHECK(shunt_statement_parse(&again, shunt_buf_str(&sql), &(shunt_time_context){0}, NULL) == SHUNT_CODE_OK);
        FUZZ_CHECK(again.verb == SHUNT_WRITE_RECORD && again.record.creation.count == step);
        for (size_t i = 0; i < step; i++) {
            FUZZ_CHECK(shunt_str_equal(again.record.creation.items[i].path, creation->items[at + i].path));
            FUZZ_CHECK(shunt_str_equal(again.record.creation.items[i].name, creation->items[at + i].name));
        }
        shunt_statement_fini(&again);
        shunt_buf_fini(&sql);
    }
}
