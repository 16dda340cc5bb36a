#include "routing/helix/assignment.h"

#include <stdlib.h>

#include "common/base/hash.h"
#include "common/base/index.h"
#include "routing/helix/replica_reader.h"

enum {
    RUN_BYTES = (16 << 10) / SHUNT_HELIX_SHRINK,
    SHORT_RUN = RUN_BYTES / 2, /* shorter ones are joined to their neighbours, so runs cannot crumble */
    CHANGED_STREAK = 8,        /* after so many changed runs, the next is not worth a digest */
    PRINT_LENGTHS = 2048,
    /* Real text is mostly entries. Tying its length to their number stops an inflate bomb early. */
    ENTRY_ALLOWANCE = 64 << 10
};

/* The text from the first entry's opening quote to the end of the last entry's value. */
typedef struct shunt_run {
    shunt_digest digest;
    shunt_crc_piece crc;
    uint64_t *prints; /* of each entry's text, behind `segments`; NULL unless the assignment is churns */
    uint32_t len;     /* 0 if it must not be skipped */
    uint32_t count;
    bool fresh;     /* made by the pass in progress */
    bool counts_up; /* its ids do, as after a first read, and `segments` holds only the first */
    uint32_t segments[];
} run;

static uint32_t segment_at(const run *r, uint32_t at)
{
    return r->counts_up ? r->segments[0] + at : r->segments[at];
}

typedef enum fate { DROPPED, KEPT, JOINED } fate;

/* One pass over the text. */
typedef struct pass {
    shunt_scanner scanner;
    const shunt_interner *interner;
    shunt_assignment *last;
    shunt_assignment_delta *delta;
    bool may_skip;

    uint8_t *fates;     /* of each run of `last` */
    shunt_index starts; /* those runs, by their first segment */
    size_t expected;    /* the run that should come next, if `in_step` */
    bool in_step;
    const run *guide;    /* a changed run that the text is passing through, or NULL */
    uint32_t guided;     /* its entry that should come next */
    size_t changed_runs; /* in a row */

    run **runs;
    size_t run_count, run_capacity;
    shunt_ids open;   /* the segments of the run being gathered; its text starts at the scanner's mark */
    uint64_t *prints; /* of their entries; 0 where there is none */
    size_t print_capacity;
    uint64_t open_at;  /* its offset */
    uint32_t open_len; /* up to the end of its last entry */

    shunt_ids seen;  /* a bit for each segment that was parsed */
    size_t returned; /* how many of those were in `last` */
    bool repeats;    /* one was parsed twice */
    size_t entries;

    shunt_assignment_stop stops[SHUNT_MAX_BOOKMARKS];
    uint64_t entries_at;
    size_t stop_count, old_stops; /* the first `old_stops` are those of `last` */

    shunt_replica_reader replicas;
} pass;

static bool has_bit(const shunt_ids *bits, uint32_t id)
{
    return id / 32 < bits->count && (bits->items[id / 32] >> id % 32 & 1) != 0;
}

static bool out_of_memory(pass *p)
{
    return shunt_scanner_check(&p->scanner, shunt_fail_memory(p->scanner.err));
}

static bool count_entries(pass *p, size_t count)
{
    p->scanner.max_bytes =
        SHUNT_MIN(p->scanner.max_bytes + count * ENTRY_ALLOWANCE, (uint64_t)SHUNT_MAX_TEXT_GIB << 30);
    p->entries += count;
    return p->entries <= SHUNT_MAX_SEGMENTS ||
           shunt_scanner_fail(&p->scanner, SHUNT_ERR_TOO_BIG, "more than the limit of %d segments", SHUNT_MAX_SEGMENTS);
}

static bool add_entry(pass *p, uint32_t segment, uint32_t replicas)
{
    shunt_assignment_delta *delta = p->delta;
    if (!SHUNT_RESERVE(delta->entries, delta->capacity, delta->count + 1)) {
        return out_of_memory(p);
    }
    delta->entries[delta->count++] = (shunt_assignment_entry){segment, replicas};
    return true;
}

/* Gathering the new runs */

static bool reserve_run(pass *p)
{
    return SHUNT_RESERVE(p->runs, p->run_capacity, p->run_count + 1) || out_of_memory(p);
}

