#include "routing/core/store/column.h"

#include <string.h>

/* Makes the page at *link a draft that has an item `at`. */
static shunt_page *edit_page(shunt_store *store, shunt_page **link, size_t at, size_t item_size)
{
    size_t count = *link != NULL ? (*link)->count : 0;
    size_t size = sizeof(shunt_page) + count * item_size;
    shunt_page *page;
    if (at < count) {
        page = shunt_store_edit(store, *link, size);
    } else {
        size_t wider = 2;
        while (wider <= at) {
            wider *= 2;
        }
        page = shunt_store_resize(store, *link, size, sizeof *page + wider * item_size);
        if (page != NULL) {
            memset((char *)page + size, 0, (wider - count) * item_size);
            page->count = wider;
        }
    }
    if (page != NULL) {
        *link = page;
    }
    return page;
}

/* Makes the path to an item's page writable, and returns the link to that page. */
static shunt_page **edit_path(shunt_store *store, shunt_column *column, uint32_t index)
{
    size_t top = index >> 2 * SHUNT_PAGE_BITS;
    size_t at = (index >> SHUNT_PAGE_BITS) % SHUNT_PAGE_ITEMS;
    shunt_page *root = edit_page(store, &column->root, top, sizeof root);
    shunt_page *middle = root != NULL ? edit_page(store, &root->below[top], at, sizeof middle) : NULL;
    return middle != NULL ? &middle->below[at] : NULL;
}

void *shunt_column_edit(shunt_store *store, shunt_column *column, uint32_t index, size_t item_size)
{
    size_t at = index % SHUNT_PAGE_ITEMS;
    shunt_page **link = edit_path(store, column, index);
    shunt_page *page = link != NULL ? edit_page(store, link, at, item_size) : NULL;
    return page != NULL ? (char *)(page + 1) + at * item_size : NULL;
}

static bool is_zero(const char *bytes, size_t len)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, len - 1) == 0;
}

bool shunt_column_set(shunt_store *store, shunt_column *column, uint32_t index, const void *item, size_t item_size)
{
    if (memcmp(shunt_column_get(*column, index, item_size), item, item_size) == 0) {
        return true;
    }
    void *slot = shunt_column_edit(store, column, index, item_size);
    if (slot == NULL) {
        return false;
    }
    memcpy(slot, item, item_size);
    if (is_zero(item, item_size)) {
        shunt_page **link = edit_path(store, column, index); /* already writable */
        if (link != NULL && is_zero(shunt_page_items(*link), (*link)->count * item_size)) {
            shunt_store_retire(store, *link);
            *link = NULL;
        }
    }
    return true;
}

uint32_t shunt_column_limit(shunt_column column)
{
    for (size_t top = column.root != NULL ? column.root->count : 0; top-- > 0;) {
        const shunt_page *middle = column.root->below[top];
        for (size_t at = middle != NULL ? middle->count : 0; at-- > 0;) {
            if (middle->below[at] != NULL) {
                return (uint32_t)((top * SHUNT_PAGE_ITEMS + at) * SHUNT_PAGE_ITEMS + middle->below[at]->count);
            }
        }
    }
    return 0;
}

void shunt_column_clear(shunt_store *store, shunt_column *column)
{
    for (size_t top = 0; column->root != NULL && top < column->root->count; top++) {
        const shunt_page *middle = column->root->below[top];
        for (size_t at = 0; middle != NULL && at < middle->count; at++) {
            shunt_store_retire(store, middle->below[at]);
        }
        shunt_store_retire(store, middle);
    }
    shunt_store_retire(store, column->root);
    column->root = NULL;
}

void shunt_column_clear_blocks(shunt_store *store, shunt_column *column)
{
    for (uint32_t index = shunt_column_limit(*column); index-- > 0;) {
        shunt_store_retire(store, shunt_column_pointer(*column, index));
    }
    shunt_column_clear(store, column);
}
