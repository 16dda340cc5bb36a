/* Statements of the table dialect, one after each semicolon, which go into a small catalogue or ask it. After a CREATE
 * PIPE, rows and changes also go through its source and processor. What the catalogue then saves must load, and save
 * the same again. Words from: pipe/core/[a-z]*.c pipe/processors/[a-z]*.c pipe/model/table.c pipe/model/value.c */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/inserts.h"
#include "pipe/catalogue/answers.h"
#include "pipe/catalogue/last_values.h"
#include "pipe/catalogue/schema.h"
#include "pipe/catalogue/snapshot.h"
#include "pipe/catalogue/table_answers.h"
#include "pipe/core/change_cut.h"
#include "pipe/core/row_filter.h"
#include "pipe/core/source.h"
#include "pipe/core/statement.h"
#include "pipe/processors/processor.h"
#include "pipe/processors/processor_type.h"

static const shunt_time_context clock_of_client = {SHUNT_PRECISION_MS, NULL, INT64_C(1728000000) * 1000000000};

typedef struct world {
    shunt_dialect dialect;
    shunt_store store;
    shunt_pipe_source source;
    shunt_processor *processor; /* NULL until a pipe has been made */
} world;

static shunt_status take_output(void *context, const shunt_insert *insert, shunt_error *err)
{
    (void)context;
    (void)err;
    fuzz_forward(insert);
    return SHUNT_OK;
}

static void drop_pipe(world *w)
{
    FUZZ_CHECK(w->processor == NULL ||
               shunt_processor_drain(w->processor, (shunt_outlet){take_output, NULL}, NULL) == SHUNT_OK);
    shunt_processor_free(w->processor);
    shunt_pipe_source_fini(&w->source);
    w->processor = NULL;
}

static bool make_pipe(world *w, const shunt_attributes clauses[SHUNT_CLAUSES], shunt_error *err)
{
    shunt_buf notes = {0};
    drop_pipe(w);
    bool made =
        shunt_pipe_source_init(&w->source, &clauses[SHUNT_SOURCE], &clock_of_client, &notes, err) == SHUNT_OK &&
        shunt_processor_new(&clauses[SHUNT_PROCESSOR], &clock_of_client, &notes, &w->processor, err) == SHUNT_OK;
    shunt_buf_fini(&notes);
    return made;
}

static bool take_insert(world *w, shunt_statement *statement, shunt_error *err)
{
    shunt_table_definition table;
    shunt_insert *insert = &statement->record.insert;
    if (shunt_store_describe(&w->store, statement->table, &statement->arena, &table, err) != SHUNT_CODE_OK ||
        shunt_statement_read_rows(statement, &table, &(shunt_error){0}) != SHUNT_CODE_OK) {
        return false;
    }
    fuzz_forward(insert);
    shunt_store_insert(&w->store, insert);
    if (w->processor != NULL) {
        shunt_row_filter filter = {.pattern = w->source.pattern};
        FUZZ_CHECK(shunt_row_filter_apply(&filter, w->source.realtime, insert));
        if (shunt_processor_run(w->processor, insert, (shunt_outlet){take_output, NULL}, &(uint64_t){0}, err) !=
            SHUNT_OK) {
            FUZZ_CHECK(err->status == SHUNT_ERR_TOO_BIG &&
                       shunt_processor_load(w->processor, SHUNT_STR(""), err) == SHUNT_OK);
        }
        shunt_row_filter_fini(&filter);
    }
    return true;
}

