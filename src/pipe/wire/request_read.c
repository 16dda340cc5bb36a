/* Decodes an insert in place.
 *
 * A request holds one list for each member of its entries, in any order, so entries are filled member by member and
 * checked at the end. A list of names with the same bytes as the one before it costs one comparison: it is neither
 * walked, hashed nor checked again. */
#include <inttypes.h>

#include "common/base/hash.h"
#include "pipe/model/path.h"
#include "pipe/wire/encoding.h"
#include "pipe/wire/requests.h"

/* What a field holds. With EACH, it is a list of that, with an element for each entry. */
typedef enum role {
    IGNORED,
    DEVICE,
    NAMES,
    VALUES,
    STRINGS,
    TIME,
    TIMES,
    TYPES,
    SIZE,
    ALIGNED,
    TABLE,
    ENCODED,
    ENCODINGS,
    CATEGORIES,
    COMPRESSOR,
    EACH = 16
} role;

static const uint8_t roles[][14] = {
    [SHUNT_INSERT_RECORD] = {[2] = DEVICE, NAMES, VALUES, TIME, ALIGNED, TABLE, CATEGORIES},
    [SHUNT_INSERT_STRING_RECORD] = {[2] = DEVICE, NAMES, STRINGS, TIME, ALIGNED},
    [SHUNT_INSERT_RECORDS] = {[2] = EACH | DEVICE, EACH | NAMES, EACH | VALUES, EACH | TIME, ALIGNED},
    [SHUNT_INSERT_STRING_RECORDS] = {[2] = EACH | DEVICE, EACH | NAMES, EACH | STRINGS, EACH | TIME, ALIGNED},
    [SHUNT_INSERT_RECORDS_OF_ONE_DEVICE] = {[2] = DEVICE, EACH | NAMES, EACH | VALUES, EACH | TIME, ALIGNED},
    [SHUNT_INSERT_STRING_RECORDS_OF_ONE_DEVICE] = {[2] = DEVICE, EACH | NAMES, EACH | STRINGS, EACH | TIME, ALIGNED},
    [SHUNT_INSERT_TABLET] =
        {[2] = DEVICE, NAMES, VALUES, TIMES, TYPES, SIZE, ALIGNED, TABLE, CATEGORIES, ENCODED, ENCODINGS, COMPRESSOR},
    [SHUNT_INSERT_TABLETS] =
        {[2] = EACH | DEVICE, EACH | NAMES, EACH | VALUES, EACH | TIMES, EACH | TYPES, EACH | SIZE, ALIGNED},
};

static const shunt_thrift_type wire_types[] = {
    [DEVICE] = SHUNT_THRIFT_STRING, [NAMES] = SHUNT_THRIFT_LIST,     [VALUES] = SHUNT_THRIFT_STRING,
    [STRINGS] = SHUNT_THRIFT_LIST,  [TIME] = SHUNT_THRIFT_I64,       [TIMES] = SHUNT_THRIFT_STRING,
    [TYPES] = SHUNT_THRIFT_LIST,    [SIZE] = SHUNT_THRIFT_I32,       [ALIGNED] = SHUNT_THRIFT_BOOL,
    [TABLE] = SHUNT_THRIFT_BOOL,    [ENCODED] = SHUNT_THRIFT_BOOL,   [ENCODINGS] = SHUNT_THRIFT_LIST,
    [COMPRESSOR] = SHUNT_THRIFT_I8, [CATEGORIES] = SHUNT_THRIFT_LIST};

/* Until an entry is checked, its `points` holds how many strings or types it has, and a tablet's `time` holds how many
 * bytes of times. */
typedef struct request {
    shunt_decoder *decoder;
    shunt_insert *insert;
    shunt_thrift *thrift;
    shunt_error *err;
    shunt_insert_call call;
    shunt_code code;      /* the first refusal */
    shunt_code bad_names; /* waits for the end of the request: a table has other rules for names */
    unsigned seen;        /* a bit for each role */
    bool sized, aligned, table, encoded;
    shunt_str device, encodings, categories;
    shunt_measurements written; /* the last names, before they were made canonical */
    unsigned compressor;
    shunt_known_names last;
} request;

static bool going(const request *r)
{
    return r->code == SHUNT_CODE_OK && !r->thrift->in.failed;
}

/* Moves what was built in the scratch buffer to the arena. */
static shunt_str keep_scratch(request *r)
{
    shunt_buf *scratch = &r->decoder->scratch;
    shunt_str kept = scratch->failed ? (shunt_str){0} : shunt_arena_copy(&r->insert->arena, shunt_buf_str(scratch));
    shunt_buf_clear(scratch);
    if (kept.ptr == NULL) {
        r->code = shunt_refuse_memory(r->err);
    }
    return kept;
}

