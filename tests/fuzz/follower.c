#include "fuzz/follower.h"

#include <zlib.h>

#include "common/base/hash.h"
#include "routing/helix/znrecord.h"

enum { NO_REPLICAS = 1 };

static shunt_status intern_segment(void *context, shunt_str name, uint32_t *id, shunt_error *err)
{
    (void)err;
    fuzz_follower *follower = context;
    uint32_t *known = shunt_map_get(&follower->segments, name);
    if (known == NULL) {
        known = shunt_arena_alloc(&follower->arena, 1, sizeof *known);
        FUZZ_CHECK(known != NULL &&
                   shunt_map_put(&follower->segments, shunt_arena_copy(&follower->arena, name), known));
        *known = (uint32_t)SHUNT_MAX(follower->replicas.count, 1);
        FUZZ_CHECK(shunt_ids_extend(&follower->replicas, *known + 1));
    }
    *id = *known;
    return SHUNT_OK;
}

static uint16_t server_id(shunt_str name)
{
    return (uint16_t)(shunt_hash_str(name) | 1);
}

static shunt_status intern_server(void *context, shunt_str name, uint16_t *id, shunt_error *err)
{
    (void)context;
    (void)err;
    *id = server_id(name);
    return SHUNT_OK;
}

static uint32_t add_replica(uint32_t id, shunt_replica replica)
{
    return (id * 1000003U + replica.server * 8U + replica.state) | 1U << 31;
}

static shunt_status intern_replicas(void *context, shunt_replica *replicas, size_t count, uint32_t *id,
                                    shunt_error *err)
{
    (void)context;
    (void)err;
    *id = NO_REPLICAS;
    for (size_t i = 0; i < count; i++) {
        *id = add_replica(*id, replicas[i]);
    }
    return SHUNT_OK;
}

static uint32_t id_of_entry(shunt_fields entry)
{
    uint32_t id = NO_REPLICAS;
    for (size_t i = 0; i < entry.count; i++) {
        shunt_str text = entry.items[i].value;
        shunt_replica_state state = text.ptr == NULL                  ? SHUNT_STATE_MISSING
                                    : shunt_str_is(text, "ONLINE")    ? SHUNT_STATE_ONLINE
                                    : shunt_str_is(text, "CONSUMING") ? SHUNT_STATE_CONSUMING
                                    : shunt_str_is(text, "OFFLINE")   ? SHUNT_STATE_OFFLINE
                                    : shunt_str_is(text, "ERROR")     ? SHUNT_STATE_ERROR
                                                                      : SHUNT_STATE_OTHER;
        id = add_replica(id, (shunt_replica){server_id(entry.items[i].key), state});
    }
    return id == NO_REPLICAS ? 0 : id;
}

static void check_sum(fuzz_follower *follower, const shunt_znrecord *record)
{
    size_t expected = 0, held = 0;
    for (size_t i = 0; i < record->map_count; i++) {
        const uint32_t *segment = shunt_map_get(&follower->segments, record->maps[i].key);
        uint32_t id = id_of_entry(record->maps[i].fields);
        FUZZ_CHECK(segment != NULL && follower->replicas.items[*segment] == id);
        expected += id != 0;
    }
    for (size_t i = 0; i < follower->replicas.count; i++) {
        held += follower->replicas.items[i] != 0;
    }
    FUZZ_CHECK(held == expected);
}

bool fuzz_follow(fuzz_follower *follower, shunt_str bytes)
{
    const shunt_interner interner = {follower, intern_segment, intern_server, intern_replicas};
    shunt_assignment_delta delta;
    shunt_error err, whole_err;
    bool read = shunt_assignment_read(&follower->last, bytes.ptr, bytes.len, &interner, &delta, &err) == SHUNT_OK;
    for (size_t i = 0; read && i < delta.count; i++) {
        uint32_t id = delta.entries[i].replicas;
        follower->replicas.items[delta.entries[i].segment] = id == NO_REPLICAS ? 0 : id;
    }
    free(delta.entries);

    shunt_arena arena = {0};
    shunt_znrecord record;
    if (shunt_znrecord_parse(bytes.ptr, bytes.len, &arena, &record, &whole_err) == SHUNT_OK) {
        FUZZ_CHECK(read || strstr(err.message, "HYBRID_TABLE_TIME_BOUNDARY") != NULL);
        if (read) {
            check_sum(follower, &record);
            FUZZ_CHECK(delta.disabled ==
                       shunt_str_is_nocase(shunt_fields_get(record.simple, "HELIX_ENABLED"), "false"));
        }
    } else if (read) { /* it skips the id and the lists, whatever their shape; but what it has seen must not matter */
        shunt_assignment cold = {0};
        FUZZ_CHECK(shunt_assignment_read(&cold, bytes.ptr, bytes.len, &interner, &delta, &err) == SHUNT_OK);
        FUZZ_CHECK(strstr(whole_err.message, "gzip") == NULL);
        free(delta.entries);
        shunt_assignment_fini(&cold);
    }
    shunt_arena_fini(&arena);
    return read;
}

void fuzz_follower_fini(fuzz_follower *follower)
{
    shunt_assignment_fini(&follower->last);
    shunt_map_fini(&follower->segments);
    shunt_arena_fini(&follower->arena);
    shunt_ids_fini(&follower->replicas);
}

void fuzz_gzip(shunt_buf *out, shunt_str text, size_t member_bytes, int level)
{
    enum { GZIP_WINDOW_BITS = 10 + 16, LEAST_MEMORY = 1 };
    z_stream stream = {0};
    FUZZ_CHECK(deflateInit2(&stream, level, Z_DEFLATED, GZIP_WINDOW_BITS, LEAST_MEMORY, Z_DEFAULT_STRATEGY) == Z_OK);
    size_t at = 0;
    do {
        stream.next_in = (Bytef *)text.ptr + at;
        stream.avail_in = (uInt)SHUNT_MIN(member_bytes, text.len - at);
        stream.avail_out = 2 * stream.avail_in + 64;
        stream.next_out = (Bytef *)shunt_buf_reserve(out, stream.avail_out);
        at += stream.avail_in;
        FUZZ_CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
        out->len += stream.total_out;
        deflateReset(&stream);
    } while (at < text.len);
    deflateEnd(&stream);
}
