/* A zone is a table of past changes of offset, and a yearly rule for all time after them: the two halves of a TZif
 * file (RFC 8536). libc cannot serve here, as it knows only the one zone of the whole process.
 *
 * Names may come from a cluster's configs, so one that could lead outside the database is never opened. */
#include "common/base/zone.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/calendar.h"
#include "common/base/file.h"
#include "common/base/limits.h"
#include "common/base/scan.h"

enum { MAX_FILE_BYTES = 1 << 20, MAX_OFFSET_SECONDS = 26 * 3600 };

/* A moment in each year, in local time. */
typedef struct yearly {
    enum { WEEKDAY_OF_MONTH, DAY_SKIPPING_LEAP, DAY_FROM_ZERO } kind;
    int month, week, day;
    int32_t time_ms;
} yearly;

typedef struct change {
    int64_t at_seconds;
    int32_t offset_ms;
} change;

struct shunt_zone {
    int32_t first_offset_ms; /* before the first change */
    const change *changes;   /* ascending */
    size_t change_count;
    bool has_rule, has_summer;
    int32_t standard_ms, summer_ms;
    yearly summer_start, summer_end;
};

/* ---- Looking up ---- */

static int64_t yearly_seconds(const yearly *when, int32_t year, int32_t offset_ms)
{
    int64_t day;
    if (when->kind == WEEKDAY_OF_MONTH) {
        int64_t first = shunt_day_number(year, when->month, 1);
        int into_month = (when->day + 7 - shunt_weekday(first)) % 7 + (when->week - 1) * 7;
        day = first + (into_month < shunt_days_in_month(year, when->month) ? into_month : into_month - 7);
    } else if (when->kind == DAY_SKIPPING_LEAP) {
        day = shunt_day_number(year, 1, when->day + (when->day >= 60 && shunt_is_leap_year(year)));
    } else {
        day = shunt_day_number(year, 1, when->day + 1);
    }
    return day * 86400 + (when->time_ms - offset_ms) / 1000;
}

static int32_t offset_by_rule(const shunt_zone *zone, int64_t epoch_ms)
{
    if (!zone->has_summer) {
        return zone->standard_ms;
    }
    int64_t now = shunt_floor_div(epoch_ms, 1000), latest = INT64_MIN;
    int32_t this_year = shunt_civil_from_ms(epoch_ms).year, offset = zone->standard_ms;
    /* A change may fall days outside its own year. A tie means summer time all year round. */
    for (int32_t year = this_year - 1; year <= this_year + 1; year++) {
        int64_t start = yearly_seconds(&zone->summer_start, year, zone->standard_ms);
        int64_t end = yearly_seconds(&zone->summer_end, year, zone->summer_ms);
        if (start <= now && start >= latest) {
            latest = start;
            offset = zone->summer_ms;
        }
        if (end <= now && end > latest) {
            latest = end;
            offset = zone->standard_ms;
        }
    }
    return offset;
}

int32_t shunt_zone_offset_ms(const shunt_zone *zone, int64_t epoch_ms)
{
    if (zone == NULL) {
        return 0;
    }
    int64_t seconds = shunt_floor_div(epoch_ms, 1000);
    size_t passed = 0;
    for (size_t end = zone->change_count; passed < end;) {
        size_t middle = passed + (end - passed) / 2;
        if (zone->changes[middle].at_seconds <= seconds) {
            passed = middle + 1;
        } else {
            end = middle;
        }
    }
    if (passed == zone->change_count && zone->has_rule) {
        return offset_by_rule(zone, epoch_ms);
    }
    return passed == 0 ? zone->first_offset_ms : zone->changes[passed - 1].offset_ms;
}

static int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? INT64_MIN : INT64_MAX) : sum;
}

int64_t shunt_zone_to_local(const shunt_zone *zone, int64_t epoch_ms)
{
    return add_saturating(epoch_ms, shunt_zone_offset_ms(zone, epoch_ms));
}

