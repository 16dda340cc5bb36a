#include "pipe/gateway/table_statements.h"

#include <stdlib.h>
#include <string.h>

/* What was staged a moment ago, as by the statement before in a batch, may have defined the table. */
static shunt_code describe(shunt_gateway *gateway, shunt_str path, shunt_arena *arena, shunt_table_definition *out,
                           shunt_error *err)
{
    shunt_intake_settle(gateway->service.intake);
    return shunt_catalogue_describe(gateway->catalogue, path, arena, out, err);
}

shunt_code shunt_gateway_insert_into_table(shunt_gateway *gateway, shunt_statement *statement, shunt_ticket *ticket,
                                           shunt_error *err)
{
    shunt_table_definition table;
    shunt_error shortfall = {0};
    shunt_code code;
    if ((code = describe(gateway, statement->table, &statement->arena, &table, err)) != SHUNT_CODE_OK ||
        (code = shunt_statement_read_rows(statement, &table, &shortfall)) != SHUNT_CODE_OK) {
        return code;
    }
    char *message = shortfall.status != SHUNT_OK ? strdup(shortfall.message) : NULL;
    if (shortfall.status != SHUNT_OK && message == NULL) {
        return shunt_refuse_memory(err);
    }
    code = shunt_intake_insert(gateway->service.intake, &statement->record.insert, ticket, err);
    if (code == SHUNT_CODE_OK) {
        ticket->shortfall = message;
    } else {
        free(message);
    }
    return code;
}

static shunt_code check_condition(const shunt_change *change, const shunt_table_definition *table, shunt_error *err)
{
    const shunt_table_column *time = shunt_table_definition_find(table, change->name);
    if (time != NULL && time->category != SHUNT_CATEGORY_TIME) {
        return shunt_refuse(err, SHUNT_CODE_SEMANTIC,
                            "the column %.*s is not the time; a tag is compared with a string, and a field not at all",
                            SHUNT_STR_ARG(change->name));
    }
    for (size_t i = 0; i < change->paths.count; i++) {
        for (shunt_str tags = shunt_table_parts_of(change->paths.items[i]).tags, name, value;
             shunt_tags_next(&tags, &name, &value);) {
            const shunt_table_column *column = shunt_table_definition_find(table, name);
            if (column != NULL && column->category != SHUNT_CATEGORY_TAG &&
                column->category != SHUNT_CATEGORY_ATTRIBUTE) {
                return shunt_refuse(err, SHUNT_CODE_SEMANTIC, "the column %.*s is not a tag", SHUNT_STR_ARG(name));
            }
        }
    }
    return SHUNT_CODE_OK;
}

static shunt_code check_known(const shunt_statement *statement, const shunt_table_definition *table, shunt_error *err)
{
    const shunt_change *change = &statement->record.change;
    shunt_table_parts parts = shunt_table_parts_of(change->paths.items[0]);
    const shunt_table_column *column = shunt_table_definition_find(table, change->name);
    if (change->kind == SHUNT_TABLE_CREATE_DATABASE && !statement->conditional) {
        return shunt_refuse(err, SHUNT_CODE_DATABASE_EXISTS, "Database %.*s already exists",
                            SHUNT_STR_ARG(parts.database));
    }
    if (change->kind == SHUNT_TABLE_CREATE && !statement->conditional) {
        return shunt_refuse(err, SHUNT_CODE_TABLE_EXISTS, "Table '%.*s.%.*s' already exists.",
                            SHUNT_STR_ARG(parts.database), SHUNT_STR_ARG(parts.table));
    }
    if (change->kind == SHUNT_TABLE_ADD_COLUMN && !statement->conditional && column != NULL) {
        return shunt_refuse(err, SHUNT_CODE_COLUMN_EXISTS, "Column '%.*s' already exists", SHUNT_STR_ARG(change->name));
    }
    if ((change->kind == SHUNT_TABLE_DROP_COLUMN || change->kind == SHUNT_TABLE_ALTER_COLUMN) && column != NULL &&
        (column->category == SHUNT_CATEGORY_TAG || column->category == SHUNT_CATEGORY_TIME)) {
        return shunt_refuse(err, SHUNT_CODE_SEMANTIC, "the %s column %.*s can be neither dropped nor altered",
                            shunt_category_name(column->category), SHUNT_STR_ARG(change->name));
    }
    return change->kind <= SHUNT_TABLE_DELETE_DEVICES ? check_condition(change, table, err) : SHUNT_CODE_OK;
}

shunt_code shunt_gateway_check_table_change(shunt_gateway *gateway, shunt_statement *statement, shunt_error *err)
{
    shunt_change *change = &statement->record.change;
    shunt_table_definition table = {0};
    bool is_known = describe(gateway, shunt_table_of(change->paths.items[0]), &statement->arena, &table,
                             &(shunt_error){0}) == SHUNT_CODE_OK;
    shunt_code code = is_known ? check_known(statement, &table, err) : SHUNT_CODE_OK;
    if (change->kind == SHUNT_TABLE_DELETE_ROWS && change->name.len == 0) { /* a pipe may have to add bounds to it */
        change->name = SHUNT_STR("time");
        for (size_t i = 0; i < table.count; i++) {
            change->name = table.columns[i].category == SHUNT_CATEGORY_TIME ? table.columns[i].name : change->name;
        }
    }
    return code;
}

shunt_code shunt_gateway_run_in_session(const shunt_statement *statement, shunt_dialect *dialect,
                                        shunt_outcome *outcome, shunt_error *err)
{
    static const shunt_result_column columns[] = {{"CurrentDatabase", SHUNT_TYPE_TEXT},
                                                  {"CurrentSqlDialect", SHUNT_TYPE_TEXT}};
    if (statement->verb == SHUNT_SET_SESSION) {
        *dialect = statement->dialect;
        outcome->changed_session = true;
        return SHUNT_CODE_OK;
    }
    bool of_dialect = statement->verb == SHUNT_SHOW_CURRENT_DIALECT;
    const char *text = !of_dialect ? dialect->database : dialect->is_table ? "TABLE" : "TREE";
    outcome->result.columns = &columns[of_dialect];
    outcome->result.column_count = 1;
    *text != '\0' ? shunt_result_add(&outcome->result, shunt_str_of(text)) : shunt_result_add_null(&outcome->result);
    return outcome->result.failed ? shunt_refuse_memory(err) : SHUNT_CODE_OK;
}
