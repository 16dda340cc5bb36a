/* IoTDB's calls in framed Thrift: from one frame to its reply. Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_RPC_H
#define SHUNT_PIPE_LISTENERS_RPC_H

#include "pipe/listeners/peer.h"

extern const shunt_protocol shunt_rpc_protocol;

#endif
