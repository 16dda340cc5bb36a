/* The daemon's routes, on this thread's own event loop, over a cluster that each test writes by hand. */
#include "support/unit.h"

#include <arpa/inet.h>
#include <event2/event.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "routing/daemon/observer.h"

enum { DEADLINE_MS = 60000 };

static shunt_observer observer;
static shunt_error err;
static shunt_buf reply;

/* JSON is written with ' for ". */
static void put(const char *path, const char *json)
{
    shunt_buf text = {0};
    for (; *json != '\0'; json++) {
        shunt_buf_putc(&text, *json == '\'' ? '"' : *json);
    }
    assert_ok(shunt_cluster_put(observer.cluster, path, shunt_buf_str(&text), &err), err);
    shunt_buf_fini(&text);
}

static void commit(void)
{
    assert_ok(shunt_cluster_commit(observer.cluster, &err), err);
    observer.loaded = true;
}

static int open_daemon(void **state)
{
    static const char assignment[] = "{'mapFields':{'s0':{'Server_a_1':'ONLINE','Server_b_1':'ONLINE'}}}";
    (void)state;
    observer = (shunt_observer){.base = event_base_new(), .max_age_ms = 1};
    assert_ok(shunt_cluster_new((shunt_source){0}, NULL, &observer.cluster, &err), err);
    assert_ok(shunt_offsets_new(observer.cluster, &(shunt_offsets_options){0}, &observer.offsets, &err), err);
    assert_ok(shunt_observer_open(&observer, &(shunt_http_options){.listen.host = "127.0.0.1"}, &err), err);
    put("PROPERTYSTORE/CONFIGS/TABLE/t_OFFLINE",
        "{'simpleFields':{'tableType':'OFFLINE','tenants':'{}','metadata':'{}',"
        "'segmentsConfig':'{}','tableIndexConfig':'{}'}}");
    put("IDEALSTATES/t_OFFLINE", assignment);
    put("EXTERNALVIEW/t_OFFLINE", assignment);
    put("CONFIGS/PARTICIPANT/Server_a_1", "{}");
    put("CONFIGS/PARTICIPANT/Server_b_1", "{}");
    put("LIVEINSTANCES/Server_a_1", "{}");
    put("LIVEINSTANCES/Server_b_1", "{}");
    put("CONTROLLER/LEADER", "{'id':'c_1'}");
    return 0;
}

static int close_daemon(void **state)
{
    (void)state;
    shunt_observer_close(&observer);
    event_base_free(observer.base);
    shunt_offsets_free(observer.offsets);
    shunt_cluster_free(observer.cluster);
    shunt_buf_fini(&reply);
    return 0;
}

/* HTTP/1.0, so that the answer comes in one piece and ends with the connection. */
static const char *ask(const char *request)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in to = {.sin_family = AF_INET,
                             .sin_port = htons(shunt_http_server_endpoint(observer.server)->port),
                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    assert_int_equal(connect(fd, (struct sockaddr *)&to, sizeof to), 0);
    assert_true(dprintf(fd, "%s HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n", request) > 0);
    shunt_buf_clear(&reply);
    int64_t deadline = shunt_clock_steady_ms() + DEADLINE_MS;
    for (ssize_t got = -1; got != 0; reply.len += got > 0 ? (size_t)got : 0) {
        assert_true(shunt_clock_steady_ms() < deadline);
        event_base_loop(observer.base, EVLOOP_NONBLOCK);
        got = recv(fd, shunt_buf_reserve(&reply, 4096), 4096, MSG_DONTWAIT);
    }
    close(fd);
    return shunt_buf_str(&reply).ptr;
}

typedef struct exchange {
    const char *request, *status, *says;
} exchange;

static void expect(const exchange *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *answer = ask(cases[i].request);
        if (strncmp(answer + strlen("HTTP/1.0 "), cases[i].status, 3) != 0 || strstr(answer, cases[i].says) == NULL) {
            fail_msg("%s: expected %s with %s, got\n%.2000s", cases[i].request, cases[i].status, cases[i].says, answer);
        }
    }
}

static void nothing_is_answered_before_the_cluster_is_read(void **state)
{
    static const exchange cases[] = {
        {"GET /health", "503", ""},
        {"GET /api/v1/tables", "503", "Retry-After"},
        {"GET /api/v1/drain?server=Server_a_1", "503", "still being read"},
        {"GET /metrics", "200", "\nshunt_ready 0\n"},
    };
    (void)state;
    expect(cases, SHUNT_COUNT(cases));
}

