/* A function is a hash and a normalizer, which brings the hash into the range of partitions; BoundedColumnValue alone
 * is a list of values. Settings that a function does not take are ignored, as in Pinot. */
#include "routing/core/config/partition_function.h"

#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#include "routing/core/config/partition_hash.h"

typedef enum kind { MODULO, MURMUR, MURMUR3, FNV, HASH_CODE, BYTE_ARRAY, BOUNDED, KINDS } kind;
typedef enum setting { NORMALIZER, RAW_BYTES, VARIANT, SEED, SETTINGS } setting;

enum { POSITIVE_MODULO, ABS, MASK, PRE_MODULO_ABS, NO_OP };
enum { X86_32, X64_32 };
enum { FNV1A_32, FNV1_32, FNV1A_64, FNV1_64 };

/* The first of each list of variants is the default. */
static const char *const normalizers[] = {"POSITIVE_MODULO", "ABS", "MASK", "PRE_MODULO_ABS", "NO_OP", NULL};
static const char *const murmur3_variants[] = {"x86_32", "x64_32", NULL};
static const char *const fnv_variants[] = {"fnv1a_32", "fnv1_32", "fnv1a_64", "fnv1_64", NULL};
static const char *const setting_keys[SETTINGS] = {"partitionIdNormalizer", "useRawBytes", "variant", "seed"};

static const struct {
    const char *name;
    int32_t normalizer;
    setting settings; /* it takes those before this one */
} kinds[KINDS] = {
    [MODULO] = {"Modulo", POSITIVE_MODULO, RAW_BYTES},
    [MURMUR] = {"Murmur", MASK, VARIANT},
    [MURMUR3] = {"Murmur3", MASK, SETTINGS},
    [FNV] = {"FNV", MASK, SEED},
    [HASH_CODE] = {"HashCode", PRE_MODULO_ABS, RAW_BYTES},
    [BYTE_ARRAY] = {"ByteArray", PRE_MODULO_ABS, RAW_BYTES},
    [BOUNDED] = {"BoundedColumnValue", NO_OP, NORMALIZER},
};

/* Every member has 32 bits, so there is no padding for shunt_partition_function_bytes() to show. */
struct shunt_partition_function {
    int32_t kind, count;
    int32_t settings[SETTINGS];
    uint32_t given; /* a bit for each setting that was written out */
    uint32_t value_len;
    uint32_t values[]; /* of BOUNDED: case-folded characters, with END_OF_VALUE after each value */
};

#define END_OF_VALUE UINT32_MAX

/* ---- Ignoring case as Java does, for all of Unicode ---- */

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool have_unicode(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    return unicode != (locale_t)0;
}

static uint32_t fold(uint32_t character)
{
    if (character < 0x80) {
        return (uint32_t)shunt_ascii_lower((char)character);
    }
    return have_unicode() ? towlower_l(towupper_l(character, unicode), unicode) : character;
}

/* ---- Making ---- */

static bool find_name(const char *const *names, shunt_str text, bool lenient, int32_t *index)
{
    for (*index = 0; names[*index] != NULL; (*index)++) {
        if (lenient ? shunt_str_is_nocase(shunt_str_trim(text), names[*index]) : shunt_str_is(text, names[*index])) {
            return true;
        }
    }
    return false;
}

static bool parse_setting(kind of, setting which, shunt_str text, int32_t *value)
{
    int64_t seed;
    switch (which) {
    case NORMALIZER:
        return find_name(normalizers, text, true, value);
    case RAW_BYTES:
        *value = shunt_str_is_nocase(text, "true");
        return true;
    case VARIANT:
        return find_name(of == FNV ? fnv_variants : murmur3_variants, text, of == FNV, value);
    default:
        if (!shunt_str_to_i64(text, &seed) || seed < INT32_MIN || seed > INT32_MAX) {
            return false;
        }
        *value = (int32_t)seed;
        return true;
    }
}

static shunt_status read_settings(shunt_partition_function *function, shunt_fields settings, shunt_error *err)
{
    function->settings[NORMALIZER] = kinds[function->kind].normalizer;
    for (setting which = 0; which < kinds[function->kind].settings; which++) {
        shunt_str text = shunt_fields_get(settings, setting_keys[which]);
        if (shunt_str_trim(text).len == 0) {
            continue;
        }
        if (!parse_setting(function->kind, which, text, &function->settings[which])) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%s cannot have the %s \"%.*s\"", kinds[function->kind].name,
                              setting_keys[which], SHUNT_STR_ARG(text));
        }
        function->given |= 1U << which;
    }
    return SHUNT_OK;
}

