/* Finding a server of an ensemble that gives a session, over TCP or TLS.
 *
 * Threads: one. Any may cancel, by making `cancel_fd` readable. With TLS, the process must ignore SIGPIPE. */
#ifndef SHUNT_ROUTING_ZOOKEEPER_DIAL_H
#define SHUNT_ROUTING_ZOOKEEPER_DIAL_H

#include "routing/zookeeper/address.h"
#include "routing/zookeeper/session.h"

/* Each may be NULL. They are read for every connection, so a renewed certificate needs no restart. */
typedef struct shunt_zk_tls_files {
    const char *ca;                /* trusted in place of the system's roots */
    const char *certificate, *key; /* ours; without `key`, the certificate's file holds that too */
} shunt_zk_tls_files;

typedef struct shunt_zk_dialer {
    shunt_zk_address address;
    shunt_zk_tls_files tls;
    shunt_zk_session_options session;
    int cancel_fd;
    uint32_t turn; /* which server is tried next; start it anywhere, so that clients spread */
} shunt_zk_dialer;

/* Tries each server once, starting with the one after that of the last session. Errors: those of the last server, and
 * SHUNT_ERR_IO or SHUNT_ERR_INVALID for a TLS file. */
SHUNT_MUST_CHECK shunt_status shunt_zk_dial(shunt_zk_dialer *dialer, shunt_zk_session **out, shunt_error *err);

#endif
