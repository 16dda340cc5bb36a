/* The catalogue's tables: nodes, such as devices and databases, and the series of each device.
 *
 * They are flat arrays that refer to each other by number, with all names in one pool, so a series takes 50 to 90
 * bytes. Each array reserves addresses for the whole limit, of which only the pages in use take memory, so none ever
 * moves. Nothing is removed: what is deleted is marked, and is gone once the tables have been saved and loaded.
 *
 * Invariants: ids start at 1. The tables never take more than `limit` and a reserve; what does not fit sets
 * `overflowed`. Threads: whichever holds the catalogue's lock. */
#ifndef SHUNT_PIPE_CATALOGUE_STORE_H
#define SHUNT_PIPE_CATALOGUE_STORE_H

#include "pipe/model/times.h"
#include "pipe/model/value.h"

/* The numbers of both enumerations are stored. */
typedef enum shunt_node_kind {
    SHUNT_NODE_DEVICE, /* its note is the name of its template, if it uses one */
    SHUNT_NODE_DATABASE,
    SHUNT_NODE_TTL,      /* of a device, or of a path that ends in .**; its note is the milliseconds or INF */
    SHUNT_NODE_TEMPLATE, /* its path is its name, and its note its lists of measurements */
    SHUNT_NODE_MOUNT,    /* a path at which a template is set; its note is the template's name */
    SHUNT_NODE_TABLE,    /* its series are its columns, and it is `aligned` if it was declared: see tables.h */
    SHUNT_NODE_KINDS
} shunt_node_kind;

typedef enum shunt_series_state {
    SHUNT_SERIES_EMPTY,
    SHUNT_SERIES_KNOWN,
    SHUNT_SERIES_UNKNOWN, /* it may have a last value, no later than `time`, which the catalogue does not have */
    SHUNT_SERIES_DELETED
} shunt_series_state;

typedef struct shunt_node {
    uint64_t layout;      /* unless 0, a digest of its first series, which one row wrote last; it is not saved */
    uint32_t path, note;  /* in the pool; 0 is the empty text */
    uint32_t first, last; /* of its series */
    uint8_t kind;
    uint8_t width; /* its number of series, up to the point from which they are in the index */
    bool aligned : 1, has_alias : 1, deleted : 1;
} shunt_node;

typedef struct shunt_last_text {
    uint32_t len, capacity;
    char bytes[];
} shunt_last_text;

typedef struct shunt_known_series {
    int64_t time;
    union {
        char bytes[8];
        shunt_last_text *text; /* for a type without a width; may be NULL */
    } value;
    uint32_t name, details; /* in the pool */
    uint32_t next;
    unsigned device : 24, type : 4, state : 3;
    unsigned vague : 1; /* its details are not known */
} shunt_known_series;

/* Zero it and set `limit`. */
typedef struct shunt_store {
    size_t limit;
    bool overflowed; /* a node or a series is missing; no more are added, as they might have missed writes */
    bool has_gap;    /* records were missed, so anything may be out of date */
    bool has_ttl, has_mounts;
    bool
        uses_reserve; /* what is being added defines a table, and may take SHUNT_TABLE_RESERVE_BYTES beyond the limit */
    shunt_node *nodes;
    shunt_known_series *series;
    char *pool;                      /* each text follows its length */
    uint32_t *slots;                 /* a hash table of the nodes, and of the series of wide devices */
    size_t node_count, series_count; /* which are the last ids */
    size_t pool_bytes, text_bytes, slot_count, slots_used;
    uint32_t recent[256]; /* texts in the pool by their hash, so that most equal ones are shared */
} shunt_store;

size_t shunt_store_bytes(const shunt_store *store);

/* Keeps only the limit. */
void shunt_store_clear(shunt_store *store);

static inline shunt_str shunt_store_text(const shunt_store *store, uint32_t at)
{
    return at == 0 ? SHUNT_STR("") : (shunt_str){store->pool + at, shunt_load_be32(store->pool + at - 4)};
}

/* Puts a text in the pool. False if it does not fit. */
bool shunt_store_keep(shunt_store *store, shunt_str text, uint32_t *at);

/* These give an id, or 0. What is deleted is not found, and adding it brings it back empty. */
uint32_t shunt_store_find_node(const shunt_store *store, shunt_node_kind kind, shunt_str path);
uint32_t shunt_store_add_node(shunt_store *store, shunt_node_kind kind, shunt_str path, shunt_str note);
uint32_t shunt_store_find_series(const shunt_store *store, uint32_t device, shunt_str name); /* or alias */
uint32_t shunt_store_add_series(shunt_store *store, uint32_t device, shunt_str name, shunt_type type);

/* The node of a kind at the path or nearest above it, or 0. */
uint32_t shunt_store_find_above(const shunt_store *store, shunt_node_kind kind, shunt_str path);

void shunt_store_set_details(shunt_store *store, shunt_known_series *series, shunt_str packed);

/* The bytes must be those of the series' type. */
void shunt_store_set_value(shunt_store *store, shunt_known_series *series, int64_t time, shunt_str bytes);
shunt_value shunt_store_value(const shunt_known_series *series);

/* If the last value goes, the one before it is not known, unless all earlier ones go too. */
void shunt_store_delete_data(shunt_store *store, shunt_known_series *series, shunt_span times);
/* Drops its value, and gives it another state. */
void shunt_store_forget(shunt_store *store, shunt_known_series *series, shunt_series_state state);

#endif
