/* The files of a web page, compiled in by shunt_embed() in cmake/embed.cmake. */
#ifndef SHUNT_COMMON_NET_ASSETS_H
#define SHUNT_COMMON_NET_ASSETS_H

#include "common/net/http_server.h"

/* A list of assets ends with one that has no name. */
typedef struct shunt_asset {
    const char *name; /* ends in .html, .css, .js or .svg */
    const unsigned char *bytes;
    size_t len;
} shunt_asset;

/* Answers with the asset of this name, or 404. Its policy keeps a page from loading anything from elsewhere, from
 * running inline scripts or styles, and from turning text into markup. */
void shunt_http_reply_asset(shunt_http_request *request, const shunt_asset *assets, const char *name);

#endif
