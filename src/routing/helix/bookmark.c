#include "routing/helix/bookmark.h"

#include <stdlib.h>

#include "common/base/hash.h"

enum { LEAST_TEXT_BETWEEN = (4 << 20) / SHUNT_HELIX_SHRINK, MOST_UNREAD = (32 << 10) / SHUNT_HELIX_SHRINK };

struct shunt_bookmark {
    shunt_inflater *inflater;
    size_t depth; /* of the data that led here */
    shunt_digest digest;
    uint64_t offset, max_bytes;
    uint32_t crc; /* of the text before `offset` */
    size_t unread;
    char window[]; /* what was inflated beyond it */
};

bool shunt_bookmark_is_due(const shunt_scanner *scanner, const shunt_bookmark *last)
{
    if (scanner->inflater == NULL || scanner->status != SHUNT_OK || scanner->end - scanner->at > MOST_UNREAD ||
        shunt_scanner_offset(scanner) < (last != NULL ? last->offset : 0) + LEAST_TEXT_BETWEEN) {
        return false;
    }
    size_t len = shunt_inflater_input(scanner->inflater).len;
    size_t depth = shunt_inflater_depth(scanner->inflater);
    return depth <= len && depth >= (last != NULL ? last->depth : 0) + len / (SHUNT_MAX_BOOKMARKS + 1);
}

shunt_bookmark *shunt_bookmark_new(const shunt_scanner *scanner)
{
    uint64_t offset = shunt_scanner_offset(scanner);
    size_t unsummed = (size_t)(offset - scanner->summed);
    size_t unread = (size_t)(scanner->end - scanner->at);
    shunt_bookmark *bookmark = malloc(sizeof *bookmark + unread);
    shunt_inflater *inflater = bookmark != NULL ? shunt_inflater_save(scanner->inflater) : NULL;
    if (inflater == NULL) {
        free(bookmark);
        return NULL;
    }
    size_t depth = shunt_inflater_depth(inflater);
    *bookmark = (shunt_bookmark){.inflater = inflater,
                                 .depth = depth,
                                 .digest = shunt_digest_of(shunt_inflater_input(inflater).ptr, depth),
                                 .offset = offset,
                                 .max_bytes = scanner->max_bytes,
                                 .crc = shunt_crc_add(scanner->crc, scanner->at - unsummed, unsummed),
                                 .unread = unread};
    memcpy(bookmark->window, scanner->at, unread);
    return bookmark;
}

bool shunt_bookmark_resume(const shunt_bookmark *bookmark, shunt_scanner *scanner)
{
    if (scanner->inflater == NULL || scanner->status != SHUNT_OK) {
        return false;
    }
    shunt_str input = shunt_inflater_input(scanner->inflater);
    if (input.len < bookmark->depth ||
        !shunt_digest_equal(bookmark->digest, shunt_digest_of(input.ptr, bookmark->depth))) {
        return false;
    }
    shunt_inflater_restore(scanner->inflater, bookmark->inflater);
    scanner->at = memcpy(scanner->buffer, bookmark->window, bookmark->unread);
    scanner->end = scanner->at + bookmark->unread;
    scanner->window_offset = scanner->summed = bookmark->offset;
    scanner->max_bytes = bookmark->max_bytes;
    scanner->crc = bookmark->crc;
    return true;
}

void shunt_bookmark_free(shunt_bookmark *bookmark)
{
    free(bookmark->inflater);
    free(bookmark);
}
