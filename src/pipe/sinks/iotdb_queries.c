#include "pipe/sinks/iotdb_queries.h"

#include <inttypes.h>

#include "common/base/map.h"
#include "pipe/core/statement.h"
#include "pipe/model/path.h"

#include <stdlib.h>

enum { QUERIES_IN_FLIGHT = 128 };

static shunt_status post(shunt_session *session, shunt_buf *sql, shunt_error *err)
{
    shunt_status status =
        sql->failed ? shunt_fail_memory(err) : shunt_session_post_statement(session, shunt_buf_str(sql), err);
    shunt_buf_fini(sql);
    return status;
}

/* Moves past the head of a block, and returns its rows. */
static uint32_t open_block(shunt_reader *in, shunt_str *types)
{
    *types = shunt_reader_sized(in);
    return shunt_reader_be32(in);
}

static shunt_status ask_for_point(shunt_session *session, const shunt_held_point *point, shunt_error *err)
{
    shunt_buf sql = {0};
    shunt_buf_puts(&sql, "SELECT ");
    shunt_path_to_sql(&sql, shunt_held_point_cell(point).name);
    shunt_buf_puts(&sql, " FROM ");
    shunt_path_to_sql(&sql, point->row.device);
    shunt_buf_printf(&sql, " WHERE time = %" PRId64, point->row.time);
    return post(session, &sql, err);
}

/* `columns` is the answer to DESCRIBE. Without it, a tag that is null could not be told from one that is not there, and
 * another device's row might answer. */
static shunt_status ask_for_cell(shunt_session *session, const shunt_held_point *point, const shunt_result *columns,
                                 shunt_error *err)
{
    enum { NAME, TYPE, CATEGORY };
    shunt_buf sql = {0}, node = {0};
    shunt_buf_puts(&sql, "SELECT ");
    shunt_node_read(&sql, shunt_held_point_cell(point).name, '"');
    shunt_buf_puts(&sql, " FROM ");
    shunt_table_to_sql(&sql, point->row.device);
    shunt_buf_puts(&sql, columns->cell_count > 0 ? " WHERE true" : " WHERE false");
    for (size_t at = 0; at + CATEGORY < columns->cell_count; at += columns->column_count) {
        bool is_time = shunt_str_is(columns->cells[at + CATEGORY], "TIME");
        if (!is_time && !shunt_str_is(columns->cells[at + CATEGORY], "TAG")) {
            continue;
        }
        shunt_buf_clear(&node);
        shunt_node_write(&node, columns->cells[at + NAME]);
        shunt_buf_puts(&sql, " AND ");
        shunt_node_read(&sql, shunt_buf_str(&node), '"');
        shunt_str value = shunt_tags_find(shunt_table_parts_of(point->row.device).tags, shunt_buf_str(&node));
        if (is_time) {
            shunt_buf_printf(&sql, " = %" PRId64, point->row.time);
        } else if (value.ptr != NULL) {
            shunt_buf_puts(&sql, " = ");
            shunt_node_read(&sql, value, '\'');
        } else {
            shunt_buf_puts(&sql, " IS NULL");
        }
        sql.failed |= node.failed;
    }
    shunt_buf_fini(&node);
    return post(session, &sql, err);
}

/* Adds to `tables` the columns of a device's table; none if the target does not say. */
static shunt_status describe(shunt_session *session, shunt_str device, shunt_map *tables, shunt_error *err)
{
    shunt_str path = shunt_table_of(device);
    if (shunt_map_get(tables, path) != NULL) {
        return SHUNT_OK;
    }
    shunt_result *columns = calloc(1, sizeof *columns);
    if (columns == NULL || !shunt_map_put(tables, path, columns)) {
        free(columns);
        return shunt_fail_memory(err);
    }
    shunt_buf sql = {0};
    shunt_buf_puts(&sql, "DESCRIBE ");
    shunt_table_to_sql(&sql, path);
    shunt_status status =
        sql.failed ? shunt_fail_memory(err)
                   : shunt_session_execute(session, shunt_buf_str(&sql), &(shunt_reply_status){0}, columns, err);
    shunt_buf_fini(&sql);
    columns->cell_count = status == SHUNT_OK ? columns->cell_count : 0;
    return status == SHUNT_ERR_UNSUPPORTED ? SHUNT_OK : status;
}