static shunt_measurements read_new_names(request *r)
{
    shunt_thrift *thrift = r->thrift;
    const char *start = thrift->in.at;
    shunt_measurements names = {.count = shunt_thrift_list(thrift, SHUNT_THRIFT_STRING)};
    shunt_thrift again = *thrift;
    for (uint32_t i = 0; i < names.count && !thrift->in.failed; i++) {
        shunt_thrift_string(thrift);
    }
    if (thrift->in.failed) {
        return (shunt_measurements){0};
    }
    shunt_str wire = shunt_reader_since(&thrift->in, start);
    shunt_known_names *known = &r->decoder->known[shunt_hash_str(wire) % SHUNT_COUNT(r->decoder->known)];
    if (known->request != r->decoder->request || !shunt_str_equal(known->wire, wire)) {
        names.packed = shunt_reader_since(&thrift->in, again.in.at);
        if (thrift->compact && names.count <= SHUNT_MAX_NAMES) {
            for (uint32_t i = 0; i < names.count; i++) {
                shunt_buf_sized(&r->decoder->scratch, shunt_thrift_string(&again));
            }
            names.packed = keep_scratch(r);
        }
        r->written = names;
        if (going(r) && r->bad_names == SHUNT_CODE_OK) {
            r->bad_names = shunt_names_check(&names, &r->insert->arena, r->err);
        }
        *known = (shunt_known_names){wire, names, r->decoder->request};
    }
    r->last = *known;
    return known->names;
}

static shunt_measurements read_names(request *r)
{
    shunt_reader *in = &r->thrift->in;
    shunt_str last = r->last.wire;
    if (last.len > 0 && last.len <= in->left && memcmp(in->at, last.ptr, last.len) == 0) {
        shunt_reader_take(in, last.len);
        return r->last.names;
    }
    return read_new_names(r);
}

static void read_strings(request *r, shunt_entry *entry)
{
    entry->points = shunt_thrift_list(r->thrift, SHUNT_THRIFT_STRING);
    if (entry->points > SHUNT_MAX_NAMES) {
        r->code = shunt_refuse(r->err, SHUNT_CODE_FAILED, "a row has more than %d values", SHUNT_MAX_NAMES);
    }
    for (uint32_t i = 0; i < entry->points && going(r); i++) {
        shunt_str text = shunt_thrift_string(r->thrift);
        bool dropped = text.len == 0 && r->call != SHUNT_INSERT_STRING_RECORD;
        shunt_value_write(&r->decoder->scratch, (shunt_value){dropped ? SHUNT_TYPE_NULL : SHUNT_TYPE_UNTYPED, text});
    }
    entry->values = keep_scratch(r);
}

static void read_types(request *r, shunt_entry *entry)
{
    entry->points = shunt_thrift_list(r->thrift, SHUNT_THRIFT_I32);
    for (uint32_t i = 0; i < entry->points && going(r); i++) {
        int32_t type = shunt_thrift_i32(r->thrift);
        if (shunt_type_name(type) == NULL) {
            r->code = shunt_refuse(r->err, SHUNT_CODE_UNSUPPORTED, "the data type %d is not supported", type);
        }
        shunt_buf_u8(&r->decoder->scratch, (uint8_t)type);
    }
    entry->types = keep_scratch(r).ptr;
}

static inline void read_member(request *r, role what, shunt_entry *entry)
{
    if (what == DEVICE) {
        entry->device = shunt_thrift_string(r->thrift);
    } else if (what == NAMES) {
        entry->names = read_names(r);
    } else if (what == VALUES) {
        entry->values = shunt_thrift_string(r->thrift);
    } else if (what == STRINGS) {
        read_strings(r, entry);
    } else if (what == TIME) {
        entry->time = shunt_thrift_i64(r->thrift);
    } else if (what == TIMES) {
        shunt_str times = shunt_thrift_string(r->thrift);
        entry->times = times.ptr;
        entry->time = (int64_t)times.len;
    } else if (what == TYPES) {
        read_types(r, entry);
    } else {
        entry->rows = (uint32_t)shunt_thrift_i32(r->thrift);
    }
}

