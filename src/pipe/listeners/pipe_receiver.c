#include "pipe/listeners/pipe_receiver.h"

#include "pipe/listeners/login.h"
#include "pipe/wire/transfer.h"

enum { LOG_MS = 10000 };

static shunt_code shake_hands(shunt_peer *peer, const shunt_handshake *given, shunt_error *err)
{
    shunt_code code = shunt_peer_log_in(peer, given->user, given->password, err);
    if (!shunt_peer_has_login(peer)) {
        return code;
    }
    const char *precision = shunt_precision_name(peer->service->precision);
    code = shunt_str_is(given->precision, precision)
               ? shunt_rights_check(peer->ticket.rights, SHUNT_NEED_DATA, err)
               : shunt_refuse(err, SHUNT_CODE_HANDSHAKE,
                              "the sender's timestamp precision is %.*s, and the gateway's is %s",
                              SHUNT_STR_ARG(given->precision), precision);
    if (code != SHUNT_CODE_OK) {
        peer->ticket.rights = NULL;
    }
    return code;
}

static shunt_code receive(shunt_peer *peer, shunt_thrift *thrift, shunt_error *err)
{
    shunt_service *service = peer->service;
    shunt_handshake handshake;
    shunt_code code = shunt_transfer_read(&service->decoder, thrift, shunt_peer_has_login(peer), &handshake, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    if (handshake.is_given) {
        return shake_hands(peer, &handshake, err);
    }
    code = shunt_intake_insert(service->intake, &service->decoder.insert, &peer->ticket, err);
    peer->busy = code == SHUNT_CODE_OK;
    /* By default a sender skips rows that get 803, and they would be lost. These it keeps, and sends again. */
    return code == SHUNT_CODE_NO_PERMISSION ? SHUNT_CODE_RECEIVER_UNAVAILABLE : code;
}

/* A sender shows its refusals only in its own log, if at all. */
shunt_code shunt_pipe_receiver_serve(shunt_peer *peer, shunt_thrift *thrift, shunt_error *err)
{
    shunt_code code = receive(peer, thrift, err);
    if (code != SHUNT_CODE_OK && code != SHUNT_CODE_WRONG_PASSWORD &&
        shunt_log_is_due(&peer->service->transfer_log, LOG_MS)) {
        shunt_endpoint from = shunt_stream_peer(&peer->stream);
        shunt_log(SHUNT_LOG_WARNING, "the pipe of the IoTDB at %s is refused: %s", from.host, err->message);
    }
    return code;
}
