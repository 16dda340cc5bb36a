/* Segments here are named "s<id>" and have one replica, on "server<id>", so ids need no table. */
#include "support/unit.h"

#include "common/base/random.h"
#include "routing/helix/assignment.h"
#include "support/gzip_text.h"

enum { IDS = 5000, MOST_ENTRIES = 6000 };

static shunt_status number_after(shunt_str name, const char *prefix, uint32_t *id, shunt_error *err)
{
    int64_t value;
    if (!shunt_str_strip_prefix(&name, prefix) || !shunt_str_to_i64(name, &value) || value < 1 || value >= IDS) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "a strange name");
    }
    *id = (uint32_t)value;
    return SHUNT_OK;
}

static shunt_status intern_segment(void *context, shunt_str name, uint32_t *id, shunt_error *err)
{
    (void)context;
    return number_after(name, "s", id, err);
}

static shunt_status intern_server(void *context, shunt_str name, uint16_t *id, shunt_error *err)
{
    (void)context;
    uint32_t wide = 0;
    shunt_status status = number_after(name, "server", &wide, err);
    *id = (uint16_t)wide;
    return status;
}

static shunt_status intern_replicas(void *context, shunt_replica *replicas, size_t count, uint32_t *id,
                                    shunt_error *err)
{
    (void)context;
    (void)err;
    *id = count > 0 ? replicas[0].server : IDS;
    return SHUNT_OK;
}

/* What the deltas have added up to. */
typedef struct follower {
    shunt_assignment last;
    uint32_t server_of[IDS];
    shunt_assignment_delta delta;
    shunt_error err;
} follower;

static shunt_status follow(follower *f, shunt_str bytes)
{
    static const shunt_interner interner = {NULL, intern_segment, intern_server, intern_replicas};
    shunt_status status = shunt_assignment_read(&f->last, bytes.ptr, bytes.len, &interner, &f->delta, &f->err);
    for (size_t i = 0; status == SHUNT_OK && i < f->delta.count; i++) {
        f->server_of[f->delta.entries[i].segment] = f->delta.entries[i].replicas;
    }
    free(f->delta.entries);
    return status;
}

typedef struct version {
    struct entry {
        uint32_t segment, server; /* server 0: a null */
        uint32_t blanks;
    } entries[MOST_ENTRIES];
    uint32_t count;
} version;

static void write_version(const version *v, bool gzip, shunt_buf *out)
{
    shunt_buf text = {0};
    shunt_buf_printf(&text, "{\"simpleFields\":{\"NUM_PARTITIONS\":\"%u\"},\"mapFields\":{", v->count);
    for (uint32_t i = 0; i < v->count; i++) {
        const struct entry *e = &v->entries[i];
        shunt_buf_printf(&text, "%s\n\"s%u\"%*s:", i > 0 ? "," : "", e->segment, (int)e->blanks, "");
        if (e->server == 0) {
            shunt_buf_puts(&text, "null");
        } else { /* one state in eight hides a brace */
            shunt_buf_printf(&text, "{\"server%u\":\"%s\"%90s}", e->server, e->server % 8 == 0 ? "}" : "ONLINE", "");
        }
    }
    shunt_buf_puts(&text, "}}");
    shunt_buf_clear(out);
    if (gzip) {
        gzip_text(out, shunt_buf_str(&text));
    } else {
        shunt_buf_append(out, text.data, text.len);
    }
    shunt_buf_fini(&text);
}

static void fill(version *v, uint32_t count)
{
    for (v->count = 0; v->count < count; v->count++) {
        v->entries[v->count] = (struct entry){2 * v->count + 2, 1 + v->count % 20, 0};
    }
}

static void splice(version *v, uint32_t at, uint32_t removed, const struct entry *added, uint32_t count)
{
    if (v->count + count <= MOST_ENTRIES) {
        memmove(v->entries + at + count, v->entries + at + removed, (v->count - at - removed) * sizeof *added);
        memcpy(v->entries + at, added, count * sizeof *added);
        v->count += count - removed;
    }
}

