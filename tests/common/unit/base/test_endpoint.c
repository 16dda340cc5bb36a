#include "support/unit.h"

#include <unistd.h>

#include "common/net/endpoint.h"

static void endpoints_are_read(void **state)
{
    static const struct {
        const char *text;
        uint16_t default_port;
        const char *want; /* NULL if refused */
    } cases[] = {
        {"a.b:80", 0, "a.b:80"}, {"[::1]:0", 0, "[::1]:0"}, {"a", 7, "a:7"}, {"[::1]", 7, "[::1]:7"},
        {"a", 0, NULL},          {":80", 0, NULL},          {"a:", 7, NULL}, {"a:65536", 0, NULL},
        {"::1:80", 0, NULL},     {"[::1:80", 0, NULL},      {"", 7, NULL},   {"http://a:80", 0, NULL},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_endpoint endpoint;
        shunt_status status = shunt_endpoint_parse(shunt_str_of(cases[i].text), cases[i].default_port, &endpoint, NULL);
        assert_int_equal(status, cases[i].want != NULL ? SHUNT_OK : SHUNT_ERR_INVALID);
        if (status == SHUNT_OK) {
            assert_string_equal(shunt_endpoint_format(&endpoint).text, cases[i].want);
        }
    }
}

static void listening_gives_the_port_or_the_cause(void **state)
{
    (void)state;
    shunt_error err = {0};
    shunt_endpoint endpoint = {.host = "localhost"};
    int fd = -1;
    assert_ok(shunt_endpoint_listen(&endpoint, true, &fd, &err), err);
    assert_string_equal(endpoint.host, "127.0.0.1");
    assert_int_equal(shunt_endpoint_listen(&endpoint, true, &fd, &err), SHUNT_ERR_IO);
    assert_non_null(strstr(err.message, "Address already in use"));
    endpoint = (shunt_endpoint){"0.0.0.0", endpoint.port};
    assert_int_equal(shunt_endpoint_listen(&endpoint, true, &fd, &err), SHUNT_ERR_DENIED);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(endpoints_are_read),
        cmocka_unit_test(listening_gives_the_port_or_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
