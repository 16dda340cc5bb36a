/* An ordered copy-on-write set of ids: a B+ tree that knows each id's rank, and finds the ids whose spans overlap.
 *
 * It holds nothing but ids. Their keys are read through a shunt_order, so a key must not change while its id is in the
 * tree. Zero-initialised, it is empty; copying the struct takes a snapshot. After a failed allocation it can only be
 * cleared. */
#ifndef SHUNT_ROUTING_CORE_STORE_TREE_H
#define SHUNT_ROUTING_CORE_STORE_TREE_H

#include "common/base/array.h"
#include "common/base/span.h"
#include "routing/core/store/store.h"

typedef struct shunt_tree {
    struct shunt_tree_node *root;
} shunt_tree;

typedef struct shunt_order {
    const void *context;
    /* Ids that compare equal are ordered by value. */
    int (*compare)(const void *context, uint32_t a, uint32_t b);
    /* Only for shunt_tree_overlaps(), which needs the ids to be ordered by the start of their spans. */
    shunt_span (*span)(const void *context, uint32_t id);
} shunt_order;

/* The id must not be there. Like the rest, false if memory ran out. */
bool shunt_tree_insert(shunt_store *store, shunt_tree *tree, const shunt_order *order, uint32_t id);

/* Fills an empty tree with ids that are in order. */
bool shunt_tree_build(shunt_store *store, shunt_tree *tree, const shunt_order *order, const uint32_t *ids,
                      size_t count);

/* The id must be there. */
bool shunt_tree_remove(shunt_store *store, shunt_tree *tree, const shunt_order *order, uint32_t id);

void shunt_tree_clear(shunt_store *store, shunt_tree *tree);

uint32_t shunt_tree_size(shunt_tree tree);

/* The id with `rank` others before it, or 0 if there are not so many. */
uint32_t shunt_tree_at(shunt_tree tree, uint32_t rank);

/* How many ids come before this one, which need not be there. */
uint32_t shunt_tree_rank(shunt_tree tree, const shunt_order *order, uint32_t id);

/* Appends the ids with ranks from `from` up to, but not including, `to`, which may lie past the end. */
bool shunt_tree_list(shunt_tree tree, uint32_t from, uint32_t to, shunt_ids *out);

/* Appends, once each, the ids that overlap any of the spans. Those are ascending and disjoint. */
bool shunt_tree_overlaps(shunt_tree tree, const shunt_order *order, const shunt_span *spans, size_t span_count,
                         shunt_ids *out);

/* How many those are, without visiting each. */
uint32_t shunt_tree_count_overlaps(shunt_tree tree, const shunt_order *order, const shunt_span *spans,
                                   size_t span_count);

/* Appends the ids that overlap none. */
bool shunt_tree_misses(shunt_tree tree, const shunt_order *order, const shunt_span *spans, size_t span_count,
                       shunt_ids *out);

#endif
