/* What the union of a device's names costs, in CPU time: medians of several runs, as JSON. Each row has its list in
 * memory of its own, as in a request. */
#include "common/base/clock.h"
#include "common/base/random.h"
#include "demo/sample/insert_load.h"
#include "demo/sample/median.h"
#include "pipe/core/point_counter.h"
#include <stdio.h>

enum { WIDTH = 100, RUNS = 21 };

/* How the lists of one device's rows differ. */
typedef enum shunt_lists {
    SHUNT_LISTS_SAME,        /* the same 100 names */
    SHUNT_LISTS_SUBSEQUENCE, /* after the first, a random half of them */
    SHUNT_LISTS_REORDERED,   /* all of them, shuffled */
    SHUNT_LISTS_GROWING,     /* each has one name more than the last */
    SHUNT_LISTS_KINDS
} shunt_lists;

typedef struct shunt_union_cost {
    uint64_t rows, names;
    double union_ns;
    double memcmp_ns; /* of comparing each row's list with the first, if they are the same */
} shunt_union_cost;

static const char device[] = "root.plant.d0";

static double cpu_ns(void)
{
    return (double)shunt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Returns how many names the row has. */
static uint32_t append_list(shunt_buf *out, shunt_lists kind, uint32_t row, shunt_random *random)
{
    uint32_t order[WIDTH], count = 0;
    for (uint32_t i = 0; i < WIDTH; i++) {
        uint32_t other = kind == SHUNT_LISTS_REORDERED ? shunt_random_below(random, i + 1) : i;
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
    for (uint32_t i = 0; i < (kind == SHUNT_LISTS_GROWING ? row + 1 : WIDTH); i++) {
        if (kind != SHUNT_LISTS_SUBSEQUENCE || row == 0 || shunt_random_below(random, 2) == 0) {
            shunt_load_name(out, kind == SHUNT_LISTS_GROWING ? i : order[i]);
            count++;
        }
    }
    return count;
}

/* `ends` holds where each row's list ends in `lists`. */
static shunt_status build(shunt_event *event, const char *lists, const shunt_ids *ends, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    shunt_event_reset(event);
    for (uint32_t row = 0, start = 0; row < ends->count && status == SHUNT_OK; start = ends->items[row++]) {
        status = shunt_event_add(event, device, sizeof device - 1,
                                 (shunt_name_list){lists + start, ends->items[row] - start}, err);
    }
    return status == SHUNT_OK ? shunt_event_finish(event, err) : status;
}

static size_t count_equal(const char *lists, const shunt_ids *ends)
{
    size_t equal = 1;
    for (size_t row = 1; row < ends->count; row++) {
        equal += memcmp(lists + ends->items[row - 1], lists, ends->items[0]) == 0;
    }
    return equal;
}

static shunt_status measure(shunt_lists kind, uint64_t names, shunt_union_cost *out, shunt_error *err)
{
    shunt_buf lists = {0};
    shunt_ids ends = {0};
    shunt_random random = {1};
    shunt_event *event = NULL;
    shunt_status status = shunt_event_new(&event, err);
    for (*out = (shunt_union_cost){0}; out->names < names && status == SHUNT_OK; out->rows++) {
        out->names += append_list(&lists, kind, (uint32_t)out->rows, &random);
        status = !lists.failed && shunt_ids_push(&ends, (uint32_t)lists.len) ? SHUNT_OK : shunt_fail_memory(err);
    }
    double unions[RUNS] = {0}, floors[RUNS] = {0};
    for (size_t run = 0; run < RUNS && status == SHUNT_OK; run++) {
        double start = cpu_ns();
        status = build(event, lists.data, &ends, err);
        double middle = cpu_ns();
        bool same = kind == SHUNT_LISTS_SAME && count_equal(lists.data, &ends) == ends.count;
        floors[run] = same ? cpu_ns() - middle : 0;
        unions[run] = middle - start;
    }
    out->union_ns = shunt_median(unions, RUNS);
    out->memcmp_ns = shunt_median(floors, RUNS);
    shunt_event_free(event);
    shunt_buf_fini(&lists);
    shunt_ids_fini(&ends);
    return status;
}

int main(void)
{
    static const char *const keys[SHUNT_LISTS_KINDS] = {"same", "subsequence", "reordered", "growing"};
    for (shunt_lists kind = 0; kind < SHUNT_LISTS_KINDS; kind++) {
        shunt_error err;
        shunt_union_cost small, large;
        if (measure(kind, 100000, &small, &err) != SHUNT_OK || measure(kind, 1000000, &large, &err) != SHUNT_OK) {
            fprintf(stderr, "name_union: %s\n", err.message);
            return 1;
        }
        printf("%c\"%s\":{\"ns\":%.0f,\"memcmpNs\":%.0f,\"nsPerName\":%.3f,\"smallNsPerName\":%.3f}",
               kind == 0 ? '{' : ',', keys[kind], large.union_ns, large.memcmp_ns, large.union_ns / (double)large.names,
               small.union_ns / (double)small.names);
    }
    puts("}");
    return 0;
}
