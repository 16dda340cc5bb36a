#include "routing/helix/replica_reader.h"

#include "common/base/array.h"

static shunt_replica_state state_named(shunt_str name)
{
    if (shunt_str_is(name, "ONLINE")) {
        return SHUNT_STATE_ONLINE;
    }
    if (shunt_str_is(name, "CONSUMING")) {
        return SHUNT_STATE_CONSUMING;
    }
    if (shunt_str_is(name, "OFFLINE")) {
        return SHUNT_STATE_OFFLINE;
    }
    if (shunt_str_is(name, "ERROR")) {
        return SHUNT_STATE_ERROR;
    }
    return name.ptr != NULL ? SHUNT_STATE_OTHER : SHUNT_STATE_MISSING;
}

static bool parse_replicas(shunt_replica_reader *reader, shunt_scanner *scanner, uint32_t *id)
{
    const shunt_interner *interner = reader->interner;
    size_t count = 0;
    for (bool more = shunt_scanner_first(scanner, '{'); more; more = shunt_scanner_next(scanner, '{')) {
        if (count == SHUNT_MAX_REPLICAS) {
            return shunt_scanner_fail(scanner, SHUNT_ERR_TOO_BIG, "a segment has more than the limit of %d replicas",
                                      SHUNT_MAX_REPLICAS);
        }
        if (!SHUNT_RESERVE(reader->replicas, reader->capacity, count + 1)) {
            return shunt_scanner_check(scanner, shunt_fail_memory(scanner->err));
        }
        shunt_replica *replica = &reader->replicas[count++];
        shunt_str text;
        if (!shunt_scanner_key(scanner, &text) ||
            !shunt_scanner_check(scanner, interner->server(interner->context, text, &replica->server, scanner->err)) ||
            !shunt_scanner_text(scanner, &text)) {
            return false;
        }
        replica->state = state_named(text);
    }
    return scanner->status == SHUNT_OK &&
           shunt_scanner_check(scanner,
                               interner->replicas(interner->context, reader->replicas, count, id, scanner->err));
}

bool shunt_replica_reader_read(shunt_replica_reader *reader, shunt_scanner *scanner, uint32_t *id)
{
    *id = 0;
    if (shunt_scanner_peek(scanner) != '{') {
        shunt_scanner_first(scanner, '{'); /* takes a null, or fails */
        return scanner->status == SHUNT_OK;
    }
    const char *brace = shunt_find_brace(scanner->at, scanner->end);
    if (brace == NULL) {
        return parse_replicas(reader, scanner, id);
    }
    size_t len = (size_t)(brace + 1 - scanner->at);
    shunt_digest digest = shunt_digest_of(scanner->at, len);
    struct shunt_known_map *known = &reader->known[digest.low % SHUNT_KNOWN_MAPS];
    if (known->id != 0 && shunt_digest_equal(known->digest, digest)) {
        *id = known->id;
        scanner->at += len;
        return true;
    }
    uint64_t end = shunt_scanner_offset(scanner) + len;
    if (!parse_replicas(reader, scanner, id)) {
        return false;
    }
    if (shunt_scanner_offset(scanner) == end) { /* otherwise that brace was inside a string */
        *known = (struct shunt_known_map){digest, *id};
    }
    return true;
}
