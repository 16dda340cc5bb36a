/* What the console's answers share: a long list comes a page at a time, and a table has one summary. */
#ifndef SHUNT_ROUTING_DAEMON_CONSOLE_PAGE_H
#define SHUNT_ROUTING_DAEMON_CONSOLE_PAGE_H

#include "routing/daemon/routes.h"

/* The items from `from` up to, but not including, `to`. */
typedef struct shunt_list_page {
    size_t from, to;
} shunt_list_page;

/* Reads the parameter `name` as the start of a page. A list that has shrunk since then gives its last page. Adds the
 * member `name`: {"from":200,"size":200,"total":3500}. */
SHUNT_MUST_CHECK shunt_status shunt_console_page(shunt_call *call, const char *name, size_t total, size_t size,
                                                 shunt_list_page *out, shunt_error *err);

/* Without regard to case. A NULL search matches everything. */
bool shunt_console_matches(const char *name, const char *search);

/* {"name":"t_OFFLINE","health":"at risk",...} */
void shunt_console_add_summary(shunt_buf *out, const char *key, const shunt_table_health *health);

#endif
