#include "common/net/assets.h"

static const char policy[] = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                             "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                             "require-trusted-types-for 'script'";

static const char *content_type_of(const char *name)
{
    static const struct {
        const char *ending, *type;
    } types[] = {{".html", "text/html; charset=utf-8"},
                 {".css", "text/css; charset=utf-8"},
                 {".js", "text/javascript; charset=utf-8"},
                 {".svg", "image/svg+xml"}};
    for (size_t i = 0; i < SHUNT_COUNT(types); i++) {
        shunt_str text = shunt_str_of(name);
        if (shunt_str_strip_suffix(&text, types[i].ending)) {
            return types[i].type;
        }
    }
    return SHUNT_HTTP_TEXT;
}

void shunt_http_reply_asset(shunt_http_request *request, const shunt_asset *assets, const char *name)
{
    const shunt_asset *asset = assets;
    while (asset->name != NULL && strcmp(asset->name, name) != 0) {
        asset++;
    }
    if (asset->name == NULL) {
        shunt_http_reply_error(request, 404, "HTTP 404 Not Found");
        return;
    }
    shunt_http_add_header(request, "Content-Security-Policy", policy);
    shunt_http_reply(request, 200, content_type_of(name), (shunt_str){(const char *)asset->bytes, asset->len});
}