/* A block of one row and one column ends in that value. */
static bool ends_in(shunt_str block, shunt_type type, shunt_value sent)
{
    shunt_buf inferred = {0}, wanted = {0};
    if (sent.type == SHUNT_TYPE_UNTYPED && shunt_type_width(type) > 0) {
        sent = shunt_value_infer(sent.bytes, &inferred);
    }
    if (type == SHUNT_TYPE_BOOLEAN && sent.type == type) {
        shunt_buf_u8(&wanted, sent.bytes.ptr[0] == 1 ? 0x80 : 0);
    } else if (shunt_type_width(type) == 0) {
        shunt_buf_sized(&wanted, sent.bytes);
    } else if (type == SHUNT_TYPE_FLOAT && sent.type == SHUNT_TYPE_DOUBLE && inferred.len > 0) {
        shunt_buf_float(&wanted, (float)shunt_value_double(sent));
    } else if (type == sent.type || !shunt_number_convert(sent, type, &wanted)) {
        shunt_buf_append(&wanted, sent.bytes.ptr, sent.bytes.len);
    }
    bool same = !wanted.failed && wanted.len > 0 && block.len >= wanted.len &&
                memcmp(block.ptr + block.len - wanted.len, wanted.data, wanted.len) == 0;
    shunt_buf_fini(&inferred);
    shunt_buf_fini(&wanted);
    return same;
}

