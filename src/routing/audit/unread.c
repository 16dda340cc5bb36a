#include "routing/audit/unread.h"

#include "routing/audit/shape.h"
#include "routing/sql/statement.h"

/* As Java counts it, in UTF-16 units. */
static size_t length_of(shunt_str text)
{
    size_t length = 0;
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.ptr[i];
        length += (size_t)((byte & 0xc0) != 0x80) + (byte >= 0xf0);
    }
    return length;
}

bool shunt_is_known_cut(shunt_cut_finder *finder, const shunt_logged_query *query)
{
    if (query->is_cut || !query->may_be_cut) {
        return query->is_cut;
    }
    size_t length = length_of(query->sql);
    if (length > finder->longest) {
        finder->longest = length;
        finder->ended_early = 0;
    }
    return finder->limit != 0 ? length == finder->limit : length == finder->longest && finder->ended_early >= 2;
}

shunt_unread_kind shunt_classify_unread(shunt_cut_finder *finder, const shunt_logged_query *query, shunt_arena *arena)
{
    shunt_sql_statement statement;
    shunt_status status = shunt_sql_statement_parse(query->sql, arena, &statement, NULL);
    if (shunt_sql_is_redacted(shunt_str_trim(query->sql)) && status != SHUNT_OK) {
        return SHUNT_UNREAD_REDACTED;
    }
    if (query->may_be_cut && status != SHUNT_ERR_TOO_BIG && shunt_sql_ends_early(query->sql)) {
        finder->ended_early += length_of(query->sql) == finder->longest;
        return SHUNT_UNREAD_CUT;
    }
    return status == SHUNT_OK ? SHUNT_UNREAD_UNROUTABLE : SHUNT_UNREAD_UNPARSABLE;
}

const char *shunt_keep_sql(shunt_advice *advice, shunt_str sql)
{
    sql = shunt_str_trim(sql);
    size_t shown = SHUNT_MIN(sql.len, SHUNT_MAX_SHOWN_SQL_BYTES);
    while (shown > 0 && shown < sql.len && (sql.ptr[shown] & 0xc0) == 0x80) { /* within a character */
        shown--;
    }
    return shunt_advice_text(advice, "%.*s%s", (int)shown, sql.ptr, shown < sql.len ? " ..." : "");
}