/* The first list says how many entries there are, and the others must agree. */
static void set_count(request *r, size_t count)
{
    shunt_insert *insert = r->insert;
    if (r->sized && count != insert->count) {
        r->code = shunt_refuse(r->err, SHUNT_CODE_FAILED, "the lists of the request differ in length: %zu and %zu",
                               insert->count, count);
    } else if (count > SHUNT_MAX_ENTRIES) {
        r->code = shunt_refuse(r->err, SHUNT_CODE_FAILED, "%zu rows or tablets in one request exceed the limit of %d",
                               count, SHUNT_MAX_ENTRIES);
    } else if (!SHUNT_RESERVE(insert->entries, insert->capacity, count)) {
        r->code = shunt_refuse_memory(r->err);
    } else {
        insert->count = count;
        r->sized = true;
    }
}

static void read_members(request *r, role what, size_t count)
{
    bool first = !r->sized;
    if (going(r)) {
        set_count(r, count);
    }
    for (size_t i = 0; i < count && going(r); i++) {
        shunt_entry *entry = &r->insert->entries[i];
        if (first) {
            *entry = (shunt_entry){0};
        }
        read_member(r, what, entry);
    }
}

static void read_field(request *r, const shunt_thrift_field *field)
{
    unsigned given = field->id >= 0 && field->id < (int)SHUNT_COUNT(roles[0]) ? roles[r->call][field->id] : IGNORED;
    role what = given & ~(unsigned)EACH;
    if (what == IGNORED || field->type != (given & EACH ? SHUNT_THRIFT_LIST : wire_types[what])) {
        shunt_thrift_skip(r->thrift, field);
        return;
    }
    r->seen |= 1U << what;
    if (given & EACH) {
        read_members(r, what, shunt_thrift_list(r->thrift, wire_types[what]));
    } else if (what == DEVICE) {
        r->device = shunt_thrift_string(r->thrift);
    } else if (what <= SIZE) {
        read_members(r, what, 1);
    } else if (what == ENCODINGS || what == CATEGORIES) {
        *(what == ENCODINGS ? &r->encodings : &r->categories) =
            shunt_reader_take(&r->thrift->in, shunt_thrift_list(r->thrift, SHUNT_THRIFT_I8));
    } else if (what == COMPRESSOR) {
        r->compressor = shunt_reader_u8(&r->thrift->in);
    } else {
        *(what == ALIGNED ? &r->aligned : what == TABLE ? &r->table : &r->encoded) = field->truth;
    }
}

/* Decompresses `bytes`, decodes a column for each type, and keeps what follows them, which is the bitmaps. */
static shunt_code make_plain(request *r, shunt_str *bytes, shunt_str types, const char *encodings, uint32_t rows,
                             shunt_buf *out)
{
    shunt_code code = shunt_decompress(r->compressor, bytes, &r->decoder->scratch, r->err);
    shunt_reader in = shunt_reader_over(*bytes);
    shunt_buf_clear(out);
    for (size_t i = 0; i < types.len && code == SHUNT_CODE_OK; i++) {
        code = shunt_column_decode(&in, (uint8_t)encodings[i], (uint8_t)types.ptr[i], rows, out, r->err);
    }
    if (code == SHUNT_CODE_OK) {
        shunt_buf_append(out, in.at, SHUNT_MIN(in.left, types.len * (rows / 8 + 2)));
        *bytes = shunt_buf_str(out);
    }
    return out->failed ? shunt_refuse_memory(r->err) : code;
}

static shunt_code decode_tablet(request *r, shunt_entry *tablet)
{
    shunt_str times = {tablet->times, (size_t)tablet->time};
    if (r->encoded && tablet->rows > 0) {
        if (r->encodings.len != (size_t)tablet->names.count + 1) {
            return shunt_refuse(r->err, SHUNT_CODE_FAILED, "%zu encodings do not fit a time and %" PRIu32 " columns",
                                r->encodings.len, tablet->names.count);
        }
        shunt_str time_type = {(char[]){SHUNT_TYPE_INT64}, 1}, types = {tablet->types, tablet->names.count};
        shunt_code code = make_plain(r, &times, time_type, r->encodings.ptr, tablet->rows, &r->decoder->plain_times);
        if (code == SHUNT_CODE_OK) {
            code = make_plain(r, &tablet->values, types, r->encodings.ptr + 1, tablet->rows, &r->decoder->plain_values);
        }
        if (code != SHUNT_CODE_OK) {
            return code;
        }
    }
    if (times.len / 8 < tablet->rows) {
        return shunt_refuse(r->err, SHUNT_CODE_FAILED, "%zu bytes are too few for the times of %" PRId32 " rows",
                            times.len, (int32_t)tablet->rows);
    }
    tablet->form = SHUNT_FORM_TABLET;
    tablet->times = times.ptr;
    tablet->time = 0;
    return SHUNT_CODE_OK;
}

