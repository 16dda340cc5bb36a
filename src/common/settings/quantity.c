#include "common/settings/quantity.h"

#include <inttypes.h>

#include "common/base/scan.h"

/* 0 if it is not a unit. */
static int64_t bytes_in(shunt_str unit)
{
    static const char prefixes[] = "kmgt";
    if (unit.len == 0 || shunt_str_is_nocase(unit, "B")) {
        return 1;
    }
    const char *prefix = memchr(prefixes, shunt_ascii_lower(unit.ptr[0]), sizeof prefixes - 1);
    shunt_scan_skip(&unit, 1);
    bool decimal = shunt_str_is_nocase(unit, "B");
    int64_t bytes = prefix != NULL && (decimal || unit.len == 0 || shunt_str_is_nocase(unit, "iB")) ? 1 : 0;
    for (const char *at = prefixes; bytes > 0 && at <= prefix; at++) {
        bytes *= decimal ? 1000 : 1024;
    }
    return bytes;
}

shunt_status shunt_size_parse(shunt_str text, int64_t min, int64_t *out, shunt_error *err)
{
    static const int64_t max = INT64_C(1) << 50;
    shunt_str rest = shunt_str_trim(text), digits = {rest.ptr, shunt_scan_count_digits(rest)};
    int64_t whole = 0;
    int billionths = 0;
    bool read = shunt_str_to_i64(digits, &whole);
    if (read) {
        shunt_scan_skip(&rest, digits.len);
        read = !shunt_scan_char(&rest, '.') || shunt_scan_fraction(&rest, 9, &billionths);
    }
    int64_t unit = read ? bytes_in(shunt_str_trim(rest)) : 0;
    if (unit < 1 || (unit == 1 && billionths > 0)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "expected a size such as 512MiB or 2GiB, found '%.*s'",
                          SHUNT_STR_ARG(text));
    }
    int64_t bytes = whole <= max / unit ? whole * unit + (int64_t)(billionths / 1e9 * (double)unit) : INT64_MAX;
    if (bytes < min || bytes > max) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "expected from %" PRId64 "MiB to 1024TiB, found '%.*s'", min >> 20,
                          SHUNT_STR_ARG(text));
    }
    *out = bytes;
    return SHUNT_OK;
}

shunt_status shunt_duration_parse(shunt_str text, int64_t min_ms, int64_t *out_ms, shunt_error *err)
{
    static const int64_t max_ms = INT64_C(3650) * 86400000;
    static const struct {
        const char *suffix;
        int64_t ms;
    } units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}, {"d", 86400000}, {"", 1000}};
    for (size_t i = 0; i < SHUNT_COUNT(units); i++) {
        shunt_str digits = text;
        int64_t value = 0;
        if (!shunt_str_strip_suffix(&digits, units[i].suffix) || !shunt_str_to_i64(digits, &value)) {
            continue;
        }
        if (value < 0 || value > max_ms / units[i].ms || value * units[i].ms < min_ms) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "expected from %" PRId64 "ms to 3650d, found '%.*s'", min_ms,
                              SHUNT_STR_ARG(text));
        }
        *out_ms = value * units[i].ms;
        return SHUNT_OK;
    }
    return shunt_fail(err, SHUNT_ERR_INVALID, "expected a duration such as 500ms, 30s, 15m or 2h, found '%.*s'",
                      SHUNT_STR_ARG(text));
}
