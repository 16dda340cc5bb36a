/* The server and its clients share one thread: a client turns the event loop while it waits. */
#include "support/unit.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/net/http_server.h"

enum { PIECES = 2000, DEADLINE_MS = 60000 };

static struct {
    struct event_base *base;
    shunt_http_server *server;
    shunt_http_request *held;
    int pieces_written, fail_at_piece, streams_freed;
} rig;

static void echo(shunt_http_request *request, void *context)
{
    (void)context;
    const char *second = shunt_http_query_at(request, "q", 1);
    shunt_buf body = {0};
    shunt_buf_printf(&body, "[%s|%s|%.*s]", shunt_http_path_part(request, 0), second != NULL ? second : "-",
                     SHUNT_STR_ARG(shunt_http_body(request)));
    shunt_http_reply_buf(request, 200, SHUNT_HTTP_TEXT, &body);
}

static void hold(shunt_http_request *request, void *context)
{
    (void)context;
    rig.held = request;
}

static bool write_piece(void *state, shunt_buf *out)
{
    (void)state;
    shunt_buf_printf(out, "%*s", SHUNT_HTTP_PIECE_BYTES, "x");
    out->failed = ++rig.pieces_written == rig.fail_at_piece;
    return rig.pieces_written < PIECES;
}

static void free_stream(void *state)
{
    (void)state;
    rig.streams_freed++;
}

static void stream(shunt_http_request *request, void *context)
{
    (void)context;
    shunt_http_reply_stream(request, SHUNT_HTTP_TEXT, (shunt_http_stream){write_piece, free_stream, NULL});
}

static void start(shunt_http_options options)
{
    static const shunt_http_route routes[] = {
        {"GET", "/echo/{text}", echo, false}, {"POST", "/echo/{text}", echo, false},
        {"GET", "/open/{text}", echo, true},  {"GET", "/hold", hold, false},
        {"GET", "/stream", stream, false},    {0},
    };
    shunt_error err = {0};
    memset(&rig, 0, sizeof rig);
    rig.base = event_base_new();
    options.listen = (shunt_endpoint){.host = "127.0.0.1"};
    assert_ok(shunt_http_server_new(rig.base, &options, &rig.server, &err), err);
    shunt_http_server_add_routes(rig.server, routes, NULL);
}

static int stop(void **state)
{
    (void)state;
    shunt_http_server_free(rig.server);
    event_base_free(rig.base);
    return 0;
}

static int ask(const char *text)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in to = {.sin_family = AF_INET,
                             .sin_port = htons(shunt_http_server_endpoint(rig.server)->port),
                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    assert_int_equal(connect(fd, (struct sockaddr *)&to, sizeof to), 0);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    return fd;
}

#define TURN_UNTIL(condition)                                                                                          \
    for (int64_t deadline = shunt_clock_steady_ms() + DEADLINE_MS; !(condition);) {                                    \
        assert_true(shunt_clock_steady_ms() < deadline);                                                               \
        event_base_loop(rig.base, EVLOOP_NONBLOCK);                                                                    \
    }

static bool read_some(int fd, shunt_buf *into)
{
    ssize_t got = recv(fd, shunt_buf_reserve(into, 1 << 20), 1 << 20, MSG_DONTWAIT);
    into->len += got > 0 ? (size_t)got : 0;
    return got > 0 || (got < 0 && errno == EAGAIN);
}

static shunt_buf read_to_end(int fd)
{
    shunt_buf answer = {0};
    TURN_UNTIL(!read_some(fd, &answer));
    close(fd);
    shunt_buf_str(&answer);
    return answer;
}

static void expect(const char *request, const char *wanted)
{
    shunt_buf answer = read_to_end(ask(request));
    if (strstr(answer.data, wanted) == NULL) {
        fail_msg("%s: expected \"%s\" in \"%s\"", request, wanted, answer.data);
    }
    shunt_buf_fini(&answer);
}

