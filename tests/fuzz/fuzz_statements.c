/* Statements, one after each semicolon. A pipe's source and processor are made, and later inserts go through them.
 * After a first byte of 0 the input is the payload of a journal's record instead.
 * Words from: pipe/[a-z]*.c iotdb/value.c iotdb/schema.c */
#include "fuzz/inserts.h"
#include "pipe/core/row_filter.h"
#include "pipe/core/source.h"
#include "pipe/core/statement.h"
#include "pipe/processors/processor.h"

static const shunt_time_context clock_of_client = {SHUNT_PRECISION_MS, NULL, INT64_C(1728000000) * 1000000000};

typedef struct pipe_parts {
    shunt_pipe_source source;
    shunt_processor *processor; /* NULL until a pipe has been made */
} pipe_parts;

static shunt_status take_output(void *context, const shunt_insert *insert, shunt_error *err)
{
    (void)context;
    (void)err;
    fuzz_forward(insert);
    return SHUNT_OK;
}

static const shunt_outlet outlet = {take_output, NULL};

static void drop_pipe(pipe_parts *pipe)
{
    if (pipe->processor != NULL) {
        FUZZ_CHECK(shunt_processor_drain(pipe->processor, outlet, NULL) == SHUNT_OK);
        shunt_processor_free(pipe->processor);
    }
    shunt_pipe_source_fini(&pipe->source);
    *pipe = (pipe_parts){0};
}

static bool make_pipe(pipe_parts *pipe, const shunt_attributes clauses[SHUNT_CLAUSES])
{
    shunt_buf notes = {0};
    shunt_error err;
    drop_pipe(pipe);
    shunt_attributes_show(&clauses[SHUNT_SINK], &notes);
    bool made =
        shunt_pipe_source_init(&pipe->source, &clauses[SHUNT_SOURCE], &clock_of_client, &notes, &err) == SHUNT_OK &&
        shunt_processor_new(&clauses[SHUNT_PROCESSOR], &clock_of_client, &notes, &pipe->processor, &err) == SHUNT_OK;
    shunt_buf_fini(&notes);
    return made;
}

/* A state that is cut short may be refused, and the whole one must then load. */
static void reload(shunt_processor *processor, size_t seed)
{
    shunt_buf state = {0};
    shunt_processor_save(processor, &state);
    shunt_status cut = shunt_processor_load(processor, (shunt_str){state.data, seed % (state.len + 1)}, NULL);
    FUZZ_CHECK(cut != SHUNT_ERR_NO_MEMORY);
    FUZZ_CHECK(shunt_processor_load(processor, shunt_buf_str(&state), NULL) == SHUNT_OK);
    shunt_buf_fini(&state);
}

static void pass_through(pipe_parts *pipe, shunt_record *record, size_t seed)
{
    shunt_error err;
    shunt_row_filter filter = {.pattern = pipe->source.pattern};
    uint64_t skipped = 0;
    FUZZ_CHECK(shunt_row_filter_apply(&filter, pipe->source.realtime, &record->insert));
    if (shunt_processor_run(pipe->processor, &record->insert, outlet, &skipped, &err) == SHUNT_OK) {
        reload(pipe->processor, seed);
    } else {
        FUZZ_CHECK(err.status == SHUNT_ERR_TOO_BIG &&
                   shunt_processor_load(pipe->processor, SHUNT_STR(""), &err) == SHUNT_OK);
    }
    shunt_row_filter_fini(&filter);
    shunt_creation_cut(&record->creation, pipe->source.pattern);
    FUZZ_CHECK(shunt_processor_adapt(pipe->processor, &record->creation, &err) == SHUNT_OK);
}

static bool run_statement(pipe_parts *pipe, shunt_str text)
{
    shunt_statement statement;
    shunt_error err;
    bool accepted = shunt_statement_parse(&statement, text, &clock_of_client, &err) == SHUNT_CODE_OK;
    if (accepted && statement.verb <= SHUNT_ALTER_PIPE) {
        accepted = make_pipe(pipe, statement.clauses);
    } else if (accepted && statement.verb == SHUNT_WRITE_RECORD) {
        fuzz_forward(&statement.record.insert);
        fuzz_forward_creation(&statement.record.creation);
        if (pipe->processor != NULL) {
            pass_through(pipe, &statement.record, text.len);
        }
    }
    shunt_statement_fini(&statement);
    return accepted;
}

static bool read_record(shunt_str payload)
{
    shunt_record record = {0};
    shunt_buf rows = {0};
    bool accepted = shunt_record_read(&record, payload, NULL) == SHUNT_OK;
    fuzz_print(record.insert.entries, accepted ? record.insert.count : 0, &rows);
    shunt_buf_fini(&rows);
    shunt_record_fini(&record);
    return accepted;
}

bool fuzz_one(shunt_str input)
{
    if (input.len > 0 && input.ptr[0] == '\0') {
        return read_record((shunt_str){input.ptr + 1, input.len - 1});
    }
    pipe_parts pipe = {0};
    bool accepted = true;
    for (shunt_str text; shunt_str_split(&input, ';', &text);) {
        accepted &= run_statement(&pipe, text);
    }
    drop_pipe(&pipe);
    return accepted;
}