static bool close_run(pass *p)
{
    if (p->open.count == 0) {
        return true;
    }
    size_t rising = 1;
    while (rising < p->open.count && p->open.items[rising] == p->open.items[0] + rising) {
        rising++;
    }
    size_t listed = rising == p->open.count ? 1 : p->open.count;
    size_t size = sizeof(run) + (listed + 1) / 2 * sizeof(uint64_t);
    size_t print_size = p->last->churns ? p->open.count * sizeof *p->prints : 0;
    run *made = reserve_run(p) ? malloc(size + print_size) : NULL;
    if (made == NULL) {
        return out_of_memory(p);
    }
    *made = (run){.count = (uint32_t)p->open.count, .fresh = true, .counts_up = listed == 1};
    if (p->scanner.mark != NULL && p->open_len <= SHUNT_SCANNER_REACH) {
        made->len = p->open_len;
        made->digest = shunt_digest_of(p->scanner.mark, made->len);
        made->crc = shunt_crc_piece_of(shunt_crc_add(0, p->scanner.mark, made->len), made->len);
        shunt_scanner_vouch(&p->scanner, p->scanner.mark, made->len, made->crc);
    }
    if (print_size > 0) {
        made->prints = memcpy((char *)made + size, p->prints, print_size);
    }
    memcpy(made->segments, p->open.items, listed * sizeof *made->segments);
    p->runs[p->run_count++] = made;
    p->open.count = 0;
    p->scanner.mark = NULL;
    return true;
}

/* Adds the segments that the scanner has just passed to the open run. */
static bool reserve_entries(pass *p, size_t more)
{
    size_t need = p->open.count + more;
    return (SHUNT_RESERVE(p->prints, p->print_capacity, need) &&
            SHUNT_RESERVE(p->open.items, p->open.capacity, need)) ||
           out_of_memory(p);
}

/* Ends the open run here, if it is long enough. */
static void measure_run(pass *p)
{
    uint64_t len = shunt_scanner_offset(&p->scanner) - p->open_at;
    p->open_len = (uint32_t)SHUNT_MIN(len, UINT32_MAX);
    if (len >= RUN_BYTES) {
        close_run(p);
    }
}

/* These two add what the scanner has just passed to the open run: one entry, or some of an old run's. */
static void extend_run(pass *p, uint32_t segment, uint64_t print)
{
    if (reserve_entries(p, 1)) {
        p->prints[p->open.count] = print;
        p->open.items[p->open.count++] = segment;
        measure_run(p);
    }
}

static void extend_run_with(pass *p, const run *old, uint32_t first, uint32_t count)
{
    if (!reserve_entries(p, count)) {
        return;
    }
    for (uint32_t at = first; at < first + count; at++) {
        p->prints[p->open.count] = old->prints != NULL ? old->prints[at] : 0;
        p->open.items[p->open.count++] = segment_at(old, at);
    }
    measure_run(p);
}

/* Skipping the old runs */

/* Passes over a run of the last version, if its bytes are next. */
static bool skip_run(pass *p, size_t index)
{
    shunt_scanner *scanner = &p->scanner;
    run *old = p->last->runs[index];
    if (old->len == 0 || p->fates[index] != DROPPED || !shunt_scanner_look(scanner, old->len) ||
        !shunt_digest_equal(old->digest, shunt_digest_of(scanner->at, old->len)) || !count_entries(p, old->count)) {
        return false;
    }
    const char *text = scanner->at;
    scanner->at += old->len;
    p->delta->bytes_skipped += old->len;
    p->expected = index + 1;
    p->guide = NULL;
    p->changed_runs = 0;
    if (old->len < SHORT_RUN) {
        p->fates[index] = JOINED;
        extend_run_with(p, old, 0, old->count);
    } else if (close_run(p) && reserve_run(p)) {
        shunt_scanner_vouch(scanner, text, old->len, old->crc);
        p->fates[index] = KEPT;
        p->runs[p->run_count++] = old;
    }
    return true;
}

/* Takes an old run as the guide, from one of its entries on. */
static void follow(pass *p, size_t index, uint32_t entry)
{
    p->guide = p->last->runs[index];
    p->guided = entry;
    p->expected = index + 1;
}

static uint32_t spread(uint32_t id)
{
    return (uint32_t)(id * 0x9e3779b97f4a7c15U >> 32);
}

