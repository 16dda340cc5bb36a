/* The JSON of advice, for the command and the daemon. Each function adds members to an object that is open.
 *
 * A list of segments is {"count":N,"names":[...]}, with at most `limit` names. The advice must outlast the answer. */
#ifndef SHUNT_ROUTING_REPORT_ADVICE_ANSWER_H
#define SHUNT_ROUTING_REPORT_ADVICE_ANSWER_H

#include "routing/report/answer.h"
#include "routing/report/explanations.h"

void shunt_answer_explanations(shunt_answer *answer, const shunt_explanations *explanations, size_t limit);
/* Adds the member "catchUp". `offsets_fault` is why offsets could not be had, or NULL. */
void shunt_answer_catch_up(shunt_answer *answer, const shunt_catch_up *catch_up, const char *offsets_fault);

void shunt_answer_drain(shunt_answer *answer, const shunt_drain_result *result, size_t limit);
void shunt_answer_return(shunt_answer *answer, const shunt_return_result *result);
void shunt_answer_plan(shunt_answer *answer, const shunt_restart_plan *plan);

void shunt_answer_segment_list(shunt_answer *answer, const char *key, const shunt_table *table, shunt_id_list segments,
                               size_t limit);

/* The names of servers, as an array in the list's own order. */
void shunt_answer_server_names(shunt_answer *answer, const char *key, shunt_id_list servers);

#endif