shunt_zone_instants shunt_zone_from_local(const shunt_zone *zone, int64_t local_ms)
{
    /* No zone has changed twice within two days, so these are the only offsets that can apply. */
    int32_t before = shunt_zone_offset_ms(zone, add_saturating(local_ms, -SHUNT_DAY_MS));
    int32_t after = shunt_zone_offset_ms(zone, add_saturating(local_ms, SHUNT_DAY_MS));
    int64_t by_before = add_saturating(local_ms, -before), by_after = add_saturating(local_ms, -after);
    bool before_holds = shunt_zone_offset_ms(zone, by_before) == before;
    bool after_holds = shunt_zone_offset_ms(zone, by_after) == after;
    return (shunt_zone_instants){
        .earlier = before_holds || !after_holds ? by_before : by_after,
        .later = after_holds ? by_after : by_before,
        .skipped = !before_holds && !after_holds,
    };
}

/* ---- The rule, spelled as in POSIX's TZ: "CET-1CEST,M3.5.0,M10.5.0/3" ---- */

static bool is_letter(char c)
{
    return shunt_ascii_lower(c) >= 'a' && shunt_ascii_lower(c) <= 'z';
}

static bool scan_abbreviation(shunt_str *rest)
{
    shunt_str quoted;
    if (shunt_scan_char(rest, '<')) {
        return shunt_str_split(rest, '>', &quoted);
    }
    size_t before = rest->len;
    while (rest->len > 0 && is_letter(rest->ptr[0])) {
        shunt_scan_skip(rest, 1);
    }
    return rest->len < before;
}

static bool scan_clock(shunt_str *rest, int most_hours, int32_t *ms)
{
    int sign = shunt_scan_sign(rest), hours, minutes = 0, seconds = 0;
    if (!shunt_scan_digits(rest, 1, 3, &hours) || hours > most_hours ||
        (shunt_scan_char(rest, ':') && !shunt_scan_digits(rest, 1, 2, &minutes)) ||
        (shunt_scan_char(rest, ':') && !shunt_scan_digits(rest, 1, 2, &seconds))) {
        return false;
    }
    *ms = (sign < 0 ? -1000 : 1000) * (hours * 3600 + minutes * 60 + seconds);
    return true;
}

static bool scan_yearly(shunt_str *rest, yearly *when)
{
    bool ok = shunt_scan_char(rest, ',');
    if (shunt_scan_char(rest, 'M')) {
        when->kind = WEEKDAY_OF_MONTH;
        ok = ok && shunt_scan_digits(rest, 1, 2, &when->month) && when->month >= 1 && when->month <= 12 &&
             shunt_scan_char(rest, '.') && shunt_scan_digits(rest, 1, 1, &when->week) && when->week >= 1 &&
             when->week <= 5 && shunt_scan_char(rest, '.') && shunt_scan_digits(rest, 1, 1, &when->day) &&
             when->day <= 6;
    } else {
        when->kind = shunt_scan_char(rest, 'J') ? DAY_SKIPPING_LEAP : DAY_FROM_ZERO;
        ok = ok && shunt_scan_digits(rest, 1, 3, &when->day) && when->day <= 365;
    }
    when->time_ms = 2 * SHUNT_HOUR_MS;
    return ok && (!shunt_scan_char(rest, '/') || scan_clock(rest, 167, &when->time_ms));
}

static bool parse_rule(shunt_str rest, shunt_zone *zone)
{
    int32_t west;
    if (!scan_abbreviation(&rest) || !scan_clock(&rest, 24, &west)) {
        return false;
    }
    zone->has_rule = true;
    zone->standard_ms = -west;
    zone->has_summer = rest.len > 0;
    if (!zone->has_summer) {
        return true;
    }
    west -= SHUNT_HOUR_MS;
    if (!scan_abbreviation(&rest) || rest.len == 0 || (rest.ptr[0] != ',' && !scan_clock(&rest, 24, &west))) {
        return false;
    }
    zone->summer_ms = -west;
    return scan_yearly(&rest, &zone->summer_start) && scan_yearly(&rest, &zone->summer_end) && rest.len == 0;
}

/* ---- TZif ---- */

enum { HEADER_BYTES = 44, TYPE_BYTES = 6 };

typedef struct tzif_block {
    bool more; /* the version is 2 or later, so a block with 64-bit times and a rule follow the first */
    size_t time_bytes, time_count, type_count;
    const char *data;
} tzif_block;

