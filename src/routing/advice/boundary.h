/* What holds the time boundary of a hybrid table, and the times that neither of its halves serves. */
#ifndef SHUNT_ROUTING_ADVICE_BOUNDARY_H
#define SHUNT_ROUTING_ADVICE_BOUNDARY_H

#include "routing/advice/advice.h"

/* For either half. NULL if the table needs no boundary. */
const shunt_boundary_explanation *shunt_explain_boundary(shunt_advice *advice, const shunt_state *state,
                                                         const shunt_table *table);

/* The table of the other type with the same raw name, or NULL. */
const shunt_table *shunt_other_half(const shunt_state *state, const shunt_table *table);

#endif