static shunt_status judge_point(shunt_session *session, shunt_witness *witness, bool *could_read, shunt_error *err)
{
    shunt_reply_status answer;
    shunt_str block, types;
    if (shunt_session_await_block(session, &answer, &block, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_reader in = shunt_reader_over(block);
    uint32_t rows = open_block(&in, &types);
    bool held = rows == 1 && types.len == 1 &&
                ends_in(block, (uint8_t)types.ptr[0], shunt_held_point_cell(&witness->point).value);
    witness->recall = answer.code != SHUNT_CODE_OK ? SHUNT_UNKNOWN : held ? SHUNT_HELD : SHUNT_MISSING;
    *could_read |= rows > 0;
    return SHUNT_OK;
}

static shunt_status recall(shunt_session *session, const shunt_map *tables, shunt_witness *const *witnesses,
                           size_t count, shunt_error *err)
{
    bool could_read = false;
    for (size_t asked = 0, answered = 0; answered < count; answered++) {
        for (; asked < count && asked - answered < QUERIES_IN_FLIGHT; asked++) {
            const shunt_held_point *point = &witnesses[asked]->point;
            const shunt_result *columns = shunt_map_get(tables, shunt_table_of(point->row.device));
            if ((columns != NULL ? ask_for_cell(session, point, columns, err) : ask_for_point(session, point, err)) !=
                SHUNT_OK) {
                return err->status;
            }
        }
        if (judge_point(session, witnesses[answered], &could_read, err) != SHUNT_OK) {
            return err->status;
        }
    }
    /* An account that may only write gets an empty result, not a refusal. */
    for (size_t i = 0; i < count && !could_read; i++) {
        witnesses[i]->recall = SHUNT_UNKNOWN;
    }
    return SHUNT_OK;
}

shunt_status shunt_iotdb_recall(shunt_session *session, bool is_table, shunt_witness *const *witnesses, size_t count,
                                shunt_error *err)
{
    shunt_witness **own = calloc(count + 1, sizeof(shunt_witness *));
    shunt_map tables = {0};
    size_t own_count = 0;
    shunt_status status = own != NULL ? SHUNT_OK : shunt_fail_memory(err);
    for (size_t i = 0; i < count && status == SHUNT_OK; i++) {
        shunt_str device = witnesses[i]->point.row.device;
        if (shunt_is_table_path(device) == is_table) {
            own[own_count++] = witnesses[i];
            status = is_table ? describe(session, device, &tables, err) : SHUNT_OK;
        }
    }
    if (status == SHUNT_OK) {
        status = recall(session, &tables, own, own_count, err);
    }
    for (size_t i = 0; i < tables.count; i++) {
        shunt_result_fini(tables.entries[i].value);
        free(tables.entries[i].value);
    }
    shunt_map_fini(&tables);
    free(own);
    return status;
}

/* Appends the series that a statement creates, and gives the name of its type; "" if it creates none. */
static const char *read_creation(shunt_str text, shunt_buf *series)
{
    shunt_statement statement;
    shunt_error unused;
    shunt_type type = SHUNT_TYPE_NULL;
    const shunt_creation *creation = &statement.record.creation;
    if (shunt_statement_parse(&statement, text, &(shunt_time_context){0}, &unused) == SHUNT_CODE_OK &&
        creation->count == 1) {
        shunt_path_to_sql(series, creation->items->path);
        shunt_buf_putc(series, '.');
        shunt_path_to_sql(series, creation->items->name);
        shunt_str clauses = creation->items->clauses;
        for (size_t start = 0, end = 0; end <= clauses.len && type == SHUNT_TYPE_NULL; end++) {
            if (end == clauses.len || strchr(" \t\r\n=,", clauses.ptr[end]) != NULL) {
                type = shunt_type_parse((shunt_str){clauses.ptr + start, end - start}, &type) ? type : SHUNT_TYPE_NULL;
                start = end + 1;
            }
        }
    }
    shunt_statement_fini(&statement);
    return type != SHUNT_TYPE_NULL ? shunt_type_name(type) : "";
}

shunt_status shunt_iotdb_post_comparison(shunt_session *session, shunt_str creation, shunt_error *err)
{
    shunt_buf sql = {0};
    shunt_buf_puts(&sql, "SHOW TIMESERIES ");
    read_creation(creation, &sql);
    return post(session, &sql, err);
}

shunt_status shunt_iotdb_await_comparison(shunt_session *session, shunt_str creation, shunt_reply_status *answer,
                                          shunt_error *err)
{
    shunt_str block, types;
    if (shunt_session_await_block(session, answer, &block, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf series = {0}, cell = {0};
    shunt_str type = shunt_str_of(read_creation(creation, &series));
    shunt_buf_sized(&cell, type);
    shunt_reader in = shunt_reader_over(block);
    /* An account that may not read the schema sees no row. A conflict then shows when the first point is refused. */
    bool differs = open_block(&in, &types) == 1 && type.len > 0 && !cell.failed &&
                   memmem(block.ptr, block.len, cell.data, cell.len) == NULL;
    *answer = differs ? (shunt_reply_status){SHUNT_CODE_TYPE_MISMATCH,
                                             SHUNT_STR("the series exists at the target, with another type"), false}
                      : (shunt_reply_status){.code = SHUNT_CODE_OK};
    shunt_buf_fini(&series);
    shunt_buf_fini(&cell);
    return SHUNT_OK;
}

/* A result names the type of each column even if it has no row. */
shunt_status shunt_iotdb_post_survey(shunt_session *session, const shunt_sink_call *call, shunt_error *err)
{
    shunt_buf sql = {0};
    shunt_buf_puts(&sql, "SELECT ");
    shunt_path_to_sql(&sql, call->survey->name);
    for (size_t i = 0; i < call->count; i++) {
        shunt_buf_puts(&sql, i == 0 ? " FROM " : ", ");
        shunt_path_to_sql(&sql, call->entries[i].device);
    }
    shunt_buf_printf(&sql, " WHERE time = %" PRId64, INT64_MIN + 1);
    return post(session, &sql, err);
}

shunt_status shunt_iotdb_await_survey(shunt_session *session, const shunt_mismatch *survey, shunt_buf *text,
                                      shunt_reply_status *answer, shunt_error *err)
{
    shunt_result_heads heads;
    if (shunt_session_await_columns(session, answer, &heads, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf_clear(text);
    for (uint32_t i = 0; i < heads.count; i++) {
        shunt_str series = shunt_thrift_string(&heads.names);
        if (shunt_str_is(shunt_thrift_string(&heads.types), shunt_type_name(survey->registered))) {
            shunt_mismatch_write(text, series, survey->registered, survey->sent);
        }
    }
    answer->message = shunt_buf_str(text);
    return SHUNT_OK;
}
