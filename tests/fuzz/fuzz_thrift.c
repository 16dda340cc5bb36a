/* A Thrift frame, in either protocol. The first letter of the method says what it is read as: from A on an insert,
 * from I on a request to create series, from M on a call that stands for a statement, and otherwise the reply to a
 * statement. */
#include "fuzz/inserts.h"
#include "pipe/wire/replies.h"
#include "pipe/wire/requests.h"
#include "pipe/wire/schema_requests.h"
#include "pipe/wire/statement_calls.h"

static bool read_insert(shunt_thrift *thrift, shunt_insert_call call)
{
    shunt_decoder decoder = {.database = SHUNT_STR("d")};
    shunt_error err;
    bool accepted = shunt_decoder_read(&decoder, call, thrift, &err) == SHUNT_CODE_OK;
    if (accepted) {
        fuzz_forward(&decoder.insert);
    }
    shunt_decoder_fini(&decoder);
    return accepted;
}

static bool read_creation(shunt_thrift *thrift, shunt_schema_call call)
{
    shunt_creation creation = {0};
    shunt_error err;
    bool accepted = shunt_creation_read(&creation, call, thrift, &err) == SHUNT_CODE_OK;
    if (accepted) {
        fuzz_forward_creation(&creation);
    }
    shunt_creation_fini(&creation);
    return accepted;
}

static bool read_result(shunt_thrift *thrift)
{
    shunt_result result = {0};
    shunt_reply_status status;
    shunt_error err;
    bool accepted = shunt_result_read(thrift, &status, &result, &err) == SHUNT_OK;
    for (size_t i = 0; accepted && i < result.cell_count; i++) {
        FUZZ_CHECK(result.cell_count % result.column_count == 0);
        FUZZ_CHECK(result.cells[i].ptr == NULL || result.cells[i].ptr[result.cells[i].len] == '\0');
    }
    shunt_result_fini(&result);
    return accepted;
}

bool fuzz_one(shunt_str input)
{
    shunt_thrift thrift;
    shunt_thrift_header header;
    if (!shunt_thrift_open(&thrift, input, &header) || header.method.len == 0) {
        return false;
    }
    char letter = header.method.ptr[0];
    if (letter >= 'A' && letter <= 'A' + SHUNT_INSERT_TABLETS) {
        return read_insert(&thrift, letter - 'A');
    }
    if (letter >= 'I' && letter <= 'I' + SHUNT_CREATE_ALIGNED_TIMESERIES) {
        return read_creation(&thrift, letter - 'I');
    }
    if (letter >= 'M' && letter <= 'M' + SHUNT_CALL_LAST_BELOW) {
        shunt_buf sql = {0};
        bool accepted = shunt_call_to_statement(&sql, letter - 'M', &thrift, &(shunt_error){0}) == SHUNT_CODE_OK;
        shunt_buf_fini(&sql);
        return accepted;
    }
    return read_result(&thrift);
}
