/* Health and routes, printed for people. */
#ifndef SHUNT_ROUTING_COMMANDS_ROUTING_PRINT_H
#define SHUNT_ROUTING_COMMANDS_ROUTING_PRINT_H

#include <stdio.h>

#include "common/terminal/terminal.h"
#include "routing/report/health.h"

/* A row for each table, worst first, and a line that sums them up. Unless `all`, a long list is cut. */
void shunt_print_cluster(FILE *out, const shunt_snapshot *snapshot, const shunt_healths *healths, bool all);

/* The rows of these tables, each followed by its problems and its servers. */
void shunt_print_tables(FILE *out, const shunt_snapshot *snapshot, const shunt_healths *healths, bool all);

void shunt_print_route(FILE *out, const shunt_snapshot *snapshot, const shunt_route *route, bool all);

/* Adds a cell with a count, or with a dash for one below 0. */
void shunt_grid_count(shunt_grid *grid, int64_t count, shunt_style style_if_any);

/* In Java's order. */
void shunt_sort_texts(const char **texts, size_t count);

/* Appends the first `shown` names in Java's order, and how many more there are. With no table, the ids are servers'. */
void shunt_summarise_ids(shunt_buf *out, const shunt_snapshot *snapshot, const shunt_table *table, shunt_id_list ids,
                         size_t shown);

#endif
