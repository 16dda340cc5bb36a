/* A query log, through to its audit. Words from: routing/audit/[ls][ohq]*.c routing/sql/parse_*.c */
#include "common/base/inflate.h"
#include "fuzz/cluster.h"
#include "routing/audit/audit.h"
#include "routing/audit/audit_json.h"

/* Appends the answer, or nothing if the log is refused. Returns how many queries were read. */
static uint64_t audit_in_pieces(const shunt_snapshot *snapshot, shunt_str log, size_t piece, shunt_buf *out)
{
    shunt_audit_options options = {
        .route = {.size = sizeof options.route, .now_ms = FUZZ_NOW_MS}, .lists_unread = true, .max_bytes = 1 << 18};
    shunt_audit *audit;
    shunt_error err;
    FUZZ_CHECK(shunt_audit_new(snapshot, &options, &audit, &err) == SHUNT_OK);
    shunt_audit_begin_file(audit, "log");
    shunt_status status = SHUNT_OK;
    for (size_t at = 0; status == SHUNT_OK && at < log.len; at += piece) {
        status = shunt_audit_feed(audit, (shunt_str){log.ptr + at, SHUNT_MIN(piece, log.len - at)}, &err);
    }
    const shunt_audit_findings *found = NULL;
    uint64_t counted = 0;
    if (status == SHUNT_OK && (status = shunt_audit_end_file(audit, &err)) == SHUNT_OK) {
        FUZZ_CHECK(shunt_audit_finish(audit, &found, &err) == SHUNT_OK);
        for (size_t i = 0; i < found->shape_count; i++) {
            counted += found->shapes[i]->count;
        }
        for (size_t i = 0; i < found->suggestion_count; i++) {
            FUZZ_CHECK(found->suggestions[i].after.load.segments <= found->suggestions[i].before.load.segments);
        }
        FUZZ_CHECK(counted == found->queries);
        shunt_write_audit(out, found);
    }
    FUZZ_CHECK(status != SHUNT_ERR_NO_MEMORY);
    shunt_audit_free(audit);
    return counted;
}

bool fuzz_one(shunt_str input)
{
    static shunt_router *router;
    static const shunt_snapshot *snapshot;
    if (router == NULL) {
        router = fuzz_router_new();
        FUZZ_CHECK(shunt_snapshot_acquire(router, &snapshot, NULL) == SHUNT_OK);
    }
    shunt_buf whole = {0}, pieces = {0};
    uint64_t queries = audit_in_pieces(snapshot, input, input.len, &whole);
    audit_in_pieces(snapshot, input, 1 + input.len % 7, &pieces);
    /* Damaged gzip data may be found out at another byte. */
    FUZZ_CHECK(shunt_is_gzip(input.ptr, input.len) || shunt_str_equal(shunt_buf_str(&whole), shunt_buf_str(&pieces)));
    shunt_buf_fini(&whole);
    shunt_buf_fini(&pieces);
    return queries > 0;
}
