/* The ledger as it is saved. docs/pipe/journal-format.md has the bytes. */
#include "common/base/reader.h"
#include "pipe/delivery/ledger.h"

enum { STOPPED = 1, TRUSTED = 2, RESEND_WANTED = 4 };

static void put_numbers(shunt_buf *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        shunt_buf_be64(out, numbers[i]);
    }
}

static void get_numbers(shunt_reader *in, uint64_t *const *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        *numbers[i] = shunt_reader_be64(in);
    }
}

static void put_progress(shunt_buf *out, const shunt_progress *p)
{
    const shunt_counts *c = &p->counts;
    const uint64_t numbers[] = {p->marks[0].position, p->cursor,  p->wanted_end,     p->census.start, p->census.end,
                                p->adopts_from,       c->offered, c->delivered,      c->dropped,      c->damaged,
                                c->rejected,          c->skipped, c->rejects_dropped};
    put_numbers(out, numbers, SHUNT_COUNT(numbers));
    shunt_buf_be64(out, (uint64_t)p->oldest_ms);
    shunt_buf_sized(out, (shunt_str){p->marks[0].state.data, p->marks[0].state.len});
}

static void get_progress(shunt_reader *in, shunt_progress *p)
{
    shunt_progress_init(p, 0);
    shunt_counts *c = &p->counts;
    uint64_t *const numbers[] = {&p->marks[0].position, &p->cursor,      &p->wanted_end, &p->census.start,
                                 &p->census.end,        &p->adopts_from, &c->offered,    &c->delivered,
                                 &c->dropped,           &c->damaged,     &c->rejected,   &c->skipped,
                                 &c->rejects_dropped};
    get_numbers(in, numbers, SHUNT_COUNT(numbers));
    p->oldest_ms = (int64_t)shunt_reader_be64(in);
    p->position = p->marks[0].position;
    shunt_str state = shunt_reader_sized(in);
    shunt_buf_append(&p->marks[0].state, state.ptr, state.len);
}

static void put_pipe(shunt_buf *out, const shunt_pipe *pipe)
{
    const shunt_pipe_definition *definition = &pipe->definition;
    shunt_buf_u8(out, (pipe->stopped ? STOPPED : 0) | (definition->trusted ? TRUSTED : 0) |
                          (pipe->resend_wanted ? RESEND_WANTED : 0));
    shunt_buf_sized(out, definition->name);
    shunt_buf_be64(out, (uint64_t)definition->created_ms);
    shunt_buf_be64(out, definition->history_end);
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        const shunt_attributes *attributes = &definition->clauses[clause];
        shunt_buf_be64(out, (uint64_t)definition->given_ns[clause]);
        shunt_buf_be32(out, (uint32_t)attributes->count);
        for (size_t i = 0; i < attributes->count; i++) {
            shunt_buf_sized(out, attributes->items[i].key);
            shunt_buf_sized(out, attributes->items[i].value);
        }
    }
    put_progress(out, &pipe->progress);
}

static shunt_status get_definition(shunt_reader *in, shunt_pipe_definition *definition, shunt_arena *arena,
                                   shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    definition->name = shunt_reader_sized(in);
    definition->created_ms = (int64_t)shunt_reader_be64(in);
    definition->history_end = shunt_reader_be64(in);
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        definition->given_ns[clause] = (int64_t)shunt_reader_be64(in);
        for (uint32_t left = shunt_reader_be32(in); left > 0 && !in->failed && status == SHUNT_OK; left--) {
            shunt_str key = shunt_reader_sized(in), value = shunt_reader_sized(in);
            status = shunt_attributes_set(&definition->clauses[clause], arena, key, value, err);
        }
    }
    return status;
}

static shunt_status get_pipe(shunt_reader *in, shunt_ledger *ledger, shunt_error *err)
{
    unsigned flags = shunt_reader_u8(in);
    shunt_pipe_definition definition = {.trusted = (flags & TRUSTED) != 0};
    shunt_arena arena = {0};
    shunt_buf notes = {0};
    shunt_pipe *pipe = NULL;
    shunt_status status = SHUNT_RESERVE(ledger->pipes, ledger->capacity, ledger->count + 1)
                              ? get_definition(in, &definition, &arena, err)
                              : shunt_fail_memory(err);
    status = status == SHUNT_OK && !in->failed ? shunt_pipe_new(ledger, &definition, &notes, &pipe, err) : status;
    shunt_arena_fini(&arena);
    shunt_buf_fini(&notes);
    if (pipe != NULL) {
        ledger->pipes[ledger->count++] = pipe;
        pipe->stopped = (flags & STOPPED) != 0;
        pipe->resend_wanted = (flags & RESEND_WANTED) != 0;
        get_progress(in, &pipe->progress);
        pipe->rated_points = pipe->progress.counts.delivered;
        shunt_rejects_init(&pipe->rejects, ledger->rejects, pipe->definition.name.ptr, &ledger->reject_room);
        status = pipe->progress.marks[0].state.failed ? shunt_fail_memory(err) : SHUNT_OK;
    }
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "the saved pipe %.*s", SHUNT_STR_ARG(definition.name));
    }
    return status;
}

void shunt_ledger_encode(const shunt_ledger *ledger, shunt_buf *out)
{
    const uint64_t numbers[] = {ledger->end, ledger->accepted, ledger->unwanted, ledger->unclaimed_from,
                                ledger->unclaimed};
    shunt_buf_u8(out, (uint8_t)ledger->precision);
    put_numbers(out, numbers, SHUNT_COUNT(numbers));
    for (size_t i = 0; i < ledger->count; i++) {
        put_pipe(out, ledger->pipes[i]);
    }
}

shunt_status shunt_ledger_decode(shunt_ledger *ledger, shunt_str saved, shunt_error *err)
{
    shunt_reader in = shunt_reader_over(saved);
    uint64_t *const numbers[] = {&ledger->end, &ledger->accepted, &ledger->unwanted, &ledger->unclaimed_from,
                                 &ledger->unclaimed};
    ledger->precision = shunt_reader_u8(&in);
    get_numbers(&in, numbers, SHUNT_COUNT(numbers));
    shunt_status status = SHUNT_OK;
    while (in.left > 0 && status == SHUNT_OK) {
        status = get_pipe(&in, ledger, err);
    }
    if (status == SHUNT_OK && (in.failed || ledger->precision > SHUNT_PRECISION_NS)) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "%s: the saved state is malformed", ledger->data);
    }
    return status;
}
