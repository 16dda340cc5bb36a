#include "support/unit.h"

#include "common/base/random.h"
#include "routing/core/store/tree.h"

enum { IDS = 9000 }; /* enough for three levels */

static shunt_span spans[IDS];

static int compare_starts(const void *context, uint32_t a, uint32_t b)
{
    (void)context;
    return SHUNT_ORDER(spans[a].first, spans[b].first);
}

static shunt_span span_of(const void *context, uint32_t id)
{
    (void)context;
    return spans[id];
}

static const shunt_order order = {NULL, compare_starts, span_of};

typedef struct version {
    shunt_tree tree;
    bool holds[IDS];
} version;

static void check_order(const version *v, shunt_random *random)
{
    shunt_ids all = {0};
    assert_true(shunt_tree_list(v->tree, 0, UINT32_MAX, &all));
    size_t held = 0;
    for (uint32_t id = 1; id < IDS; id++) {
        held += v->holds[id];
    }
    assert_int_equal(all.count, held);
    assert_int_equal(shunt_tree_size(v->tree), held);
    assert_int_equal(shunt_tree_at(v->tree, (uint32_t)held), 0);
    for (uint32_t rank = 0; rank < all.count; rank++) {
        uint32_t id = all.items[rank];
        int sign = rank > 0 ? compare_starts(NULL, all.items[rank - 1], id) : -1;
        assert_true(v->holds[id] && (sign < 0 || (sign == 0 && all.items[rank - 1] < id)));
        assert_int_equal(shunt_tree_at(v->tree, rank), id);
        assert_int_equal(shunt_tree_rank(v->tree, &order, id), rank);
    }
    shunt_ids part = {0};
    uint32_t from = shunt_random_below(random, (uint32_t)held + 1);
    assert_true(shunt_tree_list(v->tree, from, from + 300, &part));
    assert_int_equal(part.count, SHUNT_MIN(300, held - from));
    for (size_t i = 0; i < part.count; i++) {
        assert_int_equal(part.items[i], all.items[from + i]);
    }
    shunt_ids_fini(&all);
    shunt_ids_fini(&part);
}

static void check_overlaps(const version *v, shunt_random *random)
{
    shunt_span wanted[3];
    for (size_t i = 0; i < SHUNT_COUNT(wanted); i++) {
        wanted[i].first = (i > 0 ? wanted[i - 1].last + 1 : 0) + shunt_random_below(random, 700);
        wanted[i].last = wanted[i].first + shunt_random_below(random, i == 1 ? 900 : 3);
    }
    shunt_ids found = {0};
    assert_true(shunt_tree_overlaps(v->tree, &order, wanted, SHUNT_COUNT(wanted), &found));
    size_t reported = found.count;
    shunt_ids_sort_unique(&found);
    size_t at = 0;
    for (uint32_t id = 1; id < IDS; id++) {
        bool overlaps = false;
        for (size_t i = 0; i < SHUNT_COUNT(wanted); i++) {
            overlaps |= spans[id].first <= wanted[i].last && spans[id].last >= wanted[i].first;
        }
        if (v->holds[id] && overlaps) {
            assert_true(at < found.count && found.items[at++] == id);
        }
    }
    assert_int_equal(at, reported);
    assert_int_equal(shunt_tree_count_overlaps(v->tree, &order, wanted, SHUNT_COUNT(wanted)), reported);
    assert_int_equal(shunt_tree_count_overlaps(v->tree, &order, NULL, 0), 0);
    assert_true(shunt_tree_misses(v->tree, &order, wanted, SHUNT_COUNT(wanted), &found));
    assert_int_equal(found.count, shunt_tree_size(v->tree));
    shunt_ids_sort_unique(&found);
    assert_int_equal(found.count, shunt_tree_size(v->tree));
    shunt_ids_fini(&found);
}

static void free_retired(shunt_store *store)
{
    while (store->retired != NULL) {
        shunt_block *block = store->retired;
        store->retired = block->next;
        shunt_block_free(block);
    }
}

static void a_tree_and_its_snapshot_equal_plain_sets(void **state)
{
    enum { ROUNDS = 40 };
    static version draft;
    static version published;
    (void)state;
    shunt_random random = {3};
    for (uint32_t id = 1; id < IDS; id++) {
        spans[id].first = shunt_random_below(&random, 2000);
        spans[id].last = id % 500 == 0 ? INT64_MAX : spans[id].first + shunt_random_below(&random, 20);
    }
    shunt_store store = {.generation = 1};
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (uint32_t id = 1; id < IDS; id++) { /* the set grows, then shrinks to nothing */
            bool wanted = round < ROUNDS / 2 ? shunt_random_below(&random, 10) > 0 : false;
            if (wanted != draft.holds[id] && (round == ROUNDS - 1 || shunt_random_below(&random, 5) == 0)) {
                assert_true((wanted ? shunt_tree_insert : shunt_tree_remove)(&store, &draft.tree, &order, id));
                draft.holds[id] = wanted;
            }
        }
        check_order(&draft, &random);
        check_overlaps(&draft, &random);
        check_order(&published, &random);
        check_overlaps(&published, &random);
        published = draft;
        store.generation++;
        free_retired(&store);
    }
    assert_null(draft.tree.root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_tree_and_its_snapshot_equal_plain_sets)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
