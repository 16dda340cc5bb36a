#include "routing/core/config/release.h"

#include "common/base/scan.h"

enum { UP_TO_1_3 = 1 << 0, RELEASE_1_4 = 1 << 1, RELEASE_1_5 = 1 << 2, FROM_1_6 = 1 << 3 };

static bool take_number(shunt_str *text, int64_t *out)
{
    shunt_str digits = {text->ptr, shunt_scan_count_digits(*text)};
    *text = (shunt_str){text->ptr + digits.len, text->len - digits.len};
    return shunt_str_to_i64(digits, out);
}

shunt_releases shunt_releases_of(shunt_str version)
{
    int64_t major, minor;
    if (version.ptr == NULL || !take_number(&version, &major) || !shunt_scan_char(&version, '.') ||
        !take_number(&version, &minor)) {
        return 0;
    }
    if (major != 1) {
        return major == 0 ? UP_TO_1_3 : FROM_1_6;
    }
    return minor <= 3 ? UP_TO_1_3 : minor == 4 ? RELEASE_1_4 : minor == 5 ? RELEASE_1_5 : FROM_1_6;
}

shunt_release_rules shunt_release_rules_of(shunt_releases releases)
{
    releases = releases != 0 ? releases : RELEASE_1_5;
    bool any_from_1_5 = (releases & (RELEASE_1_5 | FROM_1_6)) != 0;
    return (shunt_release_rules){
        .hashing = releases == FROM_1_6         ? SHUNT_HASH_AS_SET
                   : (releases & FROM_1_6) != 0 ? SHUNT_HASH_BOTH_WAYS
                                                : SHUNT_HASH_PLAINLY,
        .lenient_selectors = (releases & (UP_TO_1_3 | RELEASE_1_4)) != 0,
        .builder_outranks = !any_from_1_5,
        .upserts_are_strict = any_from_1_5,
        .has_samplers = any_from_1_5,
        .follows_schema_name = (releases & UP_TO_1_3) != 0,
        .inverts_date_trunc = releases != UP_TO_1_3,
    };
}

bool shunt_release_rules_equal(shunt_release_rules a, shunt_release_rules b)
{
    return a.hashing == b.hashing && a.lenient_selectors == b.lenient_selectors &&
           a.builder_outranks == b.builder_outranks && a.upserts_are_strict == b.upserts_are_strict &&
           a.has_samplers == b.has_samplers && a.follows_schema_name == b.follows_schema_name &&
           a.inverts_date_trunc == b.inverts_date_trunc;
}