static int64_t signed_big_endian(const char *bytes, size_t len)
{
    uint64_t value = (bytes[0] & 0x80) != 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < len; i++) {
        value = value << 8 | (unsigned char)bytes[i];
    }
    return (int64_t)value;
}

static bool scan_block(shunt_str *rest, size_t time_bytes, tzif_block *block)
{
    enum { UT_FLAGS, STANDARD_FLAGS, LEAPS, TIMES, TYPES, CHARACTERS, COUNTS };
    if (rest->len < HEADER_BYTES || memcmp(rest->ptr, "TZif", 4) != 0) {
        return false;
    }
    uint64_t count[COUNTS];
    for (size_t i = 0; i < COUNTS; i++) {
        count[i] = (uint32_t)signed_big_endian(rest->ptr + 20 + 4 * i, 4);
    }
    uint64_t len = HEADER_BYTES + count[TIMES] * (time_bytes + 1) + count[TYPES] * TYPE_BYTES + count[CHARACTERS] +
                   count[LEAPS] * (time_bytes + 4) + count[STANDARD_FLAGS] + count[UT_FLAGS];
    if (len > rest->len || count[TYPES] == 0) {
        return false;
    }
    *block = (tzif_block){rest->ptr[4] != 0, time_bytes, count[TIMES], count[TYPES], rest->ptr + HEADER_BYTES};
    shunt_scan_skip(rest, len);
    return true;
}

static bool offset_of_type(const tzif_block *block, size_t type, int32_t *offset_ms)
{
    if (type >= block->type_count) {
        return false;
    }
    int64_t seconds =
        signed_big_endian(block->data + block->time_count * (block->time_bytes + 1) + type * TYPE_BYTES, 4);
    *offset_ms = (int32_t)(seconds * 1000);
    return llabs(seconds) <= MAX_OFFSET_SECONDS;
}

static bool read_changes(const tzif_block *block, change *changes)
{
    const unsigned char *types = (const unsigned char *)block->data + block->time_count * block->time_bytes;
    for (size_t i = 0; i < block->time_count; i++) {
        changes[i].at_seconds = signed_big_endian(block->data + i * block->time_bytes, block->time_bytes);
        if (!offset_of_type(block, types[i], &changes[i].offset_ms) ||
            (i > 0 && changes[i].at_seconds <= changes[i - 1].at_seconds)) {
            return false;
        }
    }
    return true;
}

static bool read_footer(shunt_str rest, shunt_zone *zone)
{
    return shunt_scan_char(&rest, '\n') && shunt_str_strip_suffix(&rest, "\n") &&
           (rest.len == 0 || parse_rule(rest, zone));
}

shunt_status shunt_zone_parse(shunt_str bytes, shunt_arena *arena, const shunt_zone **out, shunt_error *err)
{
    tzif_block block;
    if (!scan_block(&bytes, 4, &block) || (block.more && !scan_block(&bytes, 8, &block))) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "not a whole TZif file");
    }
    shunt_zone *zone = shunt_arena_alloc(arena, 1, sizeof *zone);
    change *changes = shunt_arena_alloc(arena, block.time_count, sizeof *changes);
    if (zone == NULL || changes == NULL) {
        return shunt_fail_memory(err);
    }
    zone->changes = changes;
    zone->change_count = block.time_count;
    if (!offset_of_type(&block, 0, &zone->first_offset_ms) || !read_changes(&block, changes)) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "its changes of offset are out of range or out of order");
    }
    if (block.time_bytes == 8 && !read_footer(bytes, zone)) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "its last line is not a TZ rule");
    }
    *out = zone;
    return SHUNT_OK;
}

/* ---- Names ---- */

static bool parse_fixed_offset(shunt_str rest, int32_t *offset_ms)
{
    bool named = shunt_str_strip_prefix(&rest, "GMT") || shunt_str_strip_prefix(&rest, "UTC");
    *offset_ms = 0;
    if ((named && rest.len == 0) || (!named && shunt_str_is(rest, "Z"))) {
        return true;
    }
    int sign = shunt_scan_sign(&rest), hours, minutes = 0;
    size_t digits = shunt_scan_count_digits(rest);
    if (sign == 0 || !shunt_scan_digits(&rest, 1, digits == 3 ? 1 : 2, &hours)) {
        return false;
    }
    if ((shunt_scan_char(&rest, ':') || digits > 2) && !shunt_scan_digits(&rest, 2, 2, &minutes)) {
        return false;
    }
    *offset_ms = sign * (hours * 60 + minutes) * 60000;
    return rest.len == 0 && hours <= 23 && minutes <= 59;
}

