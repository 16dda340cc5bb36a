/* A sparse copy-on-write array of fixed-size items. Zero-initialised, it is empty, and every item reads as zeros.
 *
 * It is a radix tree of three levels, so a write copies three small pages however long the column is. Copying the
 * struct takes a snapshot. Each call is told the size of an item, which is at most SHUNT_MAX_ITEM bytes. */
#ifndef SHUNT_ROUTING_CORE_STORE_COLUMN_H
#define SHUNT_ROUTING_CORE_STORE_COLUMN_H

#include "routing/core/store/store.h"

enum { SHUNT_PAGE_BITS = 7, SHUNT_PAGE_ITEMS = 1 << SHUNT_PAGE_BITS, SHUNT_MAX_ITEM = 64 };

/* Items, or pointers to the pages below. A page grows as it is written, so that small tables stay small. */
typedef struct shunt_page {
    size_t count;
    struct shunt_page *below[];
} shunt_page;

typedef struct shunt_column {
    shunt_page *root;
} shunt_column;

static inline const shunt_page *shunt_page_below(const shunt_page *page, size_t at)
{
    return page != NULL && at < page->count ? page->below[at] : NULL;
}

static inline const void *shunt_page_items(const shunt_page *page)
{
    return page + 1;
}

/* The page that holds an index, or NULL if all of its items are zero. */
static inline const shunt_page *shunt_column_page(shunt_column column, uint32_t index)
{
    const shunt_page *middle = shunt_page_below(column.root, index >> 2 * SHUNT_PAGE_BITS);
    return shunt_page_below(middle, (index >> SHUNT_PAGE_BITS) % SHUNT_PAGE_ITEMS);
}

/* Valid until the next write to this column. */
static inline const void *shunt_column_get(shunt_column column, uint32_t index, size_t item_size)
{
    static const uint64_t zeros[SHUNT_MAX_ITEM / sizeof(uint64_t)];
    const shunt_page *page = shunt_column_page(column, index);
    size_t at = index % SHUNT_PAGE_ITEMS;
    return page != NULL && at < page->count ? (const char *)shunt_page_items(page) + at * item_size
                                            : (const char *)zeros;
}

/* The same without the checks, for an item that is known not to be zero. */
static inline const void *shunt_column_at(shunt_column column, uint32_t index, size_t item_size)
{
    const shunt_page *middle = column.root->below[index >> 2 * SHUNT_PAGE_BITS];
    const shunt_page *page = middle->below[(index >> SHUNT_PAGE_BITS) % SHUNT_PAGE_ITEMS];
    return (const char *)shunt_page_items(page) + index % SHUNT_PAGE_ITEMS * item_size;
}

/* An item to write to, valid until the next write to this column; NULL if memory ran out. */
void *shunt_column_edit(shunt_store *store, shunt_column *column, uint32_t index, size_t item_size);

/* Writes an item. Writing zeros frees a page that holds nothing else. False if memory ran out. */
bool shunt_column_set(shunt_store *store, shunt_column *column, uint32_t index, const void *item, size_t item_size);

/* No item from this index on has been written. */
uint32_t shunt_column_limit(shunt_column column);

/* Retires all pages. What their items point to is the caller's to retire first. */
void shunt_column_clear(shunt_store *store, shunt_column *column);

/* Retires the blocks that a column of pointers points to, and then the column. */
void shunt_column_clear_blocks(shunt_store *store, shunt_column *column);

static inline uint32_t shunt_column_u32(shunt_column column, uint32_t index)
{
    return *(const uint32_t *)shunt_column_get(column, index, sizeof(uint32_t));
}

static inline const void *shunt_column_pointer(shunt_column column, uint32_t index)
{
    return *(const void *const *)shunt_column_get(column, index, sizeof(void *));
}

#endif
