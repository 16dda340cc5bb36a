/* libcurl, loaded when it is first needed. It brings two dozen libraries with it, and linking it would cost every
 * gateway 4 MB of resident memory for a client that it never uses.
 *
 * Threads: any. */
#ifndef SHUNT_COMMON_NET_CURL_H
#define SHUNT_COMMON_NET_CURL_H

#include <curl/curl.h>

#include "common/base/error.h"

/* clang-format off */
#define SHUNT_CURL_CALLS(X) \
    X(free) X(slist_append) X(slist_free_all) X(easy_init) X(easy_cleanup) X(easy_escape) X(easy_getinfo) \
    X(easy_perform) X(easy_setopt) X(easy_strerror)
/* clang-format on */

/* shunt_curl.easy_init is curl_easy_init, and so on, once shunt_curl_load() has succeeded. */
extern struct shunt_curl_calls {
#define SHUNT_CURL_MEMBER(name) __typeof__(curl_##name) *(name);
    SHUNT_CURL_CALLS(SHUNT_CURL_MEMBER)
#undef SHUNT_CURL_MEMBER
} shunt_curl;

/* Errors: SHUNT_ERR_UNAVAILABLE if libcurl is not installed. */
SHUNT_MUST_CHECK shunt_status shunt_curl_load(shunt_error *err);

#endif
