#include "pipe/gateway/search.h"

#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/json/writer.h"
#include "pipe/gateway/status.h"

enum { TIME, PATH, VALUE, TYPE, COLUMNS };
enum { SHOWN_SERIES = 100, SHOWN_VALUE_BYTES = 200 };

static void put_series(shunt_buf *out, const shunt_str *row, shunt_precision precision)
{
    int64_t time;
    shunt_json_raw(out, NULL, "{");
    shunt_json_str(out, "path", row[PATH]);
    shunt_json_str(out, "type", row[TYPE]);
    if (shunt_str_to_i64(row[TIME], &time)) {
        shunt_json_number(out, "timeMs", shunt_floor_div(time, 1000000 / shunt_precision_ns(precision)));
        shunt_json_str(out, "value", (shunt_str){row[VALUE].ptr, SHUNT_MIN(row[VALUE].len, SHOWN_VALUE_BYTES)});
    }
    shunt_buf_putc(out, '}');
}

static void serve_search(shunt_http_request *request, void *context)
{
    shunt_gateway *gateway = context;
    /* Loopback needs no login, unless that would show some user more than its own login does. */
    bool is_open = gateway->http_is_local && shunt_users_are_all_administrators(gateway->service.users);
    const shunt_rights *rights = is_open ? NULL : shunt_gateway_admit_user(gateway, request, SHUNT_NEED_DATA);
    if (!is_open && rights == NULL) {
        return;
    }
    shunt_catalogue_query query = {
        .kind = SHUNT_QUERY_LAST,
        .paths = {(shunt_str[]){SHUNT_STR("root.**"), SHUNT_STR(SHUNT_TABLE_ROOT "**")}, 2, 2},
        .contains = shunt_str_of(shunt_http_query(request, "contains")),
        .within = is_open ? NULL : rights->paths,
        .times = SHUNT_ALL_TIME,
        .limit = SHOWN_SERIES + 1,
        .is_search = true};
    shunt_time_context clock = {gateway->service.precision, NULL, shunt_clock_ns(CLOCK_REALTIME)};
    shunt_result result = {0};
    shunt_error err = {0};
    bool is_complete;
    if (shunt_catalogue_answer(gateway->catalogue, &query, &clock, &result, &is_complete, &err) != SHUNT_CODE_OK) {
        shunt_http_reply_error(request, 503, "%s", err.message);
        shunt_result_fini(&result);
        return;
    }
    shunt_buf body = {0};
    shunt_buf_putc(&body, '{');
    shunt_json_bool(&body, "complete", is_complete);
    shunt_json_bool(&body, "more", result.cell_count / COLUMNS > SHOWN_SERIES);
    shunt_json_raw(&body, "series", "[");
    for (size_t row = 0; row < SHUNT_MIN(result.cell_count / COLUMNS, SHOWN_SERIES); row++) {
        put_series(&body, &result.cells[row * COLUMNS], clock.precision);
    }
    shunt_buf_puts(&body, "]}");
    shunt_http_reply_buf(request, 200, SHUNT_HTTP_JSON, &body);
    shunt_result_fini(&result);
}

const shunt_http_route shunt_gateway_search_routes[] = {{"GET", "/api/series", serve_search, true}, {0}};
