/* The body of a REST insert or statement. The first byte chooses the call. Words from: gateway/rest_body.c
 * iotdb/value.c */
#include "fuzz/inserts.h"
#include "pipe/listeners/rest_body.h"

bool fuzz_one(shunt_str input)
{
    shunt_reader in = shunt_reader_over(input);
    unsigned call = shunt_reader_u8(&in) % 6;
    shunt_str body = shunt_reader_take(&in, in.left);
    shunt_insert insert = {0};
    shunt_buf sql = {0};
    shunt_error err;
    shunt_code code = call <= SHUNT_REST_TABLE ? shunt_rest_read_insert(call, body, SHUNT_PRECISION_MS, &insert, &err)
                                               : shunt_rest_read_statement(body, &sql, call == 5 ? &sql : NULL, &err);
    if (code == SHUNT_CODE_OK || code == SHUNT_CODE_METADATA) {
        fuzz_forward(&insert);
    }
    shunt_insert_fini(&insert);
    shunt_buf_fini(&sql);
    return code == SHUNT_CODE_OK;
}