/* Passes over the old run that starts with this segment, if it is unchanged. The scanner has read `key_len` of it. */
static bool skip_run_from(pass *p, uint32_t segment, size_t key_len)
{
    const shunt_assignment *last = p->last;
    for (uint32_t i = p->starts.count; i < last->run_count; i++) {
        if (!shunt_index_add(&p->starts, spread(last->runs[i]->segments[0]), i + 1)) {
            return out_of_memory(p);
        }
    }
    shunt_probe probe = shunt_index_probe(&p->starts, spread(segment));
    uint32_t found = shunt_probe_next(&probe);
    while (found != 0 && last->runs[found - 1]->segments[0] != segment) {
        found = shunt_probe_next(&probe);
    }
    if (found == 0) {
        return false;
    }
    const run *old = last->runs[found - 1];
    follow(p, found - 1, 1);

    shunt_scanner *scanner = &p->scanner;
    if (scanner->mark == NULL || key_len > old->len) {
        return false;
    }
    scanner->at -= key_len;
    bool skipped = skip_run(p, found - 1);
    scanner->at += skipped || scanner->status != SHUNT_OK ? 0 : key_len;
    return skipped;
}

/* Single entries */

static bool mark_seen(pass *p, uint32_t segment)
{
    if (has_bit(&p->seen, segment)) {
        p->repeats = true;
        return true;
    }
    if (!shunt_ids_extend(&p->seen, segment / 32 + 1)) {
        return out_of_memory(p);
    }
    p->seen.items[segment / 32] |= 1U << segment % 32;
    p->returned += has_bit(&p->last->present, segment);
    return true;
}

/* A print covers the text from the end of the entry before, so the entries of a changed run can be told one by one at
 * the cost of a hash each. Its low bits are that text's length, so it is never 0. */
static uint64_t print_of(const char *from, size_t len)
{
    return shunt_short_digest_of(from, len) * PRINT_LENGTHS + len;
}

/* The text at an offset that the scanner has passed; NULL for offset 0, or if it has left the window. */
static const char *text_at(const shunt_scanner *scanner, uint64_t offset)
{
    return offset == 0 || offset < scanner->window_offset ? NULL : scanner->window + (offset - scanner->window_offset);
}

/* Passes over the entries that follow the guide. False if the next does not. The one before it ended at `after`. */
static bool skip_entries(pass *p, uint64_t after)
{
    shunt_scanner *scanner = &p->scanner;
    const run *guide = p->guide;
    if (guide == NULL || guide->prints == NULL || guide->len == 0) {
        return false;
    }
    shunt_scanner_look(scanner, guide->len);
    const char *start = scanner->at;
    uint32_t first = p->guided;
    for (const char *from = text_at(scanner, after); from != NULL && p->guided < guide->count; p->guided++) {
        uint64_t print = guide->prints[p->guided];
        size_t len = print % PRINT_LENGTHS;
        uint32_t segment = segment_at(guide, p->guided);
        if (len == 0 || len > (size_t)(scanner->end - from) || print_of(from, len) != print ||
            has_bit(&p->seen, segment) || !mark_seen(p, segment)) {
            break;
        }
        from = scanner->at = from + len;
    }
    uint32_t count = p->guided - first;
    p->delta->bytes_skipped += (uint64_t)(scanner->at - start);
    p->changed_runs = count == guide->count ? 0 : p->changed_runs;
    if (count > 0 && count_entries(p, count)) {
        extend_run_with(p, guide, first, count);
    }
    return count > 0;
}

/* The print of the entry that was just parsed, if it is short, ends in a brace and is still in the window. */
static uint64_t print_since(const pass *p, uint64_t offset)
{
    const shunt_scanner *scanner = &p->scanner;
    const char *from = p->last->churns ? text_at(scanner, offset) : NULL;
    bool is_printable = from != NULL && scanner->at - from < PRINT_LENGTHS && scanner->at[-1] == '}';
    return is_printable ? print_of(from, (size_t)(scanner->at - from)) : 0;
}

/* Where the guide ends, so does the open run, so that the next one starts where it did. */
static void end_with_guide(pass *p)
{
    const run *guide = p->guide;
    if (guide != NULL && guide->prints != NULL && p->guided == guide->count && p->open_len >= SHORT_RUN) {
        p->in_step = close_run(p);
    }
}

