/* The receiving end of an IoTDB's own pipe. Its handshake is the login. Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_PIPE_RECEIVER_H
#define SHUNT_PIPE_LISTENERS_PIPE_RECEIVER_H

#include "pipe/listeners/peer.h"

/* Serves one call of pipeTransfer. It makes the peer busy if the answer has to wait. */
SHUNT_MUST_CHECK shunt_code shunt_pipe_receiver_serve(shunt_peer *peer, shunt_thrift *thrift, shunt_error *err);

#endif