static inline shunt_code decode_entry(request *r, shunt_entry *entry)
{
    if ((r->seen & (1U << STRINGS | 1U << TYPES)) != 0 && entry->points != entry->names.count) {
        return shunt_refuse(r->err, SHUNT_CODE_FAILED, "%" PRIu32 " measurements come with %" PRIu32 " %s",
                            entry->names.count, entry->points, r->seen & 1U << TYPES ? "types" : "values");
    }
    entry->aligned = r->aligned;
    return r->call >= SHUNT_INSERT_TABLET ? decode_tablet(r, entry) : SHUNT_CODE_OK;
}

static shunt_code finish_entries(request *r)
{
    shunt_insert *insert = r->insert;
    shunt_str sent = {0}, device = {0};
    size_t kept = 0;
    for (size_t i = 0; i < insert->count; i++) {
        shunt_entry *entry = &insert->entries[i];
        shunt_str given = r->device.ptr != NULL ? r->device : entry->device;
        if (i == 0 || !shunt_str_equal(given, sent)) {
            device = sent = given;
            shunt_code code = shunt_path_device(&device, &insert->arena, r->err);
            if (code != SHUNT_CODE_OK) {
                return code;
            }
        }
        entry->device = device;
        shunt_code code = decode_entry(r, entry);
        if (code != SHUNT_CODE_OK ||
            (code = shunt_entry_check(entry, r->decoder->precision, r->err)) != SHUNT_CODE_OK) {
            shunt_error_wrap(r->err, "%.*s", SHUNT_STR_ARG(device));
            return code;
        }
        insert->points += entry->points;
        if (entry->points > 0 && kept++ != i) {
            insert->entries[kept - 1] = *entry;
        }
    }
    insert->count = kept;
    return SHUNT_CODE_OK;
}

/* The calls that can write to a table have one entry. */
static shunt_code finish_table(request *r)
{
    shunt_table_rows rows = {r->decoder->database, r->device, r->insert->entries[0], r->categories.ptr};
    r->insert->count = 0;
    if (rows.cells.names.count != r->written.count || r->categories.len != r->written.count) {
        return shunt_refuse(r->err, SHUNT_CODE_FAILED, "%" PRIu32 " columns come with %zu categories",
                            rows.cells.names.count, r->categories.len);
    }
    rows.cells.names = r->written;
    shunt_code code = decode_entry(r, &rows.cells);
    if (code != SHUNT_CODE_OK ||
        (code = shunt_table_rows_split(&rows, r->decoder->precision, r->insert, r->err)) != SHUNT_CODE_OK) {
        shunt_error_wrap(r->err, "table %.*s", SHUNT_STR_ARG(r->device));
    }
    return code;
}

static shunt_code finish_request(request *r)
{
    if (r->thrift->in.failed) {
        return shunt_thrift_check(r->thrift, r->err);
    }
    for (size_t id = 0; id < SHUNT_COUNT(roles[0]); id++) {
        role what = roles[r->call][id] & ~(unsigned)EACH;
        if (what != IGNORED && what <= SIZE && (r->seen & 1U << what) == 0) {
            return shunt_refuse(r->err, SHUNT_CODE_FAILED, "the request lacks its field %zu", id);
        }
    }
    if (r->table) {
        return finish_table(r);
    }
    if (r->bad_names != SHUNT_CODE_OK) {
        return r->bad_names;
    }
    return finish_entries(r);
}

shunt_code shunt_decoder_read(shunt_decoder *decoder, shunt_insert_call call, shunt_thrift *thrift, shunt_error *err)
{
    request r = {decoder, &decoder->insert, thrift, err, call, .code = SHUNT_CODE_OK, .bad_names = SHUNT_CODE_OK};
    decoder->request++;
    shunt_insert_reset(&decoder->insert);
    shunt_buf_clear(&decoder->scratch);
    if (shunt_thrift_find(thrift, 1, SHUNT_THRIFT_STRUCT)) {
        for (shunt_thrift_field field = {0}; going(&r) && shunt_thrift_next(thrift, &field);) {
            read_field(&r, &field);
        }
    }
    if (r.code != SHUNT_CODE_OK) {
        return r.code;
    }
    return finish_request(&r);
}

void shunt_decoder_fini(shunt_decoder *decoder)
{
    shunt_insert_fini(&decoder->insert);
    shunt_buf_fini(&decoder->scratch);
    shunt_buf_fini(&decoder->plain_times);
    shunt_buf_fini(&decoder->plain_values);
}
