/* Which segment names differ between two snapshots. Pages are copy-on-write, so one that both have is the same. */
#include "routing/core/state.h"

uint32_t shunt_table_next_renamed(const shunt_table *table, const shunt_table *earlier, uint32_t after)
{
    shunt_names now = table->names, then = earlier != NULL ? earlier->names : (shunt_names){0};
    if (now.pages.root == then.pages.root) {
        return 0;
    }
    uint64_t pages = SHUNT_MAX(shunt_column_limit(now.pages), shunt_column_limit(then.pages));
    for (uint64_t id = (uint64_t)after + 1; id < pages * SHUNT_PAGE_ITEMS; id++) {
        uint32_t page = (uint32_t)(id / SHUNT_PAGE_ITEMS);
        if (shunt_column_pointer(now.pages, page) == shunt_column_pointer(then.pages, page)) {
            id |= SHUNT_PAGE_ITEMS - 1;
            continue;
        }
        shunt_str is = shunt_names_get(now, (uint32_t)id), was = shunt_names_get(then, (uint32_t)id);
        if (is.ptr == NULL || was.ptr == NULL ? is.ptr != was.ptr : !shunt_str_equal(is, was)) {
            return (uint32_t)id;
        }
    }
    return 0;
}
