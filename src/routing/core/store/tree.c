/* Nodes are sized to their contents. An empty one is removed, but thin ones are not merged: a thin node costs little,
 * and segments mostly leave in the order of the tree. */
#include "routing/core/store/tree.h"

#include <assert.h>

#include "common/base/macros.h"

enum { LEAF_IDS = 64, BRANCHES = 32, GROWTH = 8, CACHE_LINE = 64 };

typedef struct shunt_tree_node {
    uint16_t count, capacity;
    uint16_t height; /* 0 for a leaf, whose items are ids; otherwise they are branches */
    uint64_t items[];
} node;

/* A child, and what a search needs to know without entering it. */
typedef struct branch {
    node *child;
    uint32_t first, size;
    shunt_span starts, ends; /* the least and greatest of each */
} branch;

typedef struct edit {
    shunt_store *store;
    const shunt_order *order;
    uint32_t id;
} edit;

static uint32_t *ids_of(const node *leaf)
{
    return (uint32_t *)leaf->items;
}

static branch *branches_of(const node *inner)
{
    return (branch *)inner->items;
}

static size_t item_size(const node *n)
{
    return n->height == 0 ? sizeof(uint32_t) : sizeof(branch);
}

static char *item_at(const node *n, size_t at)
{
    return (char *)n->items + at * item_size(n);
}

static uint32_t id_at(const node *n, size_t at)
{
    return n->height == 0 ? ids_of(n)[at] : branches_of(n)[at].first;
}

static bool precedes(const shunt_order *order, uint32_t a, uint32_t b)
{
    int sign = order->compare(order->context, a, b);
    return sign != 0 ? sign < 0 : a < b;
}