static bool contains(shunt_str text, uint32_t character)
{
    for (size_t at = 0; at < text.len;) {
        if (shunt_utf8_next(text, &at) == character) {
            return true;
        }
    }
    return false;
}

static shunt_status read_values(shunt_partition_function *function, shunt_str values, shunt_str delimiters,
                                shunt_error *err)
{
    if (values.ptr == NULL || delimiters.ptr == NULL || delimiters.len > SHUNT_MAX_DELIMITER_BYTES) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "BoundedColumnValue needs columnValues, and a columnValuesDelimiter of at most %d bytes",
                          SHUNT_MAX_DELIMITER_BYTES);
    }
    int64_t count = 0;
    bool inside = false;
    for (size_t at = 0; at < values.len || inside;) {
        uint32_t character = at < values.len ? shunt_utf8_next(values, &at) : END_OF_VALUE;
        if (character != END_OF_VALUE && !contains(delimiters, character)) {
            if (character >= 0x80 && !have_unicode()) {
                return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "columnValues beyond ASCII need the C.UTF-8 locale");
            }
            function->values[function->value_len++] = fold(character);
            inside = true;
        } else if (inside) {
            function->values[function->value_len++] = END_OF_VALUE;
            inside = false;
            count++;
        }
    }
    if (function->count != count + 1) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%" PRId64 " columnValues need %" PRId64 " partitions, not %" PRId32,
                          count, count + 1, function->count);
    }
    return SHUNT_OK;
}

/* KINDS if there is none. */
static kind kind_named(shunt_str name)
{
    shunt_str canonical = shunt_str_is_nocase(name, "Murmur2") ? SHUNT_STR("Murmur") : name;
    kind found = 0;
    while (found < KINDS && !shunt_str_is_nocase(canonical, kinds[found].name)) {
        found++;
    }
    return found;
}

shunt_status shunt_partition_function_make(shunt_str name, int32_t count, shunt_fields settings, shunt_arena *arena,
                                           const shunt_partition_function **out, shunt_error *err)
{
    kind found = kind_named(name);
    if (found == KINDS) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "unknown partition function \"%.*s\"", SHUNT_STR_ARG(name));
    }
    if (count <= 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "numPartitions must be positive, not %" PRId32, count);
    }
    shunt_str values = found == BOUNDED ? shunt_fields_get(settings, "columnValues") : (shunt_str){0};
    shunt_partition_function *function =
        shunt_arena_alloc(arena, 1, sizeof *function + (values.len + 1) * sizeof *function->values);
    if (function == NULL) {
        return shunt_fail_memory(err);
    }
    function->kind = (int32_t)found;
    function->count = count;
    shunt_status status = found == BOUNDED
                              ? read_values(function, values, shunt_fields_get(settings, "columnValuesDelimiter"), err)
                              : read_settings(function, settings, err);
    if (status == SHUNT_OK) {
        *out = function;
    }
    return status;
}

/* ---- Using ---- */

shunt_str shunt_partition_function_bytes(const shunt_partition_function *function)
{
    return (shunt_str){(const char *)function, sizeof *function + function->value_len * sizeof *function->values};
}

const char *shunt_partition_function_name(const shunt_partition_function *function)
{
    return kinds[function->kind].name;
}

int32_t shunt_partition_function_count(const shunt_partition_function *function)
{
    return function->count;
}

static int32_t position_among_values(const shunt_partition_function *function, shunt_str text)
{
    const uint32_t *value = function->values;
    for (int32_t position = 1; position < function->count; position++) {
        bool equal = true;
        size_t at = 0;
        for (; *value != END_OF_VALUE; value++) {
            equal = equal && at < text.len && fold(shunt_utf8_next(text, &at)) == *value;
        }
        if (equal && at == text.len) {
            return position;
        }
        value++;
    }
    return 0;
}

