/* What the console draws of one table: its problems, recent health, timeline and partitions. */
#ifndef SHUNT_ROUTING_DAEMON_CONSOLE_TABLE_H
#define SHUNT_ROUTING_DAEMON_CONSOLE_TABLE_H

#include "routing/daemon/routes.h"

/* For the parameter "table". Threads: the HTTP thread, which owns the health log. */
SHUNT_MUST_CHECK shunt_status shunt_console_describe_table(shunt_call *call, shunt_error *err);

#endif