/* Every part of a real name starts with a capital, which leaves out "..", "localtime", "right/" and the tables. */
static bool is_database_name(shunt_str name)
{
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i];
        bool starts_part = i == 0 || name.ptr[i - 1] == '/';
        bool allowed = is_letter(c) || (c >= '0' && c <= '9') || c == '/' || c == '_' || c == '-' || c == '+';
        if (!allowed || (starts_part && (c < 'A' || c > 'Z'))) {
            return false;
        }
    }
    return name.len > 0 && name.len <= SHUNT_MAX_ZONE_NAME_BYTES;
}

static bool find_file(shunt_str name, char path[PATH_MAX])
{
    const char *directory = secure_getenv("TZDIR");
    int len = snprintf(path, PATH_MAX, "%s/%.*s", directory != NULL && *directory ? directory : "/usr/share/zoneinfo",
                       SHUNT_STR_ARG(name));
    struct stat info;
    return len < PATH_MAX && stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

/* Newer systems install no files for old names such as "Asia/Calcutta", but list them as lines "L target name". */
static shunt_status find_link(shunt_str name, shunt_buf *scratch, char path[PATH_MAX], shunt_error *err)
{
    if (!find_file(SHUNT_STR("tzdata.zi"), path)) {
        return SHUNT_ERR_NOT_FOUND;
    }
    shunt_status status = shunt_file_read(path, MAX_FILE_BYTES, scratch, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_str rest = shunt_buf_str(scratch), line, target;
    while (shunt_str_split(&rest, '\n', &line)) {
        if (shunt_str_strip_prefix(&line, "L ") && shunt_str_split(&line, ' ', &target) &&
            shunt_str_equal(line, name) && is_database_name(target) && find_file(target, path)) {
            return SHUNT_OK;
        }
    }
    return SHUNT_ERR_NOT_FOUND;
}

static shunt_status read_named(shunt_str name, shunt_buf *bytes, shunt_error *err)
{
    char path[PATH_MAX];
    shunt_status status = find_file(name, path) ? SHUNT_OK : find_link(name, bytes, path, err);
    if (status == SHUNT_ERR_NOT_FOUND && !find_file(SHUNT_STR("Europe/London"), path)) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "this system has no tz database; install tzdata");
    }
    if (status == SHUNT_ERR_NOT_FOUND) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "not in the tz database");
    }
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_file_read(path, MAX_FILE_BYTES, bytes, err);
}

static shunt_status read_system_zone(void *unused, const char *name, void **bytes, size_t *len, shunt_error *err)
{
    (void)unused;
    shunt_buf file = {0};
    shunt_status status = read_named(shunt_str_of(name), &file, err);
    if (status != SHUNT_OK) {
        shunt_buf_fini(&file);
    }
    *bytes = file.data;
    *len = file.len;
    return status;
}

const shunt_zone_source shunt_system_zones = {.read = read_system_zone};

static shunt_status load_named(const shunt_zone_source *source, shunt_str name, shunt_arena *arena,
                               const shunt_zone **out, shunt_error *err)
{
    char text[PATH_MAX];
    if (!is_database_name(name) || name.len >= sizeof text) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "not a name such as Europe/Paris, nor an offset such as GMT+01:00");
    }
    if (source == NULL || source->read == NULL) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "only offsets such as GMT+01:00 are known here");
    }
    snprintf(text, sizeof text, "%.*s", (int)name.len, name.ptr);
    void *bytes = NULL;
    size_t len = 0;
    shunt_error cause = {.message = "it cannot be read"};
    shunt_status status = source->read(source->context, text, &bytes, &len, &cause);
    if (status != SHUNT_OK) {
        return shunt_fail(err, status, "%s", cause.message);
    }
    status = shunt_zone_parse((shunt_str){bytes != NULL ? bytes : "", len}, arena, out, err);
    free(bytes);
    return status;
}

shunt_status shunt_zone_load(shunt_str name, shunt_arena *arena, const shunt_zone **out, shunt_error *err)
{
    return shunt_zone_load_from(&shunt_system_zones, name, arena, out, err);
}