/* `most` is the greatest value at the hash's own width. */
static int32_t normalize(const shunt_partition_function *function, int64_t hash, int64_t most)
{
    int64_t rest = hash % function->count;
    switch (function->settings[NORMALIZER]) {
    case POSITIVE_MODULO:
        return (int32_t)(rest < 0 ? rest + function->count : rest);
    case ABS:
        return (int32_t)(rest < 0 ? -rest : rest);
    case MASK:
        return (int32_t)((hash & most) % function->count);
    case PRE_MODULO_ABS:
        return hash < -most ? 0 : (int32_t)(rest < 0 ? -rest : rest);
    default:
        return (int32_t)hash;
    }
}

static int32_t hash32(const shunt_partition_function *function, shunt_str text, shunt_hash_input in)
{
    int32_t variant = function->settings[VARIANT], seed = function->settings[SEED];
    switch (function->kind) {
    case MURMUR:
        return shunt_hash_murmur2(in);
    case MURMUR3:
        return variant == X64_32 ? shunt_hash_murmur3_x64(in, seed) : shunt_hash_murmur3_x86(in, seed);
    case FNV:
        return shunt_hash_fnv32(in, variant == FNV1A_32);
    case HASH_CODE:
        return shunt_str_hash_java(text);
    default:
        return shunt_hash_byte_array(in);
    }
}

shunt_status shunt_partition_function_apply(const shunt_partition_function *function, shunt_str text,
                                            int32_t *partition, shunt_error *err)
{
    int32_t variant = function->settings[VARIANT];
    shunt_hash_input in;
    int64_t number;
    if (!shunt_hash_input_over(text, function->settings[RAW_BYTES], &in)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "partition function %s with useRawBytes needs hex, not \"%.*s\"",
                          kinds[function->kind].name, SHUNT_STR_ARG(text));
    }
    if (function->kind == BOUNDED) {
        *partition = position_among_values(function, text);
    } else if (function->kind == MODULO) {
        if (!shunt_str_to_i64(text, &number)) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "partition function Modulo needs an integer, not \"%.*s\"",
                              SHUNT_STR_ARG(text));
        }
        *partition = normalize(function, number, INT64_MAX);
    } else if (function->kind == FNV && (variant == FNV1A_64 || variant == FNV1_64)) {
        *partition = normalize(function, shunt_hash_fnv64(in, variant == FNV1A_64), INT64_MAX);
    } else {
        *partition = normalize(function, hash32(function, text, in), INT32_MAX);
    }
    return SHUNT_OK;
}

/* FNV came with the release that obeys them. */
static bool may_ignore_settings(kind of)
{
    return of != FNV && of != BOUNDED;
}

shunt_status shunt_partition_function_apply_plainly(const shunt_partition_function *function, shunt_str text,
                                                    int32_t *partition, shunt_error *err)
{
    if (!may_ignore_settings(function->kind)) {
        return shunt_partition_function_apply(function, text, partition, err);
    }
    shunt_partition_function plain = *function;
    plain.settings[NORMALIZER] = kinds[function->kind].normalizer;
    plain.settings[RAW_BYTES] = false;
    return shunt_partition_function_apply(&plain, text, partition, err);
}

shunt_fields shunt_partition_settings_plain(shunt_str name, shunt_fields settings)
{
    if (!may_ignore_settings(kind_named(name))) {
        return settings;
    }
    shunt_field *items = (shunt_field *)settings.items;
    size_t kept = 0;
    for (size_t i = 0; i < settings.count; i++) {
        if (!shunt_str_is(items[i].key, setting_keys[NORMALIZER]) &&
            !shunt_str_is(items[i].key, setting_keys[RAW_BYTES])) {
            items[kept++] = items[i];
        }
    }
    return (shunt_fields){items, kept};
}

bool shunt_partition_function_alike(const shunt_partition_function *a, const shunt_partition_function *b)
{
    return a->kind == b->kind && a->count == b->count;
}

bool shunt_partition_function_trusted(const shunt_partition_function *of_segment,
                                      const shunt_partition_function *of_table)
{
    if (of_table == NULL || of_table->kind != of_segment->kind) {
        return true;
    }
    for (setting which = 0; which < SETTINGS; which++) {
        if ((of_segment->given >> which & 1) == 0 && of_segment->settings[which] != of_table->settings[which]) {
            return false;
        }
    }
    return true;
}
