/* Logging in, on every way in. A user's first login needs a slow hash, which a thread makes while the client waits and
 * the loop goes on.
 *
 * Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_LOGIN_H
#define SHUNT_PIPE_LISTENERS_LOGIN_H

#include "pipe/listeners/peer.h"

/* Sets the peer's rights, or else takes away those that it had. If it sets `awaits_hash` and `busy` instead, the
 * protocol must use no bytes, and is given the frame again later. */
SHUNT_MUST_CHECK shunt_code shunt_peer_log_in(shunt_peer *peer, shunt_str name, shunt_str password, shunt_error *err);

/* By HTTP Basic. SHUNT_CODE_OK with no rights means that it has taken the request over, and as a rule will call its
 * handler again. Also SHUNT_CODE_NO_LOGIN, and SHUNT_CODE_BAD_PARAMETER for a header that cannot be read. */
SHUNT_MUST_CHECK shunt_code shunt_http_log_in(shunt_service *service, shunt_http_request *request,
                                              const shunt_rights **rights, shunt_error *err);

/* A hash is done: the requests that waited are handled again. */
void shunt_http_logins_resume(shunt_service *service);

/* Answers those that still wait. */
void shunt_http_logins_end(shunt_service *service);

#endif
