/* A request of an IoTDB's pipe: its type in two bytes, and then its body. */
#include "fuzz/mixed.h"
#include "pipe/wire/transfer.h"

bool fuzz_one(shunt_str input)
{
    shunt_reader in = shunt_reader_over(input);
    shunt_str type = shunt_reader_take(&in, 2), body = shunt_reader_take(&in, in.left);
    shunt_buf frame = {0};
    shunt_buf_append(&frame, "\x80\x01\x00\x01\0\0\0\1m\0\0\0\0\x0c\xff\xff\x03\0\1\1\x06\0\2", 23);
    shunt_buf_append(&frame, type.ptr, type.len);
    shunt_buf_append(&frame, "\x0b\0\3", 3);
    shunt_buf_sized(&frame, body);
    shunt_buf_append(&frame, "\0\0", 2);
    shunt_thrift thrift;
    FUZZ_CHECK(shunt_thrift_open(&thrift, shunt_buf_str(&frame), &(shunt_thrift_header){0}));
    shunt_decoder decoder = {0};
    shunt_error err;
    bool accepted = shunt_transfer_read(&decoder, &thrift, true, &(shunt_handshake){0}, &err) == SHUNT_CODE_OK;
    if (accepted) {
        fuzz_forward_mixed(&decoder.insert);
    }
    shunt_decoder_fini(&decoder);
    shunt_buf_fini(&frame);
    return accepted;
}
