/* Cures, as lines for a POSIX shell.
 *
 * Invariant: a name from the cluster reaches a cure only percent-encoded, so whatever it holds, it stays one word of
 * plain text. A cure names no source and holds no login. It takes those from the variables PINOT_URL, which defaults
 * to the leading controller, and PINOT_AUTH. Threads: that of the advice. */
#ifndef SHUNT_ROUTING_ADVICE_DOCTOR_CURE_H
#define SHUNT_ROUTING_ADVICE_DOCTOR_CURE_H

#include "routing/advice/doctor/exam.h"

/* The name percent-encoded, for as long as the examination lasts. */
const char *shunt_cure_word(shunt_exam *exam, shunt_str name);

/* The name as a string of jq, to stand between a shell's single quotes. */
const char *shunt_cure_jq_string(shunt_exam *exam, shunt_str name);

/* Gives the finding its cure. The format's arguments must come from the two functions above. In the result:
 *
 *   {table}, {raw}, {type}      stand for the finding's table; for several, the cure becomes a loop
 *   <GET /path>, <POST /path>   and so on call the controller
 *   <SEND /path>                puts the JSON on standard input
 *   <UPLOAD>                    uploads the file that the variable SEGMENT names to the table
 *   <EDIT filter>               rewrites the table's config with that filter of jq */
void shunt_cure(shunt_exam *exam, shunt_finding *finding, const char *format, ...) SHUNT_PRINTF(3, 4);

/* The same, for other tables than those that the finding touches. */
void shunt_cure_tables(shunt_exam *exam, shunt_finding *finding, shunt_table_list tables, const char *pattern);

/* Restarts or starts an instance. A server that is alive is first asked about with `shunt drain`. */
void shunt_cure_by_restart(shunt_exam *exam, shunt_finding *finding, uint32_t instance);

/* Waits until a server is back. */
void shunt_cure_by_waiting(shunt_exam *exam, shunt_finding *finding, uint32_t server);

/* Enables an instance in Helix. */
void shunt_cure_by_enabling(shunt_exam *exam, shunt_finding *finding, uint32_t instance);

/* Parts of formats. The second is for the paths of the controller's /zk routes. */
#define SHUNT_CURE_REBALANCE "<POST /tables/{table}/rebalance?type={type}>"
#define SHUNT_CURE_FIND_ROOT "root=$(<GET /cluster/info> | jq -r .clusterName) && "

#endif
