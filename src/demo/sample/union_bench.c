#include "demo/sample/union_bench.h"

#include "common/base/clock.h"
#include "common/base/random.h"
#include "demo/sample/insert_load.h"
#include "demo/sample/median.h"
#include "pipe/core/point_counter.h"
#include "pipe/wire/requests.h"

enum { WIDTH = 100, RUNS = 21 };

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

shunt_status shunt_bench_union(shunt_lists kind, uint64_t names, shunt_union_cost *out, shunt_error *err)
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

shunt_status shunt_bench_event(shunt_str frame, double *ns, shunt_error *err)
{
    shunt_decoder decoder = {0};
    shunt_event *event = NULL;
    shunt_status status = shunt_event_new(&event, err);
    double runs[RUNS] = {0};
    for (size_t run = 0; run < RUNS && status == SHUNT_OK; run++) {
        shunt_thrift thrift;
        shunt_thrift_open(&thrift, (shunt_str){frame.ptr + 4, frame.len - 4}, &(shunt_thrift_header){0});
        status = shunt_decoder_read(&decoder, SHUNT_INSERT_RECORDS, &thrift, err) == SHUNT_CODE_OK ? SHUNT_OK
                                                                                                   : SHUNT_ERR_INVALID;
        double start = cpu_ns();
        status = status == SHUNT_OK ? shunt_event_build(event, &decoder.insert, err) : status;
        runs[run] = cpu_ns() - start;
    }
    *ns = shunt_median(runs, RUNS);
    shunt_event_free(event);
    shunt_decoder_fini(&decoder);
    return status;
}