/* Reads the entry that is next, or skips the whole run that starts with it. The one before ended at `after`, or 0. */
static void read_entries(pass *p, uint64_t after)
{
    shunt_scanner *scanner = &p->scanner;
    shunt_scanner_peek(scanner);
    uint64_t entry_at = shunt_scanner_offset(scanner);
    if (p->open.count == 0) {
        scanner->mark = scanner->at;
        p->open_at = entry_at;
    }
    if (p->in_step && p->expected < p->last->run_count) {
        if ((p->changed_runs < CHANGED_STREAK || !p->last->churns) && skip_run(p, p->expected)) {
            return;
        }
        p->changed_runs++;
        p->in_step = false;
        follow(p, p->expected, 0);
    }
    if (skip_entries(p, after)) {
        end_with_guide(p);
        return;
    }

    shunt_str name;
    uint32_t guess = p->guide != NULL && p->guided < p->guide->count ? segment_at(p->guide, p->guided) : 0;
    uint32_t segment = guess;
    if (!shunt_scanner_key(scanner, &name) ||
        !shunt_scanner_check(scanner, p->interner->segment(p->interner->context, name, &segment, scanner->err))) {
        return;
    }
    if (segment == guess) {
        p->guided++;
        p->in_step = false;
    } else {
        p->in_step = p->may_skip && skip_run_from(p, segment, shunt_scanner_offset(scanner) - entry_at);
    }

    uint32_t replicas;
    if (!p->in_step && count_entries(p, 1) && shunt_replica_reader_read(&p->replicas, scanner, &replicas) &&
        mark_seen(p, segment) && add_entry(p, segment, replicas)) {
        extend_run(p, segment, print_since(p, after));
        end_with_guide(p);
    }
}

/* Stops */

/* Between two entries, with no run open. */
static void consider_stop(pass *p)
{
    const shunt_bookmark *last = p->stop_count > 0 ? p->stops[p->stop_count - 1].bookmark : NULL;
    if (p->stop_count < SHUNT_MAX_BOOKMARKS && shunt_bookmark_is_due(&p->scanner, last)) {
        shunt_bookmark *bookmark = shunt_bookmark_new(&p->scanner);
        if (bookmark == NULL) {
            out_of_memory(p);
            return;
        }
        p->stops[p->stop_count++] = (shunt_assignment_stop){bookmark, p->run_count, p->entries};
    }
}

/* At the first entry: goes on from the latest stop up to which the stored bytes are the same as last time. */
static void resume_from_stop(pass *p)
{
    const shunt_assignment *last = p->last;
    uint64_t from = shunt_scanner_offset(&p->scanner);
    size_t count = p->may_skip && from == last->entries_at ? last->stop_count : 0;
    p->entries_at = from;
    if (count > 0 && !SHUNT_RESERVE(p->runs, p->run_capacity, last->run_count)) {
        out_of_memory(p);
    }
    while (count > 0 && !shunt_bookmark_resume(last->stops[count - 1].bookmark, &p->scanner)) {
        count--;
    }
    if (count > 0) {
        memcpy(p->stops, last->stops, count * sizeof *p->stops);
        p->stop_count = p->old_stops = count;
        p->run_count = p->expected = p->stops[count - 1].runs;
        p->entries = p->stops[count - 1].entries;
        memcpy(p->runs, last->runs, p->run_count * sizeof(run *));
        memset(p->fates, KEPT, p->run_count);
        p->delta->bytes_skipped += shunt_scanner_offset(&p->scanner) - from;
    }
}

static void free_stops(const shunt_assignment_stop *stops, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++) {
        shunt_bookmark_free(stops[i].bookmark);
    }
}

/* The record */

/* Forgets the entries read so far. */
static void drop_entries(pass *p)
{
    for (size_t i = 0; i < p->run_count; i++) {
        if (p->runs[i]->fresh) {
            free(p->runs[i]);
        }
    }
    memset(p->fates, DROPPED, p->last->run_count);
    p->run_count = p->seen.count = p->returned = p->entries = p->expected = 0;
    p->delta->count = p->delta->bytes_skipped = 0;
    free_stops(p->stops, p->old_stops, p->stop_count);
    p->stop_count = p->old_stops = 0;
    p->guide = NULL;
    p->repeats = false;
    p->in_step = p->may_skip;
}