static void mutate(version *v, shunt_random *random)
{
    static struct entry block[400];
    uint32_t at = shunt_random_below(random, v->count);
    uint32_t span = shunt_random_below(random, SHUNT_MIN(SHUNT_COUNT(block), v->count - at));
    memcpy(block, v->entries + at, span * sizeof *block);
    struct entry fresh = {1 + shunt_random_below(random, IDS - 1), shunt_random_below(random, 30), 0};
    switch (shunt_random_below(random, 8)) {
    case 0: /* may repeat a key */
        splice(v, at, 0, &fresh, 1);
        break;
    case 1:
        splice(v, at, v->count > 1000 ? span : 0, block, 0);
        break;
    case 2: /* moves whole runs */
        splice(v, at, span, block, 0);
        splice(v, shunt_random_below(random, v->count), 0, block, span);
        break;
    case 3: /* repeats whole runs */
        splice(v, shunt_random_below(random, v->count), 0, block, shunt_random_below(random, 4) == 0 ? span : 0);
        break;
    case 4: /* makes an entry longer than the scanner's reach */
        v->entries[at].blanks = shunt_random_below(random, 4) == 0 ? 70000 : 3;
        break;
    case 5:
        fill(v, shunt_random_below(random, 3) == 0 ? 2400 : v->count < 2400 ? v->count : 2399);
        break;
    case 6: /* changes an entry here and there in many runs */
        for (uint32_t i = at % 7; i < v->count; i += 1 + shunt_random_below(random, 60)) {
            v->entries[i].server = fresh.server;
        }
        break;
    default:
        v->entries[at].server = fresh.server;
    }
}

static void assert_follows(const follower *f, const version *v)
{
    static uint32_t expected[IDS];
    memset(expected, 0, sizeof expected);
    for (uint32_t i = 0; i < v->count; i++) {
        expected[v->entries[i].segment] = v->entries[i].server;
    }
    assert_memory_equal(f->server_of, expected, sizeof expected);
}

static void add_up_deltas(bool churns)
{
    static version v;
    static follower f;
    f = (follower){.last.churns = churns};
    shunt_random random = {7 + churns};
    shunt_buf bytes = {0};
    uint64_t skipped = 0;
    fill(&v, 2400);
    for (int step = 0; step < 250; step++) {
        mutate(&v, &random);
        write_version(&v, shunt_random_below(&random, 2) == 0, &bytes);
        if (shunt_random_below(&random, 6) == 0) { /* a version that is cut must leave no trace */
            assert_int_not_equal(follow(&f, (shunt_str){bytes.data, shunt_random_below(&random, (uint32_t)bytes.len)}),
                                 SHUNT_OK);
            continue;
        }
        assert_ok(follow(&f, shunt_buf_str(&bytes)), f.err);
        assert_follows(&f, &v);
        skipped += f.delta.bytes_skipped;
    }
    assert_true(skipped > 10 << 20);
    shunt_assignment_fini(&f.last);
    shunt_buf_fini(&bytes);
}

static void deltas_add_up_to_each_version(void **state)
{
    (void)state;
    add_up_deltas(false);
    add_up_deltas(true);
}

static void a_lost_server_parses_little_but_its_own_entries(void **state)
{
    static version v;
    static follower f = {.last.churns = true};
    (void)state;
    shunt_buf bytes = {0};
    fill(&v, 2400);
    for (uint32_t i = 0; i < v.count; i++) {
        v.entries[i].server = 1 + i % 40 * 8;
    }
    for (int round = 0; round < 2; round++) {
        write_version(&v, true, &bytes);
        assert_ok(follow(&f, shunt_buf_str(&bytes)), f.err);
        assert_follows(&f, &v);
        for (uint32_t i = 5; i < v.count; i += 40) {
            v.entries[i].server = 2;
        }
    }
    assert_in_range(f.delta.count, 60, 120);
    shunt_assignment_fini(&f.last);
    shunt_buf_fini(&bytes);
}

/* Each 600 entries are a gzip member of 3 MB, so that an edit leaves the stored bytes before its member as they were.
 */
static void write_in_members(const version *v, shunt_buf *out)
{
    shunt_buf text = {0};
    shunt_buf_clear(out);
    for (uint32_t i = 0; i < v->count; i++) {
        shunt_buf_printf(&text, "%s\"s%u\":{\"server%u\":\"ONLINE\"%5000s}%s", i > 0 ? "," : "{\"mapFields\":{",
                         v->entries[i].segment, v->entries[i].server, "", i + 1 == v->count ? "}}" : "");
        if (i % 600 == 599 || i + 1 == v->count) {
            gzip_text(out, shunt_buf_str(&text));
            shunt_buf_clear(&text);
        }
    }
    shunt_buf_fini(&text);
}

