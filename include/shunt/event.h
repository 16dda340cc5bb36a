/* What an insert touches, and who wants it: events, path patterns, and matching the one against the other.
 *
 * An event holds, for each device of one insert, the union of its measurement names in the order in which they were
 * first seen. Names and paths are compared byte by byte, so give them in IoTDB's canonical form.
 *
 * Threads: one at a time for an event or a matcher. A pattern that is no longer added to may be shared. */
#ifndef SHUNT_EVENT_H
#define SHUNT_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shunt/error.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shunt_event shunt_event;
typedef struct shunt_pattern shunt_pattern;
typedef struct shunt_matcher shunt_matcher;

/**
 * A list of names as Thrift's binary protocol sends it: for each, a big-endian 32-bit length and that many bytes. A
 * length of -1 is a null name. A list that is cut short ends before the name that is cut.
 */
typedef struct shunt_name_list {
    const char *bytes;
    size_t len;
} shunt_name_list;

/** Takes the first name off the list; *name is NULL for a null one. False at the end. */
SHUNT_API bool shunt_name_list_next(shunt_name_list *list, const char **name, size_t *len);

SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_event_new(shunt_event **out, shunt_error *err);

/** NULL is allowed. */
SHUNT_API void shunt_event_free(shunt_event *event);

/** Empties the event for the next insert. It keeps its memory, so a load that it has seen allocates nothing. */
SHUNT_API void shunt_event_reset(shunt_event *event);

/**
 * Adds a row or a tablet. The device's path and the names are borrowed until the next reset. A list that equals the
 * device's first costs one comparison of bytes, and none if it is the same memory.
 *
 * Errors: SHUNT_ERR_NO_MEMORY, after which the event must be reset.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_event_add(shunt_event *event, const char *path, size_t len,
                                                        shunt_name_list names, shunt_error *err);

/** Works out the unions. Call it once, after the last add. Errors: as above. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_event_finish(shunt_event *event, shunt_error *err);

typedef struct shunt_event_device {
    const char *path;
    size_t path_len;
    /** For a device that was added once, its own list, repeats and all. Otherwise each name, and null, at most once. */
    shunt_name_list names;
} shunt_event_device;

/** The devices of a finished event, in the order in which they were first added. */
SHUNT_API size_t shunt_event_device_count(const shunt_event *event);
SHUNT_API const shunt_event_device *shunt_event_device_at(const shunt_event *event, size_t index);

typedef enum shunt_pattern_rule {
    SHUNT_PATTERN_INCLUDE = 0,        /**< A path with wildcards: `*` is one node or a part of one, `**` one or more. */
    SHUNT_PATTERN_EXCLUDE = 1,        /**< The same. */
    SHUNT_PATTERN_INCLUDE_PREFIX = 2, /**< The first bytes of a series' path, with no regard for nodes. */
    SHUNT_PATTERN_EXCLUDE_PREFIX = 3  /**< The same. */
} shunt_pattern_rule;

/** A pattern takes a series if an inclusion matches it and no exclusion does. A new one takes none. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_pattern_new(shunt_pattern **out, shunt_error *err);

/** NULL is allowed. */
SHUNT_API void shunt_pattern_free(shunt_pattern *pattern);

/** Errors: SHUNT_ERR_INVALID; SHUNT_ERR_TOO_BIG past 1,024 rules, or 63 nodes in one. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_pattern_add(shunt_pattern *pattern, shunt_pattern_rule rule,
                                                          const char *text, size_t len, shunt_error *err);

SHUNT_API bool shunt_pattern_matches(const shunt_pattern *pattern, const char *device, size_t device_len,
                                     const char *name, size_t name_len);

/**
 * Makes a matcher for these patterns, which must outlive it unchanged; the array need not. It remembers which of them
 * can match each device, in about `cache_bytes` of memory.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_matcher_new(const shunt_pattern *const *patterns, size_t count,
                                                          size_t cache_bytes, shunt_matcher **out, shunt_error *err);

/** NULL is allowed. */
SHUNT_API void shunt_matcher_free(shunt_matcher *matcher);

/**
 * Finds the patterns that take a series of a finished event; a device with no names stands for any of its series.
 * *indexes are places in the matcher's array, in no particular order, and are valid until the next call.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_matcher_match(shunt_matcher *matcher, const shunt_event *event,
                                                            const uint32_t **indexes, size_t *count, shunt_error *err);

#ifdef __cplusplus
}
#endif

#endif