static void read_map_fields(pass *p)
{
    shunt_scanner *scanner = &p->scanner;
    drop_entries(p); /* the last "mapFields" wins */
    bool more = shunt_scanner_first(scanner, '{');
    resume_from_stop(p);
    for (uint64_t after = 0; more; more = shunt_scanner_next(scanner, '{')) {
        if (p->last->churns && p->open.count == 0) {
            consider_stop(p);
        }
        read_entries(p, after);
        after = shunt_scanner_offset(scanner);
    }
    if (scanner->status == SHUNT_OK) {
        close_run(p);
    }
    scanner->mark = NULL;
}

/* Routing reads no list, but some ideal states have one for each segment, which earns them the same allowance. */
static void skip_list_fields(pass *p)
{
    shunt_scanner *scanner = &p->scanner;
    size_t entries = p->entries;
    p->entries = 0;
    for (bool more = shunt_scanner_first(scanner, '{'); more; more = shunt_scanner_next(scanner, '{')) {
        shunt_str name;
        if (count_entries(p, 1) && shunt_scanner_key(scanner, &name)) {
            shunt_scanner_skip(scanner);
        }
    }
    p->entries = entries;
}

bool shunt_pause_state_is_paused(shunt_str text)
{
    if (text.len == 0 || text.ptr[0] != '{') { /* which also keeps the scanner from taking it for gzip */
        return false;
    }
    bool paused = false;
    shunt_scanner scanner;
    shunt_scanner_init(&scanner, text.ptr, text.len, text.len, NULL);
    for (bool more = shunt_scanner_document(&scanner); more && shunt_scanner_key(&scanner, &text);
         more = shunt_scanner_next(&scanner, '{')) {
        if (shunt_str_is(text, "paused")) {
            paused = shunt_scanner_text(&scanner, &text) && shunt_str_is(text, "true");
        } else {
            shunt_scanner_skip(&scanner);
        }
    }
    shunt_scanner_fini(&scanner);
    return paused;
}

static void read_simple_fields(pass *p)
{
    shunt_scanner *scanner = &p->scanner;
    shunt_assignment_delta *delta = p->delta;
    bool has_pause_state = false; /* it outranks the older field, which an upgraded cluster may still hold */
    delta->disabled = delta->paused = false;
    delta->boundary_ms = 0;
    for (bool more = shunt_scanner_first(scanner, '{'); more; more = shunt_scanner_next(scanner, '{')) {
        shunt_str text;
        if (!shunt_scanner_key(scanner, &text)) {
            return;
        }
        bool is_enabled = shunt_str_is(text, "HELIX_ENABLED");
        bool is_boundary = shunt_str_is(text, "HYBRID_TABLE_TIME_BOUNDARY");
        bool is_pause_state = shunt_str_is(text, "pauseState");
        bool is_old_pause = shunt_str_is(text, "isTablePaused");
        if (!shunt_scanner_text(scanner, &text)) {
            return;
        }
        if (is_enabled) {
            delta->disabled = shunt_str_is_nocase(text, "false");
        } else if (is_pause_state && text.ptr != NULL) {
            has_pause_state = true;
            delta->paused = shunt_pause_state_is_paused(text);
        } else if (is_old_pause && !has_pause_state) {
            delta->paused = shunt_str_is_nocase(text, "true");
        } else if (is_boundary && !shunt_str_to_i64(text.ptr != NULL ? text : SHUNT_STR("0"), &delta->boundary_ms)) {
            shunt_scanner_fail(scanner, SHUNT_ERR_CORRUPT, "HYBRID_TABLE_TIME_BOUNDARY is '%.*s', not epoch ms",
                               SHUNT_STR_ARG(text));
        }
    }
}

static shunt_status read_record(pass *p, const void *bytes, size_t len, shunt_error *err)
{
    shunt_scanner *scanner = &p->scanner;
    drop_entries(p);
    shunt_scanner_init(scanner, bytes, len, SHUNT_BASE_TEXT_BYTES, err);
    for (bool more = shunt_scanner_document(scanner); more; more = shunt_scanner_next(scanner, '{')) {
        shunt_str name;
        if (!shunt_scanner_key(scanner, &name)) {
            break;
        }
        if (shunt_str_is(name, "mapFields")) {
            read_map_fields(p);
        } else if (shunt_str_is(name, "simpleFields")) {
            read_simple_fields(p);
        } else if (shunt_str_is(name, "listFields")) {
            skip_list_fields(p);
        } else {
            shunt_scanner_skip(scanner);
        }
    }
    p->delta->bytes_parsed += shunt_scanner_offset(scanner) - p->delta->bytes_skipped;
    return shunt_scanner_finish(scanner);
}