static void each_kind_of_route_answers(void **state)
{
    static const exchange cases[] = {
        {"GET /health", "200", ""},
        {"GET /api/v1/view", "200", "Shunt-Snapshot: 1\r"},
        {"GET /api/v1/tables", "200", "\"controller\":{\"leader\":\"c_1\",\"paused\":false}"},
        {"GET /api/v1/tables/t", "200", "\"health\":\"healthy\""},
        {"GET /api/v1/route?sql=SELECT+*+FROM+t", "200", "\"segments\":[\"s0\"]"},
        {"GET /api/v1/explain?table=t&segment=s0", "200", "\"kind\":\"available\""},
        {"GET /api/v1/drain?server=Server_a_1", "200", "\"safe\":true"},
        {"GET /api/v1/drain?server=Server_a_1&server=Server_b_1", "200", "\"safe\":false"},
        {"GET /api/v1/drain?server=Server_a_1&server=Server_b_1&excludeTable=t", "200", "\"safe\":true"},
        {"GET /api/v1/drain/safe?server=Server_a_1", "200", "\"safe\":true"},
        {"GET /api/v1/drain/safe?server=Server_a_1&server=Server_b_1", "409", "Not safe, above all for t_OFFLINE"},
        {"GET /api/v1/servers", "200", "\"back\":true"},
        {"GET /api/v1/restart-plan", "200", "\"waves\":[[\"Server_a_1\"],[\"Server_b_1\"]]"},
        {"GET /debug/routingTable/t", "200", "{\"t_OFFLINE\":{"},
        {"GET /console/data/tables", "200", "\"failing\":0"},
        {"GET /metrics", "200", "\nshunt_server_assigned_segments{server=\"Server_a_1\"} 1\n"},
    };
    (void)state;
    commit();
    expect(cases, SHUNT_COUNT(cases));
}

static void bad_requests_name_their_fault(void **state)
{
    static const exchange cases[] = {
        {"GET /api/v1/tables/tt", "404", "did you mean"},
        {"GET /api/v1/tables/t/partitions", "404", "partition"},
        {"GET /api/v1/route", "400", "'sql'"},
        {"GET /api/v1/drain?server=Server_a_1&excludeTables=t", "400", "did you mean 'excludeTable'?"},
        {"GET /api/v1/servers?since=soon", "400", "since: expected a whole number"},
        {"GET /metrics?names=mine", "400", "pinot or shunt"},
        {"DELETE /routing/t_OFFLINE", "403", ""},
    };
    (void)state;
    commit();
    expect(cases, SHUNT_COUNT(cases));
}

static void a_dead_server_changes_verdicts_and_no_route(void **state)
{
    static const exchange cases[] = {
        {"GET /api/v1/drain?server=Server_b_1", "200", "\"safe\":false"},
        {"GET /api/v1/servers?server=Server_a_1", "200", "has no session"},
        {"GET /api/v1/tables/t", "200", "\"health\":\"at-risk\""},
        {"GET /console/data/map", "200", "has no session"},
        {"GET /debug/routingTable/t", "200", "Server_a_1"},
        {"GET /metrics", "200", "segmentsWithoutRedundancy_Value{database=\"\",table=\"t\",tableType=\"OFFLINE\"} 0\n"},
    };
    (void)state;
    assert_ok(shunt_cluster_delete(observer.cluster, "LIVEINSTANCES/Server_a_1", &err), err);
    commit();
    expect(cases, SHUNT_COUNT(cases));
}

static void a_view_that_is_cut_off_gives_no_yes(void **state)
{
    static const exchange cases[] = {
        {"GET /api/v1/drain?server=Server_a_1", "200", "\"safe\":false,\"staleCause\":\"unplugged\""},
        {"GET /api/v1/servers", "200", "\"back\":false"},
        {"GET /api/v1/tables", "200", "Shunt-View-Stale: true"},
        {"GET /health", "503", ""},
    };
    (void)state;
    commit();
    shunt_cluster_confirm(observer.cluster, shunt_clock_steady_ms() - 10);
    shunt_cluster_cut_off(observer.cluster, "unplugged");
    expect(cases, SHUNT_COUNT(cases));
}

#define DAEMON_TEST(name) cmocka_unit_test_setup_teardown(name, open_daemon, close_daemon)

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(nothing_is_answered_before_the_cluster_is_read),
        DAEMON_TEST(each_kind_of_route_answers),
        DAEMON_TEST(bad_requests_name_their_fault),
        DAEMON_TEST(a_dead_server_changes_verdicts_and_no_route),
        DAEMON_TEST(a_view_that_is_cut_off_gives_no_yes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
