#include "routing/core/update/partition_index.h"

#include <stdlib.h>

#include "routing/core/rules.h"

/* A table has one scheme, or a few while it is repartitioned. Segments under further ones are filed as loose. */

static shunt_partition_scheme *find_scheme(const shunt_partition_index *index, const shunt_partition_function *function)
{
    for (size_t i = 0; i < index->scheme_count; i++) {
        if (index->schemes[i].function == function) {
            return &index->schemes[i];
        }
    }
    return NULL;
}

static shunt_partition_scheme *add_scheme(shunt_partition_index *index, const shunt_partition_function *function)
{
    shunt_partition_scheme *schemes = realloc(index->schemes, (index->scheme_count + 1) * sizeof *schemes);
    if (schemes == NULL) {
        return NULL;
    }
    index->schemes = schemes;
    schemes[index->scheme_count] = (shunt_partition_scheme){.function = function};
    return &schemes[index->scheme_count++];
}

bool shunt_partition_index_add(shunt_store *store, shunt_partition_index *index, const shunt_partition_column *column,
                               const shunt_column *rows, uint32_t id)
{
    shunt_order order = shunt_order_by_time(rows);
    const shunt_segment *row = shunt_segment_get(*rows, id);
    const shunt_column_partitions *held =
        shunt_partition_set_find(shunt_prunable_partitions(row, column), column->name);
    uint32_t partition = shunt_sole_partition(held);
    shunt_partition_scheme *scheme = partition != SHUNT_NO_PARTITION ? find_scheme(index, held->function) : NULL;
    if (partition == SHUNT_NO_PARTITION || (scheme == NULL && index->scheme_count == SHUNT_MAX_SCHEMES)) {
        index->loose_valid += shunt_valid_partition(row, column) != SHUNT_NO_PARTITION;
        return shunt_tree_insert(store, &index->loose, &order, id);
    }
    scheme = scheme != NULL ? scheme : add_scheme(index, held->function);
    shunt_tree *tree = scheme != NULL ? shunt_column_edit(store, &scheme->trees, partition, sizeof *tree) : NULL;
    if (tree == NULL) {
        return false;
    }
    scheme->segments++;
    return shunt_tree_insert(store, tree, &order, id);
}

bool shunt_partition_index_remove(shunt_store *store, shunt_partition_index *index,
                                  const shunt_partition_column *column, const shunt_column *rows, uint32_t id)
{
    shunt_order order = shunt_order_by_time(rows);
    const shunt_segment *row = shunt_segment_get(*rows, id);
    if (shunt_tree_at(index->loose, shunt_tree_rank(index->loose, &order, id)) == id) {
        index->loose_valid -= shunt_valid_partition(row, column) != SHUNT_NO_PARTITION;
        return shunt_tree_remove(store, &index->loose, &order, id);
    }
    const shunt_column_partitions *held = shunt_partition_set_find(row->partitions, column->name);
    shunt_partition_scheme *scheme = find_scheme(index, held->function);
    shunt_tree *tree = shunt_column_edit(store, &scheme->trees, shunt_sole_partition(held), sizeof *tree);
    if (tree == NULL || !shunt_tree_remove(store, tree, &order, id)) {
        return false;
    }
    if (--scheme->segments == 0) {
        shunt_column_clear(store, &scheme->trees);
        *scheme = index->schemes[--index->scheme_count];
    }
    return true;
}

void shunt_partition_index_fini(shunt_store *store, shunt_partition_index *index)
{
    for (size_t i = 0; i < index->scheme_count; i++) {
        shunt_partition_scheme *scheme = &index->schemes[i];
        for (uint32_t partition = shunt_column_limit(scheme->trees); partition-- > 0;) {
            shunt_tree tree = shunt_scheme_tree(scheme, partition);
            shunt_tree_clear(store, &tree);
        }
        shunt_column_clear(store, &scheme->trees);
    }
    shunt_tree_clear(store, &index->loose);
    free(index->schemes);
}