/* Adds to the delta the segments of dropped runs that did not come again. Returns how many did. */
static size_t add_departures(pass *p)
{
    size_t returned = 0;
    for (size_t i = 0; i < p->last->run_count; i++) {
        const run *old = p->last->runs[i];
        for (uint32_t j = 0; p->fates[i] == DROPPED && j < old->count; j++) {
            if (has_bit(&p->seen, segment_at(old, j))) {
                returned++;
            } else {
                add_entry(p, segment_at(old, j), 0);
            }
        }
    }
    return returned;
}

static shunt_status read_delta(pass *p, const void *bytes, size_t len, shunt_error *err)
{
    shunt_status status = read_record(p, bytes, len, err);
    if (status != SHUNT_OK) {
        return status;
    }
    if (add_departures(p) < p->returned && p->scanner.status == SHUNT_OK) {
        /* A segment stands both in a run that was skipped and in text that was parsed. Only the order can settle it. */
        p->may_skip = false;
        status = read_record(p, bytes, len, err);
        if (status != SHUNT_OK) {
            return status;
        }
        add_departures(p);
    }
    if (!shunt_ids_extend(&p->last->present, p->seen.count)) {
        out_of_memory(p);
    }
    return p->scanner.status;
}

/* Makes this pass the last version. Cannot fail. */
static void remember(pass *p)
{
    shunt_assignment *last = p->last;
    for (size_t i = 0; i < p->delta->count; i++) {
        uint32_t segment = p->delta->entries[i].segment;
        uint32_t *word = &last->present.items[segment / 32];
        *word = (*word & ~(1U << segment % 32)) | (uint32_t)has_bit(&p->seen, segment) << segment % 32;
    }
    for (size_t i = 0; i < last->run_count; i++) {
        if (p->fates[i] != KEPT) {
            free(last->runs[i]);
        }
    }
    for (size_t i = 0; i < p->run_count; i++) {
        p->runs[i]->fresh = false;
        if (p->repeats) { /* an entry that was overridden must be parsed if it ever stands alone */
            p->runs[i]->len = 0;
        }
    }
    free_stops(last->stops, p->old_stops, last->stop_count);
    free_stops(p->stops, 0, p->repeats ? p->stop_count : 0);
    memcpy(last->stops, p->stops, sizeof p->stops);
    last->stop_count = p->repeats ? 0 : p->stop_count;
    last->entries_at = p->entries_at;
    free(last->runs);
    last->runs = p->runs;
    last->run_count = p->run_count;
}

shunt_status shunt_assignment_read(shunt_assignment *last, const void *bytes, size_t len,
                                   const shunt_interner *interner, shunt_assignment_delta *delta, shunt_error *err)
{
    *delta = (shunt_assignment_delta){0};
    pass *p = calloc(1, sizeof *p + last->run_count);
    if (p == NULL) {
        return shunt_fail_memory(err);
    }
    p->fates = (uint8_t *)(p + 1);
    p->interner = p->replicas.interner = interner;
    p->last = last;
    p->delta = delta;
    p->may_skip = true;

    shunt_status status = read_delta(p, bytes, len, err);
    if (status == SHUNT_OK) {
        remember(p);
    } else {
        drop_entries(p);
        free(p->runs);
    }
    shunt_index_fini(&p->starts);
    shunt_ids_fini(&p->open);
    shunt_ids_fini(&p->seen);
    free(p->prints);
    free(p->replicas.replicas);
    free(p);
    return status;
}

void shunt_assignment_fini(shunt_assignment *assignment)
{
    for (size_t i = 0; i < assignment->run_count; i++) {
        free(assignment->runs[i]);
    }
    free(assignment->runs);
    free_stops(assignment->stops, 0, assignment->stop_count);
    shunt_ids_fini(&assignment->present);
    *assignment = (shunt_assignment){0};
}
