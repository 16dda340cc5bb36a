#include "routing/zookeeper/address.h"

#include <stdio.h>

enum { DEFAULT_PORT = 2181 };

bool shunt_is_zk_address(const char *text)
{
    shunt_str rest = shunt_str_of(text);
    return shunt_str_strip_prefix(&rest, "zk://") || shunt_str_strip_prefix(&rest, "zks://");
}

static shunt_status parse_root(shunt_str path, shunt_zk_address *out, shunt_error *err)
{
    size_t len = 0;
    for (shunt_str part; shunt_str_split(&path, '/', &part);) {
        if (part.len + 2 > sizeof out->root - len || shunt_str_is(part, ".") || shunt_str_is(part, "..")) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "the path holds '.' or '..', or is longer than %zu bytes",
                              sizeof out->root - 1);
        }
        if (part.len > 0) {
            len += (size_t)snprintf(out->root + len, part.len + 2, "/%.*s", (int)part.len, part.ptr);
        }
    }
    return SHUNT_OK;
}

static shunt_status parse_hosts(shunt_str hosts, shunt_zk_address *out, shunt_error *err)
{
    for (shunt_str host; shunt_str_split(&hosts, ',', &host);) {
        if (out->host_count == SHUNT_ZK_MAX_HOSTS) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "more than %d hosts", SHUNT_ZK_MAX_HOSTS);
        }
        if (shunt_endpoint_parse(shunt_str_trim(host), DEFAULT_PORT, &out->hosts[out->host_count++], err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_zk_address_parse(const char *text, shunt_zk_address *out, shunt_error *err)
{
    *out = (shunt_zk_address){.text = text, .secure = text[strlen("zk")] == 's'};
    if (strchr(text, '@') != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "zk://: a login does not go in the address; use --zk-login-file or SHUNT_ZK_LOGIN");
    }
    const char *hosts = text + strlen(out->secure ? "zks://" : "zk://");
    size_t len = strcspn(hosts, "/");
    if (parse_root(shunt_str_of(hosts + len), out, err) != SHUNT_OK ||
        parse_hosts((shunt_str){hosts, len}, out, err) != SHUNT_OK) {
        shunt_error_wrap(err, "%.200s", text);
        return err->status;
    }
    return SHUNT_OK;
}
