/* The requests of pipeTransfer, the call by which an IoTDB's own pipe sends: a handshake, or rows of either model.
 *
 * Rows that are read have passed every check of model/insert.h. Threads: the decoder's. */
#ifndef SHUNT_PIPE_WIRE_TRANSFER_H
#define SHUNT_PIPE_WIRE_TRANSFER_H

#include "pipe/wire/requests.h"

/* Zero unless the request is a handshake. Its texts last as long as the decoder's insert. */
typedef struct shunt_handshake {
    bool is_given;
    shunt_str user, password, precision;
} shunt_handshake;

/* Reads the arguments of a call into *handshake or `decoder->insert`. Without a login, only a handshake is read. Any
 * refusal covers the whole request. */
SHUNT_MUST_CHECK shunt_code shunt_transfer_read(shunt_decoder *decoder, shunt_thrift *thrift, bool has_login,
                                                shunt_handshake *handshake, shunt_error *err);

#endif