static void requests_find_their_routes(void **state)
{
    (void)state;
    start((shunt_http_options){.max_header_bytes = 100, .max_body_bytes = 10});
    expect("GET /echo/a%2Fb+c?q=1&flag&q=x+%26y HTTP/1.0\r\n\r\n", "[a/b+c|x &y|]");
    expect("POST /echo/a/ HTTP/1.0\r\nContent-Length: 2\r\n\r\nhi", "[a|-|hi]");
    expect("GET /echo HTTP/1.0\r\n\r\n", "{\"code\":404,\"error\":\"HTTP 404 Not Found\"}");
    expect("PUT /hold HTTP/1.0\r\nContent-Length: 0\r\n\r\n", "Allow: GET");
    expect("GET /echo/a%00b HTTP/1.0\r\n\r\n", "\"code\":400");
    expect("POST /echo/a HTTP/1.0\r\nContent-Length: 11\r\n\r\n", " 413 ");
    expect("GET /echo/a HTTP/1.0\r\nA: 0123456789012345678901234567890123456789\r\n"
           "B: 0123456789012345678901234567890123456789\r\n\r\n",
           " 400 ");
    shunt_buf answer = read_to_end(ask("HEAD /stream HTTP/1.0\r\n\r\n"));
    assert_string_equal(strstr(answer.data, "\r\n\r\n"), "\r\n\r\n");
    shunt_buf_fini(&answer);
    assert_int_equal(rig.streams_freed, 1);
}

static void a_token_guards_all_but_open_routes(void **state)
{
    (void)state;
    start((shunt_http_options){.token = "sesame"});
    expect("GET /echo/a HTTP/1.0\r\n\r\n", " 401 ");
    expect("GET /absent HTTP/1.0\r\n\r\n", " 401 ");
    expect("GET /echo/a HTTP/1.0\r\nAuthorization: Bearer\r\n\r\n", " 401 ");
    expect("GET /echo/a HTTP/1.0\r\nAuthorization: Bearer sesam\r\n\r\n", " 401 ");
    expect("GET /echo/a HTTP/1.0\r\nAuthorization: bearer sesame\r\n\r\n", "[a|-|]");
    expect("GET /open/a HTTP/1.0\r\n\r\n", "[a|-|]");
}

