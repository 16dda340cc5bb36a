/* An encoded and compressed tablet. The input is a byte each for the compressor, the rows and the columns; a type for
 * each column; an encoding for the times and for each column; the times, after a byte for their length; the values. */
#include "fuzz/inserts.h"
#include "pipe/wire/requests.h"

static void write_request(shunt_reader *in, shunt_buf *frame)
{
    uint8_t compressor = shunt_reader_u8(in), rows = shunt_reader_u8(in), columns = shunt_reader_u8(in) % 8;
    shunt_thrift_writer writer = shunt_thrift_begin(
        frame, &(shunt_thrift_header){.kind = SHUNT_THRIFT_CALL, .method = SHUNT_STR("insertTablet")});
    shunt_thrift_put_struct(&writer, 1);
    shunt_thrift_put_string(&writer, 2, SHUNT_STR("root.db.d"));
    shunt_thrift_put_list(&writer, 3, SHUNT_THRIFT_STRING, columns);
    for (uint8_t i = 0; i < columns; i++) {
        shunt_thrift_put_string(&writer, SHUNT_THRIFT_ELEMENT, (shunt_str){&"abcdefgh"[i], 1});
    }
    shunt_thrift_put_list(&writer, 6, SHUNT_THRIFT_I32, columns);
    for (uint8_t i = 0; i < columns; i++) {
        shunt_thrift_put_i32(&writer, SHUNT_THRIFT_ELEMENT, shunt_reader_u8(in));
    }
    shunt_thrift_put_i32(&writer, 7, rows);
    shunt_thrift_put_bool(&writer, 11, true);
    shunt_thrift_put_list(&writer, 12, SHUNT_THRIFT_I8, columns + 1U);
    for (uint8_t i = 0; i <= columns; i++) {
        shunt_buf_u8(frame, shunt_reader_u8(in));
    }
    shunt_buf_append(frame, (uint8_t[]){SHUNT_THRIFT_I8, 0, 13, compressor}, 4);
    shunt_thrift_put_string(&writer, 5, shunt_reader_take(in, shunt_reader_u8(in)));
    shunt_thrift_put_string(&writer, 4, shunt_reader_take(in, in->left));
    shunt_thrift_end_struct(&writer);
    shunt_thrift_finish(&writer);
}

bool fuzz_one(shunt_str input)
{
    shunt_reader in = shunt_reader_over(input);
    shunt_buf frame = {0};
    write_request(&in, &frame);
    shunt_thrift thrift;
    shunt_thrift_header header;
    shunt_error err;
    shunt_decoder decoder = {.precision = SHUNT_PRECISION_NS};
    FUZZ_CHECK(shunt_thrift_open(&thrift, (shunt_str){frame.data + 4, frame.len - 4}, &header));
    bool accepted = shunt_decoder_read(&decoder, SHUNT_INSERT_TABLET, &thrift, &err) == SHUNT_CODE_OK;
    if (accepted) {
        fuzz_forward(&decoder.insert);
    }
    shunt_decoder_fini(&decoder);
    shunt_buf_fini(&frame);
    return accepted;
}
