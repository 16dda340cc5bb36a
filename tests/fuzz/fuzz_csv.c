/* A CSV file, with each cell read as a number and as a date. The first byte chooses the separator and the escapes,
 * or that the file is imported.
 * Records that are written out again, as RFC 4180 has it, must read back the same. Words from: csv/[a-z]*.c
 * cli/import_*.c iotdb/value.c */
#include "fuzz/inserts.h"
#include "pipe/csv/number.h"
#include "pipe/import/reader.h"

static void read_cell(shunt_str text)
{
    shunt_csv_date date;
    if (shunt_csv_date_read(text, &date)) {
        FUZZ_CHECK(date.days[SHUNT_DMY] != 0 || date.days[SHUNT_MDY] != 0 || date.days[SHUNT_YMD] != 0);
        FUZZ_CHECK(date.time_ns >= 0 && date.time_ns <= INT64_C(86401) * 1000000000);
    }
    shunt_csv_number_is_odd(text);
    for (const char *decimal = ".,"; *decimal != '\0'; decimal++) {
        shunt_csv_number number;
        if (shunt_csv_number_read(text, *decimal, &number)) {
            char *end;
            (void)strtod(number.text, &end);
            FUZZ_CHECK(number.len > 0 && end == number.text + number.len && *end == '\0');
        }
    }
}

static void write_record(const shunt_csv *csv, shunt_buf *out)
{
    for (size_t i = 0; i < csv->count; i++) {
        shunt_str text = csv->cells[i].text;
        read_cell(text);
        shunt_buf_puts(out, text.len > 0 && text.ptr[0] == 'x' ? "\"" : "\"x");
        for (size_t at = 0; at < text.len; at++) {
            shunt_buf_puts(out, text.ptr[at] == '"' ? "\"" : "");
            shunt_buf_putc(out, text.ptr[at] == '\r' ? '\n' : text.ptr[at]); /* as any line break in quotes is read */
        }
        shunt_buf_puts(out, i + 1 < csv->count ? "\"," : "\"\n");
    }
}

/* Appends the records that have no fault, each cell quoted and starting with an x, so that none is blank. */
static bool copy_file(shunt_str bytes, const char *encoding, char separator, bool escapes, shunt_buf *out)
{
    shunt_csv csv = {.separator = separator, .escapes = escapes};
    shunt_error err;
    bool read = shunt_csv_input_open(&csv.input, fuzz_file("data.csv", bytes), encoding, &err) == SHUNT_OK &&
                shunt_csv_rewind(&csv, &err) == SHUNT_OK;
    for (uint64_t line = 0; read && (read = shunt_csv_next(&csv, &err) == SHUNT_OK) && csv.count > 0; line = csv.line) {
        FUZZ_CHECK(csv.line > line);
        if (csv.fault == NULL) {
            write_record(&csv, out);
        }
    }
    shunt_csv_fini(&csv);
    return read;
}

static bool import(const char *path, shunt_precision precision)
{
    shunt_sheet sheet = {0};
    shunt_sheet_options options = {.precision = precision, .date_order = SHUNT_DATE_ORDERS};
    options.device = precision == SHUNT_PRECISION_US ? SHUNT_STR("root.a") : options.device;
    shunt_insert insert = {0};
    shunt_error err;
    bool read = shunt_sheet_open(&sheet, path, &options, &err) == SHUNT_OK;
    while (read && (read = shunt_sheet_next(&sheet, &err) == SHUNT_OK) && sheet.csv.count > 0) {
        FUZZ_CHECK(shunt_sheet_read_row(&sheet, &insert, &err) != SHUNT_ERR_NO_MEMORY);
    }
    for (size_t i = 0; i < insert.count; i++) { /* as the gateway does on receiving them */
        FUZZ_CHECK(shunt_entry_check(&insert.entries[i], precision, &err) == SHUNT_CODE_OK);
    }
    fuzz_forward(&insert);
    read &= insert.points > 0;
    shunt_insert_fini(&insert);
    shunt_sheet_close(&sheet);
    return read;
}

bool fuzz_one(shunt_str input)
{
    shunt_reader in = shunt_reader_over(input);
    uint8_t dialect = shunt_reader_u8(&in);
    if ((dialect & 8) != 0) {
        return import(fuzz_file("data.csv", shunt_reader_take(&in, in.left)), dialect % 4 % 3);
    }
    shunt_buf once = {0}, twice = {0};
    bool accepted = copy_file(shunt_reader_take(&in, in.left), NULL, ",;\t|"[dialect % 4], dialect & 4, &once);
    if (once.len > 0 && memchr(once.data, '\0', once.len) == NULL) {
        FUZZ_CHECK(copy_file(shunt_buf_str(&once), "UTF-8", ',', false, &twice));
        FUZZ_CHECK(shunt_str_equal(shunt_buf_str(&once), shunt_buf_str(&twice)));
    }
    shunt_buf_fini(&once);
    shunt_buf_fini(&twice);
    return accepted;
}
