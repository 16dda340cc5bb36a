/* For an insert that may have rows of both models. */
#ifndef TESTS_FUZZ_MIXED_H
#define TESTS_FUZZ_MIXED_H

#include "fuzz/inserts.h"
#include "pipe/model/table.h"

/* fuzz_forward() of each run of entries that are of one table, or of the tree model. */
static inline void fuzz_forward_mixed(const shunt_insert *insert)
{
    shunt_insert run = {.entries = insert->entries};
    for (size_t i = 0; i < insert->count; i++) {
        run.count++;
        run.points += insert->entries[i].points;
        shunt_str device = insert->entries[i].device,
                  next = i + 1 < insert->count ? insert->entries[i + 1].device : device;
        bool differs = (shunt_is_table_path(device) || shunt_is_table_path(next)) &&
                       !shunt_str_equal(shunt_table_of(device), shunt_table_of(next));
        if (differs || i + 1 == insert->count) {
            fuzz_forward(&run);
            run = (shunt_insert){.entries = insert->entries + i + 1};
        }
    }
}

#endif
