/* Statements, one after each semicolon, which go into a small catalogue or ask it. What it then saves must load, and
 * save the same again. After a first byte of 0 the input is the items of a saved catalogue instead.
 * Words from: pipe/core/[a-z]*.c */
#include "fuzz/fuzz.h"
#include "pipe/catalogue/answers.h"
#include "pipe/catalogue/last_values.h"
#include "pipe/catalogue/schema.h"
#include "pipe/catalogue/snapshot.h"
#include "pipe/core/change_cut.h"
#include "pipe/core/statement.h"
#include "pipe/journal/checksum.h"

enum { LIMIT = 8192 };

static const shunt_time_context clock_of_client = {SHUNT_PRECISION_MS, NULL, INT64_C(1728000000) * 1000000000};

/* What is sent on must be a statement of the same kind. */
static void forward(const shunt_change *change, shunt_arena *arena)
{
    shunt_pattern *pattern = NULL;
    shunt_cut cut;
    FUZZ_CHECK(shunt_pattern_new(&pattern, NULL) == SHUNT_OK);
    FUZZ_CHECK(shunt_pattern_add(pattern, SHUNT_PATTERN_INCLUDE, "root.a*.**", strlen("root.a*.**"), NULL) == SHUNT_OK);
    FUZZ_CHECK(shunt_change_cut(
        change, &(shunt_scope){pattern, SHUNT_ALL_TIME, .from = SHUNT_STR("root"), .to = SHUNT_STR("root.s")}, arena,
        &cut));
    if (!cut.is_empty) {
        shunt_buf sql = {0};
        shunt_statement again;
        shunt_error err;
        shunt_change_to_sql(&sql, &cut.change, &(size_t){0});
        shunt_code code = shunt_statement_parse(&again, shunt_buf_str(&sql), &clock_of_client, &err);
        FUZZ_CHECK(code == SHUNT_CODE_ILLEGAL_PATH ||
                   (code == SHUNT_CODE_OK && again.record.change.kind == change->kind));
        shunt_statement_fini(&again);
        shunt_buf_fini(&sql);
    }
    shunt_pattern_free(pattern);
}

static bool run_statement(shunt_store *store, shunt_str text)
{
    shunt_statement statement;
    shunt_result result = {0};
    shunt_error err;
    bool accepted = shunt_statement_parse(&statement, text, &clock_of_client, &err) == SHUNT_CODE_OK;
    if (accepted && statement.verb == SHUNT_ASK_CATALOGUE) {
        accepted = shunt_store_answer(store, &statement.query, &clock_of_client, &result, &err) == SHUNT_CODE_OK;
        FUZZ_CHECK(!accepted || result.cell_count % result.column_count == 0);
    } else if (accepted && statement.record.kind == SHUNT_RECORD_CHANGE) {
        shunt_store_change(store, &statement.record.change);
        forward(&statement.record.change, &statement.arena);
    } else if (accepted) {
        shunt_store_insert(store, &statement.record.insert);
        shunt_store_create(store, &statement.record.creation);
    }
    FUZZ_CHECK(shunt_store_bytes(store) <= store->limit);
    shunt_result_fini(&result);
    shunt_statement_fini(&statement);
    return accepted;
}

static void save(const shunt_store *store, shunt_buf *out)
{
    char *bytes = NULL;
    size_t len = 0;
    FILE *file = open_memstream(&bytes, &len);
    FUZZ_CHECK(shunt_store_save(store, 1, file, &(shunt_error){0}) == SHUNT_OK);
    fclose(file);
    shunt_buf_append(out, bytes, len);
    free(bytes);
}

static bool load(shunt_store *store, shunt_buf *bytes)
{
    FILE *file = fmemopen(bytes->data, bytes->len, "r");
    shunt_store_clear(store);
    store->limit = SHUNT_MAX_CATALOGUE_BYTES;
    bool loaded = shunt_store_load(store, &(uint64_t){0}, file, &(shunt_error){0}) == SHUNT_OK;
    fclose(file);
    return loaded;
}

static bool load_items(shunt_store *store, shunt_str items)
{
    shunt_buf bytes = {0};
    save(store, &bytes);
    bytes.len = 8 + shunt_load_be32(bytes.data);
    shunt_buf_be32(&bytes, (uint32_t)items.len);
    shunt_buf_be32(&bytes, shunt_crc32c(items.ptr, items.len));
    shunt_buf_append(&bytes, items.ptr, items.len);
    bool loaded = load(store, &bytes) && run_statement(store, SHUNT_STR("SHOW TIMESERIES"));
    run_statement(store, SHUNT_STR("SELECT LAST ** FROM root"));
    shunt_buf_fini(&bytes);
    return loaded;
}

bool fuzz_one(shunt_str input)
{
    shunt_store store = {.limit = LIMIT};
    bool accepted = true;
    if (input.len > 0 && input.ptr[0] == '\0') {
        accepted = load_items(&store, (shunt_str){input.ptr + 1, input.len - 1});
        input = (shunt_str){0};
    }
    for (shunt_str text; shunt_str_split(&input, ';', &text);) {
        accepted &= run_statement(&store, text);
    }
    shunt_buf once = {0}, twice = {0};
    save(&store, &once);
    FUZZ_CHECK(load(&store, &once));
    save(&store, &twice);
    FUZZ_CHECK(shunt_str_equal(shunt_buf_str(&once), shunt_buf_str(&twice)));
    shunt_buf_fini(&once);
    shunt_buf_fini(&twice);
    shunt_store_clear(&store);
    return accepted;
}
