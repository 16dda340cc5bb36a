/* The segments behind each count that the console shows. Threads: any, as for a long call. */
#ifndef SHUNT_ROUTING_DAEMON_CONSOLE_SEGMENTS_H
#define SHUNT_ROUTING_DAEMON_CONSOLE_SEGMENTS_H

#include "routing/daemon/routes.h"

/* A page of one list, in order of name. The parameter "list" says which, and console/routing/segments.js has the rest.
 */
SHUNT_MUST_CHECK shunt_status shunt_console_list_segments(shunt_call *call, shunt_error *err);

/* A query's explanation, and a few names of what each of its tables reaches and prunes. */
SHUNT_MUST_CHECK shunt_status shunt_console_describe_query(shunt_call *call, shunt_error *err);

#endif