shunt_status shunt_zone_load_from(const shunt_zone_source *source, shunt_str name, shunt_arena *arena,
                                  const shunt_zone **out, shunt_error *err)
{
    int32_t offset_ms;
    *out = NULL;
    if (parse_fixed_offset(name, &offset_ms)) {
        if (offset_ms != 0) {
            shunt_zone *zone = shunt_arena_alloc(arena, 1, sizeof *zone);
            if (zone == NULL) {
                return shunt_fail_memory(err);
            }
            zone->first_offset_ms = offset_ms;
            *out = zone;
        }
        return SHUNT_OK;
    }
    shunt_status status = load_named(source, name, arena, out, err);
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "time zone \"%.*s\"", SHUNT_STR_ARG(name));
    }
    return status;
}

/* ---- The machine's zone ---- */

#define DEFAULT_FILE "/etc/localtime"

static shunt_status load_file(const char *path, shunt_arena *arena, const shunt_zone **out, shunt_error *err)
{
    shunt_buf bytes = {0};
    shunt_status status = shunt_file_read(path, MAX_FILE_BYTES, &bytes, err);
    if (status == SHUNT_OK) {
        status = shunt_zone_parse(shunt_buf_str(&bytes), arena, out, err);
    }
    shunt_buf_fini(&bytes);
    return status;
}

/* The default file is usually a link into the database, which gives its name away. */
static const char *name_default_file(shunt_arena *arena)
{
    char target[PATH_MAX] = "";
    const char *name = readlink(DEFAULT_FILE, target, sizeof target - 1) > 0 ? strstr(target, "zoneinfo/") : NULL;
    name = name != NULL ? shunt_arena_copy(arena, shunt_str_of(name + strlen("zoneinfo/"))).ptr : NULL;
    return name != NULL ? name : DEFAULT_FILE;
}

static shunt_status load_variable(shunt_str text, shunt_arena *arena, const shunt_zone **out, shunt_error *err)
{
    char path[PATH_MAX];
    if (text.ptr[0] == '/') {
        return load_file(text.ptr, arena, out, err);
    }
    if (shunt_str_is(text, "UTC") || shunt_str_is(text, "GMT") || shunt_str_is(text, "Etc/UTC")) {
        return SHUNT_OK;
    }
    if (is_database_name(text) && find_file(text, path)) {
        return load_file(path, arena, out, err);
    }
    shunt_zone *zone = shunt_arena_alloc(arena, 1, sizeof *zone);
    if (zone == NULL) {
        return shunt_fail_memory(err);
    }
    if (parse_rule(text, zone)) {
        *out = zone;
        return SHUNT_OK;
    }
    int32_t offset_ms;
    shunt_status status =
        parse_fixed_offset(text, &offset_ms) ? SHUNT_ERR_NOT_FOUND : shunt_zone_load(text, arena, out, err);
    if (status == SHUNT_ERR_NOT_FOUND) {
        return shunt_fail(
            err, SHUNT_ERR_INVALID,
            "expected a name such as Europe/Paris, or a whole POSIX rule such as CST-8 or CET-1CEST,M3.5.0,M10.5.0/3");
    }
    return status;
}

shunt_status shunt_zone_load_local(shunt_arena *arena, const shunt_zone **out, const char **name, shunt_error *err)
{
    const char *variable = getenv("TZ");
    shunt_str text = shunt_str_of(variable != NULL ? variable : DEFAULT_FILE);
    shunt_str_strip_prefix(&text, ":");
    bool is_default = shunt_str_is(text, DEFAULT_FILE);
    *out = NULL;
    *name = "UTC";
    if (text.len == 0 || (is_default && access(DEFAULT_FILE, F_OK) != 0)) {
        return SHUNT_OK;
    }
    if (load_variable(text, arena, out, err) != SHUNT_OK) {
        shunt_error_wrap(err, "this machine's time zone, %s%.*s", variable != NULL ? "TZ=" : "", SHUNT_STR_ARG(text));
        return err->status = SHUNT_ERR_INVALID;
    }
    *name = is_default ? name_default_file(arena) : text.ptr;
    return SHUNT_OK;
}
