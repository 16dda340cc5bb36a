/* The least that any durable gateway must do: it reads Thrift frames, appends them to a file, syncs, and answers 200.
 * It decodes nothing, checks nothing, and never reads the file.
 *
 * Usage: floor FILE always|interval. As in the gateway, all frames of one turn share a write and a sync. */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/reader.h"

enum { MAX_READY = 256, MAX_FILES = 1024, MAX_FRAME_BYTES = 64 << 20, INTERVAL_MS = 1000 };

/* A client has one request in flight. */
typedef struct client {
    int fd;
    size_t len;
    char frame[MAX_FRAME_BYTES];
} client;

static client *clients[MAX_FILES]; /* by descriptor */

static void watch(int poller, int fd)
{
    if (fd < 0 || epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) != 0) {
        err(1, "watching a socket");
    }
}

static int listen_on_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t len = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, len) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &len) != 0) {
        err(1, "listening");
    }
    printf("ready rpc=127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return fd;
}

static void admit(int poller, int listener)
{
    int fd = accept(listener, NULL, NULL);
    if (fd < 0 || fd >= MAX_FILES || (clients[fd] = calloc(1, sizeof(client))) == NULL) {
        err(1, "accepting");
    }
    clients[fd]->fd = fd;
    watch(poller, fd);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

/* Returns whether its frame is whole. */
static bool receive(client *c)
{
    ssize_t got = read(c->fd, c->frame + c->len, sizeof c->frame - c->len);
    if (got <= 0) {
        clients[c->fd] = NULL;
        close(c->fd);
        free(c);
        return false;
    }
    c->len += (size_t)got;
    return c->len >= 4 && c->len == 4 + (size_t)shunt_load_be32(c->frame);
}

static void answer(client *c)
{
    /* A reply without a name, whose result is a status with the code 200. */
    static const char reply[] = "\0\0\0\x18\x80\1\0\2\0\0\0\0\0\0\0\0\x0c\0\0\x08\0\1\0\0\0\xc8\0\0";
    c->len = 0;
    if (write(c->fd, reply, sizeof reply - 1) < 0) {
        err(1, "answering");
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        errx(2, "usage: floor FILE always|interval");
    }
    int file = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600), poller = epoll_create1(0);
    if (file < 0) {
        err(1, "%s", argv[1]);
    }
    int listener = listen_on_loopback();
    watch(poller, listener);
    for (int64_t sync_at_ms = 0;;) {
        struct epoll_event ready[MAX_READY];
        struct iovec frames[MAX_READY];
        client *writers[MAX_READY];
        int count = 0;
        for (int i = epoll_wait(poller, ready, MAX_READY, INTERVAL_MS); i-- > 0;) {
            client *c = clients[ready[i].data.fd];
            if (c == NULL) {
                admit(poller, listener);
            } else if (receive(c)) {
                frames[count] = (struct iovec){c->frame, c->len};
                writers[count++] = c;
            }
        }
        bool syncs = strcmp(argv[2], "always") == 0 ? count > 0 : shunt_clock_steady_ms() >= sync_at_ms;
        if ((count > 0 && writev(file, frames, count) < 0) || (syncs && fdatasync(file) != 0)) {
            err(1, "%s", argv[1]);
        }
        sync_at_ms = syncs ? shunt_clock_steady_ms() + INTERVAL_MS : sync_at_ms;
        for (int i = 0; i < count; i++) {
            answer(writers[i]);
        }
    }
}
