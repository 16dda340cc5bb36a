#include "pipe/delivery/columns.h"

#include <stdlib.h>

#include "common/base/map.h"

/* A larger tablet might have to be divided again, which copies it. */
enum { MAX_RUN_BYTES = 1 << 20 };

typedef struct member {
    shunt_piece *piece;
    struct member *next;
} member;

typedef struct run {
    member first, *last;
    struct run *next;
    uint32_t rows;
    size_t value_bytes;
    bool is_closed;
} run;

static bool is_plain_row(const shunt_piece *piece)
{
    return piece->state == SHUNT_PIECE_PENDING && piece->statement.ptr == NULL && piece->entry.form == SHUNT_FORM_ROW &&
           piece->reason == NULL && !piece->alone;
}

static bool continues(const shunt_entry *last, const shunt_entry *row)
{
    bool same = row->time > last->time && row->aligned == last->aligned &&
                shunt_str_equal(row->names.packed, last->names.packed) && shunt_str_equal(row->labels, last->labels);
    shunt_reader a = shunt_reader_over(last->values), b = shunt_reader_over(row->values);
    while (same && a.left > 0) {
        same = shunt_value_read(&a, shunt_reader_u8(&a)).type == shunt_value_read(&b, shunt_reader_u8(&b)).type;
    }
    return same;
}

/* Takes one value off the front of each row for each column, so the rows are used up. */
static bool make_tablet(shunt_batch *batch, const run *r)
{
    shunt_entry tablet = r->first.piece->entry;
    char *times = shunt_arena_alloc(&batch->arena, (size_t)r->rows * 8 + tablet.names.count + r->value_bytes, 1);
    if (times == NULL) {
        return false;
    }
    char *types = times + (size_t)r->rows * 8, *values = types + tablet.names.count, *end = values;
    for (uint32_t column = 0; column < tablet.names.count; column++) {
        for (const member *row = &r->first; row != NULL; row = row->next) {
            shunt_str *rest = &row->piece->entry.values;
            shunt_reader in = shunt_reader_over(*rest);
            types[column] = (char)shunt_value_read(&in, shunt_reader_u8(&in)).type;
            end = mempcpy(end, rest->ptr + 1, rest->len - in.left - 1);
            *rest = (shunt_str){rest->ptr + rest->len - in.left, in.left};
        }
    }
    char *time = times;
    for (const member *row = &r->first; row != NULL; row = row->next, time += 8) {
        shunt_store_be64(time, (uint64_t)row->piece->entry.time);
        row->piece->entry.points = 0;
    }
    r->first.piece->entry = (shunt_entry){tablet.device,
                                          tablet.names,
                                          {values, (size_t)(end - values)},
                                          .times = times,
                                          .types = types,
                                          .labels = tablet.labels,
                                          .rows = r->rows,
                                          .points = r->rows * tablet.names.count,
                                          .form = SHUNT_FORM_TABLET,
                                          .aligned = tablet.aligned};
    return true;
}

static bool find_runs(const shunt_batch *batch, size_t max_bytes, shunt_arena *arena, run **runs)
{
    shunt_map latest = {0};
    bool fits = true;
    for (shunt_piece *piece = batch->first; piece != NULL && fits; piece = piece->next) {
        if (piece->statement.ptr != NULL) {
            shunt_map_fini(&latest);
            continue;
        }
        run *r = shunt_map_get(&latest, piece->entry.device);
        if (r != NULL && !r->is_closed && r->value_bytes + 8 * (size_t)r->rows < max_bytes && is_plain_row(piece) &&
            continues(&r->last->piece->entry, &piece->entry)) {
            fits = (r->last->next = shunt_arena_alloc(arena, 1, sizeof(member))) != NULL;
            r->last = r->last->next;
        } else if ((fits = (r = shunt_arena_alloc(arena, 1, sizeof *r)) != NULL &&
                           shunt_map_put(&latest, piece->entry.device, r))) {
            *r = (run){.last = &r->first, .next = *runs, .is_closed = !is_plain_row(piece)};
            *runs = r;
        }
        if (fits) {
            r->last->piece = piece;
            r->rows++;
            r->value_bytes += piece->entry.values.len;
        }
    }
    shunt_map_fini(&latest);
    return fits;
}

bool shunt_batch_join_rows(shunt_batch *batch, uint32_t least_rows, size_t max_bytes)
{
    shunt_arena arena = {0};
    run *runs = NULL;
    bool fits = find_runs(batch, SHUNT_MIN(max_bytes, MAX_RUN_BYTES), &arena, &runs);
    for (const run *r = runs; r != NULL && fits; r = r->next) {
        fits = r->is_closed || r->rows < least_rows || make_tablet(batch, r);
    }
    shunt_arena_fini(&arena);
    batch->kinds = 0;
    for (shunt_piece **link = &batch->first; *link != NULL;) {
        if ((*link)->entry.points == 0) {
            *link = (*link)->next;
        } else {
            batch->last = *link;
            batch->kinds |= 1U << shunt_entry_kind(&(*link)->entry);
            link = &(*link)->next;
        }
    }
    batch->last = batch->first != NULL ? batch->last : NULL;
    return fits;
}