/* How many of a node's items start at or before `id`. */
static size_t count_up_to(const node *n, const shunt_order *order, uint32_t id)
{
    size_t low = 0;
    size_t high = n->count;
    if (!precedes(order, id, id_at(n, high - 1))) { /* most ids arrive in order */
        return high;
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (precedes(order, id, id_at(n, middle))) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* Summaries */

static branch summarize_id(const shunt_order *order, uint32_t id)
{
    shunt_span span = order->span != NULL ? order->span(order->context, id) : (shunt_span){0};
    return (branch){.first = id, .size = 1, .starts = {span.first, span.first}, .ends = {span.last, span.last}};
}

static void absorb(branch *whole, branch part)
{
    whole->size += part.size;
    whole->starts.first = SHUNT_MIN(whole->starts.first, part.starts.first);
    whole->starts.last = SHUNT_MAX(whole->starts.last, part.starts.last);
    whole->ends.first = SHUNT_MIN(whole->ends.first, part.ends.first);
    whole->ends.last = SHUNT_MAX(whole->ends.last, part.ends.last);
}

static branch summarize(const shunt_order *order, node *n)
{
    if (n->height == 0 && order->span == NULL) {
        return (branch){.child = n, .first = ids_of(n)[0], .size = n->count};
    }
    branch whole = n->height == 0 ? summarize_id(order, ids_of(n)[0]) : branches_of(n)[0];
    for (size_t at = 1; at < n->count; at++) {
        absorb(&whole, n->height == 0 ? summarize_id(order, ids_of(n)[at]) : branches_of(n)[at]);
    }
    whole.child = n;
    return whole;
}

/* Editing one node */

static node *new_node(shunt_store *store, uint16_t height, size_t capacity)
{
    node head = {.capacity = (uint16_t)capacity, .height = height};
    node *n = shunt_store_alloc(store, sizeof head + capacity * item_size(&head));
    if (n != NULL) {
        *n = head;
    }
    return n;
}

/* Makes the node at *link a draft with room for `count` items. */
static node *edit_node(shunt_store *store, node **link, size_t count)
{
    node *n = *link;
    if (count > n->capacity || !shunt_store_is_draft(store, n)) {
        size_t capacity = (count + GROWTH - 1) / GROWTH * GROWTH;
        n = shunt_store_resize(store, n, sizeof *n + n->count * item_size(n), sizeof *n + capacity * item_size(n));
        if (n != NULL) {
            n->capacity = (uint16_t)capacity;
            *link = n;
        }
    }
    return n;
}

/* Adds an item to the node at *link. If that is full, some items move to a new *sibling on its right. */
static bool add_item(shunt_store *store, node **link, size_t at, const void *item, node **sibling)
{
    size_t most = (*link)->height == 0 ? LEAF_IDS : BRANCHES;
    node *n = edit_node(store, link, SHUNT_MIN((*link)->count + 1U, most));
    if (n == NULL) {
        return false;
    }
    if (n->count == most) {
        size_t stay = at == most ? most - most / 8 : most / 2; /* appending leaves nearly full nodes behind */
        *sibling = new_node(store, n->height, most - stay + GROWTH);
        if (*sibling == NULL) {
            return false;
        }
        memcpy((*sibling)->items, item_at(n, stay), (most - stay) * item_size(n));
        (*sibling)->count = (uint16_t)(most - stay);
        n->count = (uint16_t)stay;
        if (at >= stay) {
            n = *sibling;
            at -= stay;
        }
    }
    memmove(item_at(n, at + 1), item_at(n, at), (n->count - at) * item_size(n));
    memcpy(item_at(n, at), item, item_size(n));
    n->count++;
    return true;
}

static void free_node(shunt_store *store, node *n)
{
    for (size_t at = 0; n != NULL && n->height > 0 && at < n->count; at++) {
        free_node(store, branches_of(n)[at].child);
    }
    shunt_store_retire(store, n);
}

/* Inserting and removing */

static bool insert_below(const edit *e, node **link, node **sibling)
{
    size_t at = count_up_to(*link, e->order, e->id);
    if ((*link)->height == 0) {
        return add_item(e->store, link, at, &e->id, sibling);
    }
    node *n = edit_node(e->store, link, (*link)->count);
    if (n == NULL) {
        return false;
    }
    at -= at > 0;
    branch *taken = &branches_of(n)[at];
    node *split = NULL;
    if (!insert_below(e, &taken->child, &split)) {
        return false;
    }
    if (split == NULL) {
        absorb(taken, summarize_id(e->order, e->id));
        taken->first = id_at(taken->child, 0);
        return true;
    }
    *taken = summarize(e->order, taken->child);
    branch right = summarize(e->order, split);
    if (!add_item(e->store, link, at + 1, &right, sibling)) {
        free_node(e->store, split);
        return false;
    }
    return true;
}

bool shunt_tree_insert(shunt_store *store, shunt_tree *tree, const shunt_order *order, uint32_t id)
{
    node *split = NULL;
    if (tree->root == NULL) {
        tree->root = new_node(store, 0, GROWTH);
        return tree->root != NULL && add_item(store, &tree->root, 0, &id, &split);
    }
    if (!insert_below(&(edit){store, order, id}, &tree->root, &split)) {
        return false;
    }
    if (split != NULL) {
        node *root = new_node(store, tree->root->height + 1, GROWTH);
        if (root == NULL) {
            free_node(store, split);
            return false;
        }
        branches_of(root)[root->count++] = summarize(order, tree->root);
        branches_of(root)[root->count++] = summarize(order, split);
        tree->root = root;
    }
    return true;
}

/* A node of this height, each of whose items holds up to `per_item` of the ids. NULL if memory ran out. */
static node *build_node(shunt_store *store, const shunt_order *order, uint16_t height, size_t per_item,
                        const uint32_t *ids, size_t count)
{
    node *n = new_node(store, height, (count + per_item - 1) / per_item);
    if (n != NULL && height == 0) {
        memcpy(ids_of(n), ids, count * sizeof *ids);
        n->count = (uint16_t)count;
    }
    for (size_t at = 0; n != NULL && height > 0 && at < count; at += per_item) {
        node *child = build_node(store, order, height - 1, height > 1 ? per_item / BRANCHES : 1, ids + at,
                                 SHUNT_MIN(per_item, count - at));
        if (child == NULL) {
            free_node(store, n);
            return NULL;
        }
        branches_of(n)[n->count++] = summarize(order, child);
    }
    return n;
}

bool shunt_tree_build(shunt_store *store, shunt_tree *tree, const shunt_order *order, const uint32_t *ids, size_t count)
{
    assert(tree->root == NULL);
    uint16_t height = 0;
    size_t per_item = 1;
    for (size_t most = LEAF_IDS; most < count; most *= BRANCHES, height++) {
        per_item = most;
    }
    return count == 0 || (tree->root = build_node(store, order, height, per_item, ids, count)) != NULL;
}

/* Leaves *link NULL if the node became empty. */
static bool remove_below(const edit *e, node **link)
{
    size_t at = count_up_to(*link, e->order, e->id);
    assert(at > 0);
    at--;
    node *n = edit_node(e->store, link, (*link)->count);
    if (n == NULL) {
        return false;
    }
    if (n->height > 0) {
        branch *taken = &branches_of(n)[at];
        if (!remove_below(e, &taken->child)) {
            return false;
        }
        if (taken->child != NULL) {
            *taken = summarize(e->order, taken->child);
            return true;
        }
    } else {
        assert(ids_of(n)[at] == e->id);
    }
    n->count--;
    memmove(item_at(n, at), item_at(n, at + 1), (n->count - at) * item_size(n));
    if (n->count == 0) {
        shunt_store_retire(e->store, n);
        *link = NULL;
    }
    return true;
}

bool shunt_tree_remove(shunt_store *store, shunt_tree *tree, const shunt_order *order, uint32_t id)
{
    if (!remove_below(&(edit){store, order, id}, &tree->root)) {
        return false;
    }
    while (tree->root != NULL && tree->root->height > 0 && tree->root->count == 1) {
        node *only = branches_of(tree->root)[0].child;
        shunt_store_retire(store, tree->root);
        tree->root = only;
    }
    return true;
}

void shunt_tree_clear(shunt_store *store, shunt_tree *tree)
{
    free_node(store, tree->root);
    tree->root = NULL;
}

/* Reading */

/* How many ids lie below a node's first `count` items. */
static uint32_t size_of_first(const node *n, size_t count)
{
    uint32_t size = n->height == 0 ? (uint32_t)count : 0;
    for (size_t at = 0; n->height > 0 && at < count; at++) {
        size += branches_of(n)[at].size;
    }
    return size;
}

uint32_t shunt_tree_size(shunt_tree tree)
{
    return tree.root != NULL ? size_of_first(tree.root, tree.root->count) : 0;
}

uint32_t shunt_tree_at(shunt_tree tree, uint32_t rank)
{
    if (rank >= shunt_tree_size(tree)) {
        return 0;
    }
    const node *n = tree.root;
    while (n->height > 0) {
        const branch *b = branches_of(n);
        for (; rank >= b->size; b++) {
            rank -= b->size;
        }
        n = b->child;
    }
    return ids_of(n)[rank];
}

uint32_t shunt_tree_rank(shunt_tree tree, const shunt_order *order, uint32_t id)
{
    uint32_t rank = 0;
    for (const node *n = tree.root; n != NULL;) {
        size_t at = count_up_to(n, order, id);
        if (n->height == 0 || at == 0) {
            return rank + (uint32_t)(at - (at > 0 && id_at(n, at - 1) == id));
        }
        rank += size_of_first(n, at - 1);
        n = branches_of(n)[at - 1].child;
    }
    return rank;
}

/* Leaves lie anywhere in the heap. Asked for together, their cache misses overlap. */
static void prefetch_leaves(const node *parent)
{
    for (const branch *b = branches_of(parent); b < branches_of(parent) + parent->count; b++) {
        for (size_t at = 0; at < sizeof(node) + b->size * sizeof(uint32_t); at += CACHE_LINE) {
            __builtin_prefetch((const char *)b->child + at);
        }
    }
}

static bool list_below(const node *n, uint32_t from, uint32_t to, shunt_ids *out)
{
    if (n->height == 0) {
        to = SHUNT_MIN(to, n->count);
        return from >= to || shunt_ids_append(out, ids_of(n) + from, to - from);
    }
    if (n->height == 1 && to - from > LEAF_IDS) {
        prefetch_leaves(n);
    }
    for (const branch *b = branches_of(n); b < branches_of(n) + n->count && from < to; b++) {
        if (from < b->size && !list_below(b->child, from, to, out)) {
            return false;
        }
        from -= SHUNT_MIN(from, b->size);
        to -= SHUNT_MIN(to, b->size);
    }
    return true;
}

bool shunt_tree_list(shunt_tree tree, uint32_t from, uint32_t to, shunt_ids *out)
{
    return tree.root == NULL || list_below(tree.root, from, to, out);
}

typedef struct search {
    const shunt_order *order;
    const shunt_span *end;
    bool overlapping; /* or else the ids that overlap no span are wanted */
    shunt_ids *out;   /* NULL to only count */
    uint32_t count;
} search;

static bool search_below(search *s, const node *n, const shunt_span *spans)
{
    bool ok = true;
    for (size_t at = 0; ok && at < n->count && (spans < s->end || !s->overlapping); at++) {
        branch b = n->height == 0 ? summarize_id(s->order, ids_of(n)[at]) : branches_of(n)[at];
        spans = shunt_spans_reaching(spans, s->end, b.starts.first);
        bool none = spans == s->end || spans->first > b.ends.last;
        bool all = !none && (n->height == 0 || (spans->first <= b.ends.first && spans->last >= b.starts.last));
        if (!none && !all) {
            ok = search_below(s, b.child, spans);
        } else if (all == s->overlapping) {
            s->count += b.size;
            ok = s->out == NULL ||
                 (n->height == 0 ? shunt_ids_push(s->out, b.first) : list_below(b.child, 0, b.size, s->out));
        }
    }
    return ok;
}

bool shunt_tree_overlaps(shunt_tree tree, const shunt_order *order, const shunt_span *spans, size_t span_count,
                         shunt_ids *out)
{
    return tree.root == NULL || span_count == 0 ||
           search_below(&(search){order, spans + span_count, true, out, 0}, tree.root, spans);
}

uint32_t shunt_tree_count_overlaps(shunt_tree tree, const shunt_order *order, const shunt_span *spans,
                                   size_t span_count)
{
    search s = {order, span_count > 0 ? spans + span_count : NULL, true, NULL, 0};
    return tree.root != NULL && span_count > 0 && search_below(&s, tree.root, spans) ? s.count : 0;
}

bool shunt_tree_misses(shunt_tree tree, const shunt_order *order, const shunt_span *spans, size_t span_count,
                       shunt_ids *out)
{
    if (tree.root == NULL || span_count == 0) {
        return shunt_tree_list(tree, 0, UINT32_MAX, out);
    }
    return search_below(&(search){order, spans + span_count, false, out, 0}, tree.root, spans);
}