/* What is sent on must read as a change of the same kind, which would be sent on as the same text. */
static void check_sql(const shunt_change *change)
{
    shunt_buf sql = {0}, second = {0};
    shunt_statement again;
    shunt_change_to_sql(&sql, change, &(size_t){0});
    FUZZ_CHECK(shunt_statement_parse_in(&again, shunt_buf_str(&sql), &(shunt_dialect){.is_table = true},
                                        &clock_of_client, &(shunt_error){0}) == SHUNT_CODE_OK);
    shunt_change_to_sql(&second, &again.record.change, &(size_t){0});
    FUZZ_CHECK(again.record.change.kind == change->kind &&
               shunt_str_equal(shunt_buf_str(&sql), shunt_buf_str(&second)));
    FUZZ_CHECK(shunt_sql_deletes(shunt_buf_str(&sql)) == shunt_change_deletes_of_table(change->kind));
    shunt_statement_fini(&again);
    shunt_buf_fini(&sql);
    shunt_buf_fini(&second);
}

static void take_change(world *w, shunt_statement *statement)
{
    shunt_change *change = &statement->record.change;
    shunt_store_change(&w->store, change);
    FUZZ_CHECK(!w->store.has_gap);
    check_sql(change);
    if (w->processor != NULL) {
        shunt_cut cut;
        shunt_scope scope = {w->source.pattern, SHUNT_ALL_TIME, .site = w->processor->rewrite.site};
        FUZZ_CHECK(shunt_change_cut(change, &scope, &statement->arena, &cut));
        for (size_t i = 0;
             i < cut.change.paths.count && scope.site.tag.ptr != NULL && shunt_change_can_erase(change->kind); i++) {
            FUZZ_CHECK(
                shunt_str_equal(shunt_tags_find(shunt_table_parts_of(cut.change.paths.items[i]).tags, scope.site.tag),
                                scope.site.value));
        }
    }
}

static bool run_statement(world *w, shunt_str text)
{
    shunt_statement statement;
    shunt_result result = {0};
    shunt_error err;
    bool accepted = shunt_statement_parse_in(&statement, text, &w->dialect, &clock_of_client, &err) == SHUNT_CODE_OK;
    if (accepted && statement.verb == SHUNT_CREATE_PIPE) {
        accepted = make_pipe(w, statement.clauses, &err);
    } else if (accepted && statement.verb == SHUNT_SET_SESSION && statement.dialect.is_table) {
        w->dialect = statement.dialect;
    } else if (accepted && statement.verb == SHUNT_ASK_CATALOGUE) {
        accepted = shunt_store_answer(&w->store, &statement.query, &clock_of_client, &result, &err) == SHUNT_CODE_OK;
        FUZZ_CHECK(!accepted || result.cell_count % SHUNT_MAX(result.column_count, 1) == 0);
    } else if (accepted && statement.table.ptr != NULL) {
        accepted = take_insert(w, &statement, &err);
    } else if (accepted && statement.record.kind == SHUNT_RECORD_CHANGE) {
        take_change(w, &statement);
    }
    shunt_result_fini(&result);
    shunt_statement_fini(&statement);
    return accepted;
}

/* Saves the store, and loads it again. The caller frees the bytes. */
static shunt_str reload(shunt_store *store)
{
    char *bytes = NULL;
    size_t len = 0;
    FILE *file = open_memstream(&bytes, &len);
    FUZZ_CHECK(shunt_store_save(store, 1, file, &(shunt_error){0}) == SHUNT_OK);
    fclose(file);
    shunt_store_clear(store);
    store->limit = SHUNT_MAX_CATALOGUE_BYTES;
    file = fmemopen(bytes, len, "r");
    FUZZ_CHECK(shunt_store_load(store, &(uint64_t){0}, file, &(shunt_error){0}) == SHUNT_OK);
    fclose(file);
    return (shunt_str){bytes, len};
}

bool fuzz_one(shunt_str input)
{
    world w = {.dialect = {.is_table = true, .database = "d"}, .store.limit = 4096};
    bool accepted = true;
    for (shunt_str text; shunt_str_split(&input, ';', &text);) {
        accepted &= run_statement(&w, text);
    }
    drop_pipe(&w);
    shunt_str once = reload(&w.store), twice = reload(&w.store);
    FUZZ_CHECK(shunt_str_equal(once, twice));
    free((void *)once.ptr);
    free((void *)twice.ptr);
    shunt_store_clear(&w.store);
    return accepted;
}
