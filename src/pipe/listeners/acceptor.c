#include "pipe/listeners/acceptor.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/net/events.h"

enum { ACCEPTS_PER_TURN = 64 };

static void on_acceptable(evutil_socket_t fd, short what, void *context)
{
    const shunt_acceptor *from = context;
    (void)what;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int accepted = accept4(fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (accepted < 0) {
            if (errno == EMFILE || errno == ENFILE) { /* it would stay readable and spin */
                shunt_log(SHUNT_LOG_ERROR, "cannot accept a client: too many open files; raise `ulimit -n`");
                event_del(from->acceptable);
            }
            return;
        }
        from->adopt(from->context, accepted);
    }
}

shunt_status shunt_acceptor_open(shunt_acceptor *acceptor, struct event_base *base, shunt_endpoint *endpoint,
                                 bool loopback_only, shunt_error *err)
{
    int fd;
    if (shunt_endpoint_listen(endpoint, loopback_only, &fd, err) != SHUNT_OK) {
        return err->status;
    }
    acceptor->acceptable = event_new(base, fd, EV_READ | EV_PERSIST, on_acceptable, acceptor);
    if (acceptor->acceptable == NULL) {
        close(fd);
        return shunt_fail_memory(err);
    }
    return event_add(acceptor->acceptable, NULL) == 0 ? SHUNT_OK : shunt_fail_memory(err);
}

void shunt_acceptor_resume(shunt_acceptor *acceptor)
{
    event_add(acceptor->acceptable, NULL);
}

void shunt_acceptor_close(shunt_acceptor *acceptor)
{
    if (acceptor->acceptable != NULL) {
        int fd = event_get_fd(acceptor->acceptable);
        event_free(acceptor->acceptable);
        close(fd);
        acceptor->acceptable = NULL;
    }
}