static void stored_bytes_that_start_the_same_are_resumed(void **state)
{
    static const struct {
        uint32_t at, segment; /* segment 0 keeps the name */
        size_t stops_kept;
    } edits[] = {{2399, 0, 2}, {1300, 0, 1}, {0, 0, 0}, {2300, 1, 2}, {2350, 2, 0}, {2350, 3, 0}, {2399, 0, 2}};
    static version v;
    static follower f = {.last.churns = true};
    (void)state;
    shunt_buf bytes = {0};
    fill(&v, 2400);
    write_in_members(&v, &bytes);
    assert_ok(follow(&f, shunt_buf_str(&bytes)), f.err);
    for (size_t i = 0; i < SHUNT_COUNT(edits); i++) {
        struct entry *e = &v.entries[edits[i].at];
        *e = (struct entry){edits[i].segment != 0 ? edits[i].segment : e->segment, e->server + 1, 0};
        write_in_members(&v, &bytes);
        bytes.data[bytes.len - 6] ^= 1; /* the last member's CRC */
        assert_int_equal(follow(&f, shunt_buf_str(&bytes)), SHUNT_ERR_CORRUPT);
        bytes.data[bytes.len - 6] ^= 1;

        shunt_assignment before = f.last;
        assert_ok(follow(&f, shunt_buf_str(&bytes)), f.err);
        assert_follows(&f, &v);
        size_t kept = 0;
        while (kept < SHUNT_MIN(before.stop_count, f.last.stop_count) &&
               before.stops[kept].bookmark == f.last.stops[kept].bookmark) {
            kept++;
        }
        assert_int_equal(kept, edits[i].stops_kept);
    }
    shunt_assignment_fini(&f.last);
    shunt_buf_fini(&bytes);
}

static void a_small_edit_parses_little_however_many_came_before(void **state)
{
    static version v;
    static follower f;
    (void)state;
    shunt_random random = {8};
    shunt_buf bytes = {0};
    fill(&v, 2400);
    write_version(&v, true, &bytes);
    assert_ok(follow(&f, shunt_buf_str(&bytes)), f.err);
    size_t first_runs = f.last.run_count;
    for (uint32_t step = 0; step < 150; step++) {
        uint32_t at = step % 3 == 0 ? 0 : step % 3 == 1 ? v.count : shunt_random_below(&random, v.count);
        splice(&v, at, 0, &(struct entry){2 * step + 1, 5, 0}, 1);
        write_version(&v, step % 8 == 0, &bytes);
        assert_ok(follow(&f, shunt_buf_str(&bytes)), f.err);
        assert_in_range(f.delta.bytes_parsed, 1, 26 << 10);
    }
    assert_in_range(f.last.run_count, first_runs, 2 * first_runs + 4);
    assert_ok(follow(&f, shunt_buf_str(&bytes)), f.err);
    assert_int_equal(f.delta.count, 0);
    shunt_assignment_fini(&f.last);
    shunt_buf_fini(&bytes);
}

static void the_last_of_repeated_members_wins(void **state)
{
    static follower f;
    (void)state;
    assert_ok(follow(&f, SHUNT_STR("{\"mapFields\":{\"s1\":{\"server1\":\"ONLINE\"}}}")), f.err);
    assert_ok(follow(&f, SHUNT_STR("{\"mapFields\":{\"s1\":{\"server1\":\"ONLINE\"}},\"mapFields\":{\"s2\":{}},"
                                   "\"simpleFields\":{\"HELIX_ENABLED\":\"False\",\"HYBRID_TABLE_TIME_BOUNDARY\":7}}")),
              f.err);
    assert_int_equal(f.server_of[1], 0);
    assert_int_equal(f.server_of[2], IDS);
    assert_true(f.delta.disabled);
    assert_int_equal(f.delta.boundary_ms, 7);
    shunt_assignment_fini(&f.last);
}

static void inflate_bombs_are_refused_early(void **state)
{
    static const struct {
        const char *head, *unit, *says;
    } cases[] = {
        {"{", " ", "inflates past the limit of 16777216 bytes"},
        {"{\"mapFields\":{\"", "s", "inflates past the limit"},
        {"{\"other\":[", "0,", "inflates past the limit"},
        {"{\"other\":", "[", "deeper than the limit"},
        {"{\"mapFields\":{\"s1\":{", "\"server1\":\"ONLINE\",", "limit of 30000 replicas"},
    };
    static follower f;
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_buf bytes = {0};
        gzip_bomb(&bytes, cases[i].head, cases[i].unit, 8192);
        if (follow(&f, shunt_buf_str(&bytes)) != SHUNT_ERR_TOO_BIG || strstr(f.err.message, cases[i].says) == NULL) {
            fail_msg("%s: %s", cases[i].head, f.err.message);
        }
        assert_in_range(f.delta.bytes_parsed, 1, 17 << 20);
        shunt_buf_fini(&bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deltas_add_up_to_each_version),
        cmocka_unit_test(a_lost_server_parses_little_but_its_own_entries),
        cmocka_unit_test(stored_bytes_that_start_the_same_are_resumed),
        cmocka_unit_test(a_small_edit_parses_little_however_many_came_before),
        cmocka_unit_test(the_last_of_repeated_members_wins),
        cmocka_unit_test(inflate_bombs_are_refused_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