static void a_stream_waits_for_its_reader_and_stalls_nobody(void **state)
{
    (void)state;
    start((shunt_http_options){0});
    int slow = ask("GET /stream HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
    TURN_UNTIL(rig.pieces_written > 0);
    expect("GET /echo/a HTTP/1.0\r\n\r\n", "[a|-|]");
    assert_in_range(rig.pieces_written, 1, PIECES / 2);
    shunt_buf answer = read_to_end(slow);
    assert_int_equal(strlen(strstr(answer.data, "\r\n\r\n") + 4), PIECES * SHUNT_HTTP_PIECE_BYTES);
    assert_int_equal(rig.streams_freed, 1);
    shunt_buf_fini(&answer);
}

static void a_stream_is_freed_however_it_ends(void **state)
{
    static const char request[] = "GET /stream HTTP/1.1\r\n\r\n";
    (void)state;
    start((shunt_http_options){0});
    rig.fail_at_piece = 3;
    shunt_buf answer = read_to_end(ask(request));
    assert_null(strstr(answer.data, "\r\n0\r\n"));
    shunt_buf_fini(&answer);
    assert_int_equal(rig.streams_freed, 1);

    int leaving = ask(request);
    TURN_UNTIL(rig.pieces_written > 4);
    close(leaving);
    TURN_UNTIL(rig.streams_freed == 2);

    rig.pieces_written = rig.fail_at_piece = 0;
    int staying = ask(request);
    TURN_UNTIL(rig.pieces_written > 0);
    shunt_http_server_free(rig.server);
    rig.server = NULL;
    assert_int_equal(rig.streams_freed, 3);
    close(staying);
}

static void a_held_request_outlives_its_client_and_server(void **state)
{
    (void)state;
    start((shunt_http_options){0});
    int fd = ask("GET /hold HTTP/1.0\r\n\r\n");
    TURN_UNTIL(rig.held != NULL);
    close(fd);
    shunt_http_reply(rig.held, 200, SHUNT_HTTP_TEXT, SHUNT_STR("late"));
    TURN_UNTIL(shunt_http_server_stats(rig.server).connections == 0);

    rig.held = NULL;
    fd = ask("GET /hold HTTP/1.0\r\n\r\n");
    TURN_UNTIL(rig.held != NULL);
    shunt_http_server_free(rig.server);
    rig.server = NULL;
    shunt_http_reply(rig.held, 200, SHUNT_HTTP_TEXT, SHUNT_STR("late"));
    shunt_buf answer = read_to_end(fd);
    assert_int_equal(answer.len, 0);
    shunt_buf_fini(&answer);
}

static void silent_clients_make_room(void **state)
{
    (void)state;
    start((shunt_http_options){.max_connections = 2});
    int busy = ask("GET /hold HTTP/1.0\r\n\r\n");
    TURN_UNTIL(rig.held != NULL);
    int silent = ask("GET /ec");
    expect("GET /echo/a HTTP/1.0\r\n\r\n", "[a|-|]");
    shunt_buf answer = read_to_end(silent);
    assert_int_equal(answer.len, 0);
    shunt_buf_fini(&answer);
    assert_int_equal(shunt_http_server_stats(rig.server).evictions, 1);

    shunt_http_reply(rig.held, 200, SHUNT_HTTP_TEXT, SHUNT_STR("late"));
    answer = read_to_end(busy);
    assert_non_null(strstr(answer.data, "late"));
    shunt_buf_fini(&answer);
}

static void unfinished_bodies_share_a_budget(void **state)
{
    (void)state;
    start((shunt_http_options){.max_header_bytes = 200, .max_body_bytes = 2000});
    char request[2000];
    snprintf(request, sizeof request, "POST /echo/x HTTP/1.0\r\nContent-Length: 1901\r\n\r\n%1900s", "");
    int clients[7];
    for (size_t i = 0; i < SHUNT_COUNT(clients); i++) {
        clients[i] = ask(request);
        TURN_UNTIL(shunt_http_server_stats(rig.server).connections + shunt_http_server_stats(rig.server).evictions > i);
    }
    TURN_UNTIL(shunt_http_server_stats(rig.server).evictions == 3);
    for (size_t i = 0; i < SHUNT_COUNT(clients); i++) {
        assert_true(i < 3 || write(clients[i], "!", 1) == 1);
        shunt_buf answer = read_to_end(clients[i]);
        assert_int_equal(answer.len > 12 && memcmp(answer.data, "HTTP/1.0 200", 12) == 0, i >= 3);
        shunt_buf_fini(&answer);
    }
}

static void idle_and_stalled_clients_are_closed(void **state)
{
    (void)state;
    start((shunt_http_options){.idle_ms = 300});
    int stalled = ask("GET /stream HTTP/1.1\r\n\r\n");
    int silent = ask("GET /ec");
    expect("GET /echo/a HTTP/1.1\r\n\r\n", "[a|-|]");
    TURN_UNTIL(shunt_http_server_stats(rig.server).connections == 0);
    assert_int_equal(rig.streams_freed, 1);
    close(stalled);
    close(silent);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(requests_find_their_routes, stop),
        cmocka_unit_test_teardown(a_token_guards_all_but_open_routes, stop),
        cmocka_unit_test_teardown(a_stream_waits_for_its_reader_and_stalls_nobody, stop),
        cmocka_unit_test_teardown(a_stream_is_freed_however_it_ends, stop),
        cmocka_unit_test_teardown(a_held_request_outlives_its_client_and_server, stop),
        cmocka_unit_test_teardown(silent_clients_make_room, stop),
        cmocka_unit_test_teardown(unfinished_bodies_share_a_budget, stop),
        cmocka_unit_test_teardown(idle_and_stalled_clients_are_closed, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
