/* Advice, printed for people on stdout. Unless `all`, long lists are cut. */
#ifndef SHUNT_ROUTING_COMMANDS_ADVICE_PRINT_H
#define SHUNT_ROUTING_COMMANDS_ADVICE_PRINT_H

#include "routing/report/explanations.h"

typedef struct shunt_advice_printer {
    const shunt_snapshot *snapshot;
    bool all;
} shunt_advice_printer;

void shunt_print_explanations(shunt_advice_printer printer, const shunt_explanations *explanations);
void shunt_print_drain(shunt_advice_printer printer, const shunt_drain_result *result, uint32_t min_replicas);
void shunt_print_return(shunt_advice_printer printer, const shunt_return_result *result);
/* What a verdict rests on, where replicas consume. `offsets_fault` may be NULL. */
void shunt_print_catch_up(shunt_advice_printer printer, const shunt_catch_up *catch_up, const char *offsets_fault);

void shunt_print_plan(shunt_advice_printer printer, const shunt_restart_plan *plan);

#endif
