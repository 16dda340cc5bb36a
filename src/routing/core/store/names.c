#include "routing/core/store/names.h"

#include <inttypes.h>

#include "common/base/hash.h"

enum { FRAME = sizeof(uint16_t) + 1 }; /* a name lies between its length and a NUL */

typedef struct name_page {
    uint32_t size, used; /* in bytes, counted from the start of the page */
    uint32_t count;
    uint32_t offsets[SHUNT_PAGE_ITEMS]; /* 0 for an id that is not in use */
} name_page;

static shunt_str name_at(const name_page *page, uint32_t at)
{
    if (page == NULL || page->offsets[at] == 0) {
        return (shunt_str){0};
    }
    const char *framed = (const char *)page + page->offsets[at];
    uint16_t len;
    memcpy(&len, framed, sizeof len);
    return (shunt_str){framed + sizeof len, len};
}

shunt_str shunt_names_get(shunt_names names, uint32_t id)
{
    return name_at(shunt_column_pointer(names.pages, id / SHUNT_PAGE_ITEMS), id % SHUNT_PAGE_ITEMS);
}

static void append(name_page *page, uint32_t at, shunt_str name)
{
    char *framed = (char *)page + page->used;
    uint16_t len = (uint16_t)name.len;
    memcpy(framed, &len, sizeof len);
    memcpy(framed + sizeof len, name.ptr, len);
    framed[sizeof len + len] = '\0';
    page->offsets[at] = page->used;
    page->used += len + FRAME;
    page->count++;
}

/* A copy without the text of removed names, and with room for `more` bytes. */
static name_page *repack(shunt_store *store, const name_page *old, size_t more)
{
    size_t size = sizeof *old + more;
    for (uint32_t at = 0; old != NULL && at < SHUNT_PAGE_ITEMS; at++) {
        size += old->offsets[at] != 0 ? name_at(old, at).len + FRAME : 0;
    }
    name_page *page = shunt_store_alloc(store, size);
    if (page == NULL) {
        return NULL;
    }
    *page = (name_page){.size = (uint32_t)size, .used = sizeof *page};
    for (uint32_t at = 0; old != NULL && at < SHUNT_PAGE_ITEMS; at++) {
        if (old->offsets[at] != 0) {
            append(page, at, name_at(old, at));
        }
    }
    shunt_store_retire(store, old);
    return page;
}

static bool store_name(shunt_store *store, shunt_names *names, uint32_t id, shunt_str name)
{
    name_page **link = shunt_column_edit(store, &names->pages, id / SHUNT_PAGE_ITEMS, sizeof *link);
    if (link == NULL) {
        return false;
    }
    name_page *page = *link;
    if (page != NULL && page->used + name.len + FRAME <= page->size) {
        page = shunt_store_edit(store, page, page->size);
    } else {
        /* Room for as many again, but no more than the page can take: a full page has next to no slack. */
        size_t count = page != NULL ? page->count : 0;
        page = repack(store, page, (name.len + FRAME) * SHUNT_MIN(count + 8, SHUNT_PAGE_ITEMS - count));
    }
    if (page == NULL) {
        return false;
    }
    append(page, id % SHUNT_PAGE_ITEMS, name);
    *link = page;
    return true;
}

uint32_t shunt_name_table_find(const shunt_name_table *table, shunt_str name)
{
    shunt_probe probe = shunt_index_probe(&table->index, shunt_hash_str(name));
    uint32_t id = shunt_probe_next(&probe);
    while (id != 0 && !shunt_str_equal(shunt_names_get(table->names, id), name)) {
        id = shunt_probe_next(&probe);
    }
    return id;
}

shunt_status shunt_name_table_add(shunt_store *store, shunt_name_table *table, shunt_str name, const char *kind,
                                  uint32_t max_count, uint32_t *id, shunt_error *err)
{
    if (name.len > SHUNT_MAX_NAME) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "a %s name of %zu bytes exceeds the limit of %d: '%.*s'", kind,
                          name.len, SHUNT_MAX_NAME, SHUNT_STR_ARG(name));
    }
    if (memchr(name.ptr, '\0', name.len) != NULL) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "a %s name has a NUL after '%.*s'", kind, SHUNT_STR_ARG(name));
    }
    if (table->index.count >= max_count) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "more than the limit of %" PRIu32 " %s names", max_count, kind);
    }
    *id = shunt_id_pool_take(&table->ids);
    if (!store_name(store, &table->names, *id, name) || !shunt_index_add(&table->index, shunt_hash_str(name), *id)) {
        return shunt_fail_memory(err);
    }
    return SHUNT_OK;
}

bool shunt_name_table_remove(shunt_store *store, shunt_name_table *table, uint32_t id)
{
    shunt_index_remove(&table->index, shunt_hash_str(shunt_names_get(table->names, id)), id);
    name_page **link = shunt_column_edit(store, &table->names.pages, id / SHUNT_PAGE_ITEMS, sizeof *link);
    name_page *page = link != NULL ? shunt_store_edit(store, *link, (*link)->size) : NULL;
    if (page == NULL) {
        return false;
    }
    page->offsets[id % SHUNT_PAGE_ITEMS] = 0;
    *link = --page->count > 0 ? page : NULL;
    if (*link == NULL) {
        shunt_store_retire(store, page);
    }
    return shunt_id_pool_give(&table->ids, id);
}

void shunt_name_table_fini(shunt_store *store, shunt_name_table *table)
{
    shunt_column_clear_blocks(store, &table->names.pages);
    shunt_index_fini(&table->index);
    shunt_ids_fini(&table->ids.spare);
    *table = (shunt_name_table){0};
}
