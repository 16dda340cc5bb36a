#include "routing/commands/advice_print.h"

#include "common/terminal/terminal.h"
#include "routing/commands/routing_print.h"
#include "routing/report/answer.h"
#include "routing/report/health.h"

enum { SHOWN_ROWS = 20, SHOWN_NAMES = 4 };

typedef shunt_advice_printer printer;

/* "<lead>a, b and 9 more". With no table, the ids are servers'. */
static void print_names(printer p, const char *lead, const shunt_table *table, shunt_id_list ids)
{
    shunt_buf names = {0};
    shunt_summarise_ids(&names, p.snapshot, table, ids, p.all ? ids.count : SHOWN_NAMES);
    shunt_term_print(stdout, SHUNT_PLAIN, "%s%s\n", lead, names.failed ? "(out of memory)" : shunt_buf_str(&names).ptr);
    shunt_buf_fini(&names);
}

/* Counts a row, and says whether to show it. */
static bool takes_row(printer p, size_t *rows)
{
    return ++*rows <= SHOWN_ROWS || p.all;
}

static void end_rows(printer p, size_t rows, const char *noun)
{
    if (rows > SHOWN_ROWS && !p.all) {
        shunt_term_print(stdout, SHUNT_DIM, "  and %s more %s%s; --all lists them\n",
                         shunt_term_count(rows - SHOWN_ROWS).text, noun, shunt_term_plural(rows - SHOWN_ROWS));
    }
}

static void print_staleness(const shunt_table *table)
{
    shunt_table_state state = shunt_state_of(table);
    if (state.stale_path != NULL && state.routed) {
        shunt_term_print(stdout, SHUNT_BAD, "  Stale, so this is its last good view: %s: %s\n", state.stale_path,
                         state.stale_cause);
    }
}

/* Explanations */

static void print_causes(printer p, const shunt_table_explanation *table)
{
    shunt_grid grid = {.align = "rrrl", .indent = 2};
    size_t rows = 0;
    putchar('\n');
    shunt_grid_headings(&grid, "AFFECTED\tUNAVAILABLE\tNO SPARE\tCAUSE");
    for (const shunt_cause *cause = table->causes; cause != NULL; cause = cause->next) {
        if (!takes_row(p, &rows)) {
            continue;
        }
        shunt_grid_count(&grid, cause->affected, SHUNT_PLAIN);
        shunt_grid_count(&grid, cause->unavailable, SHUNT_BAD);
        shunt_grid_count(&grid, cause->without_redundancy, SHUNT_WARN);
        shunt_buf names = {0};
        if (strcmp(cause->kind, "segment-stuck") != 0 && cause->segments.count > 0 &&
            (p.all || strcmp(cause->kind, "server-behind") == 0)) {
            shunt_buf_puts(&names, " Not loaded: ");
            shunt_summarise_ids(&names, p.snapshot, table->table, cause->segments,
                                p.all ? cause->segments.count : SHOWN_NAMES);
        }
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s%s", cause->text, shunt_buf_str(&names).ptr);
        shunt_buf_fini(&names);
    }
    shunt_grid_print(&grid, stdout);
    end_rows(p, rows, "cause");
}

static void print_table(printer p, const shunt_table_explanation *table, const shunt_table_health *health)
{
    shunt_table_state state = shunt_state_of(table->table);
    shunt_term_print(stdout, SHUNT_BOLD, "%s: %s\n", shunt_table_name(table->table), shunt_health_name(health->rank));
    print_staleness(table->table);
    if (state.routed && !state.disabled) {
        printf("  %s segment%s: %s unavailable, %s without a spare replica, %s new. The worst have %u%% of their "
               "replicas.\n",
               shunt_term_count(state.segments).text, shunt_term_plural(state.segments),
               shunt_term_count(health->unavailable).text, shunt_term_count(health->without_redundancy).text,
               shunt_term_count(state.new_segments).text, state.percent_of_replicas);
    }
    for (const shunt_problem *problem = health->problems; problem != NULL; problem = problem->next) {
        bool is_told = strcmp(problem->kind, "stale") == 0 ? state.stale_path != NULL
                       : strcmp(problem->kind, "unavailable") == 0
                           ? health->unavailable == state.unavailable_segments
                           : table->fault != NULL && (!state.routed || strcmp(problem->text, table->fault) == 0);
        if (!is_told) {
            shunt_term_print(stdout, SHUNT_BAD, "  Not whole: %s\n", problem->text);
        }
    }
    if (table->fault != NULL) {
        shunt_term_print(stdout, SHUNT_BAD, "  Queries fail: %s\n", table->fault);
    }
    if (table->causes != NULL) {
        print_causes(p, table);
    }
}

static void print_boundary(const shunt_boundary_explanation *boundary)
{
    shunt_term_print(stdout, SHUNT_BOLD, "\nTime boundary\n");
    shunt_term_print(stdout, SHUNT_PLAIN, "  %s\n", boundary->text);
    for (const shunt_gap *gap = boundary->gaps; gap != NULL; gap = gap->next) {
        shunt_term_print(stdout, SHUNT_BAD, "  Warning: %s\n", gap->text);
    }
}

static void print_segment(printer p, const shunt_segment_explanation *segment)
{
    shunt_term_print(stdout, SHUNT_BOLD, "%s of %s: %s\n", shunt_table_segment_name(segment->table, segment->segment),
                     shunt_table_name(segment->table), segment->kind);
    print_staleness(segment->table);
    shunt_term_print(stdout, SHUNT_PLAIN, "  %s\n\n", segment->text);
    shunt_grid grid = {.align = "lllll", .indent = 2};
    shunt_grid_headings(&grid, "SERVER\tIDEAL STATE\tEXTERNAL VIEW\tVERDICT\tWHY");
    for (const shunt_replica_explanation *replica = segment->replicas; replica != NULL; replica = replica->next) {
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_snapshot_server_name(p.snapshot, replica->server));
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", replica->ideal_state != NULL ? replica->ideal_state : "-");
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", replica->external_view != NULL ? replica->external_view : "-");
        shunt_grid_cell(&grid, strcmp(replica->kind, "serves") == 0 ? SHUNT_GOOD : SHUNT_WARN, "%s", replica->kind);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", replica->text);
    }
    shunt_grid_print(&grid, stdout);
}

static void print_pruning(printer p, const shunt_query_explanation *part)
{
    shunt_grid grid = {.align = "lrl", .indent = 2};
    putchar('\n');
    shunt_grid_headings(&grid, "PRUNER\tREMOVED\tWHY");
    for (const shunt_pruner_explanation *pruner = part->pruners; pruner != NULL; pruner = pruner->next) {
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", pruner->kind);
        shunt_grid_count(&grid, pruner->removed, SHUNT_GOOD);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", pruner->text);
    }
    shunt_grid_print(&grid, stdout);
    for (const shunt_pruner_explanation *pruner = part->pruners; pruner != NULL; pruner = pruner->next) {
        if (pruner->unjudged.count > 0) {
            printf("  Without %s metadata", pruner->kind);
            print_names(p, ": ", part->table, pruner->unjudged);
        }
    }
    fputs(part->predicates != NULL ? "\n" : "", stdout);
    for (const shunt_predicate_explanation *term = part->predicates; term != NULL; term = term->next) {
        bool prunes = strcmp(term->kind, "prunes") == 0;
        shunt_term_print(stdout, SHUNT_PLAIN, "  %s\n", term->sql);
        shunt_term_print(stdout, prunes ? SHUNT_GOOD : SHUNT_WARN, "    %s%s\n",
                         prunes ? "" : "does not prune: ", term->text);
    }
}

static void print_loss(printer p, const shunt_table *table, const shunt_loss_explanation *loss)
{
    shunt_term_print(stdout, SHUNT_BAD, "\n  This query loses rows.\n");
    shunt_term_print(stdout, SHUNT_PLAIN, "  %s\n", loss->text);
    if (loss->left_out.count > 0) {
        print_names(p, "  Left out: ", table, loss->left_out);
    }
    if (loss->instead != NULL) {
        shunt_term_print(stdout, SHUNT_GOOD, "  Write instead: WHERE %s\n", loss->instead);
    }
}

static void print_query_part(printer p, const shunt_query_explanation *part)
{
    size_t servers = 0;
    for (const shunt_server_share *share = part->servers; share != NULL; share = share->next) {
        servers++;
    }
    if (part->skipped != NULL) {
        shunt_term_print(stdout, SHUNT_BOLD, "%s: not routed: %s\n", shunt_table_name(part->table), part->skipped);
    } else {
        shunt_term_print(stdout, SHUNT_BOLD, "%s: %s of %s segment%s, on %s server%s\n", shunt_table_name(part->table),
                         shunt_term_count(part->selected).text, shunt_term_count(part->segments).text,
                         shunt_term_plural(part->segments), shunt_term_count(servers).text, shunt_term_plural(servers));
    }
    print_staleness(part->table);
    if (part->unavailable.count > 0) {
        print_names(p, "  Unavailable: ", part->table, part->unavailable);
    }
    if (part->skipped == NULL) {
        shunt_term_print(stdout, SHUNT_PLAIN, "  Filter: %s\n", part->filter != NULL ? part->filter : "none");
        print_pruning(p, part);
    }
    if (part->loss != NULL) {
        print_loss(p, part->table, part->loss);
    }
}

void shunt_print_explanations(printer p, const shunt_explanations *explanations)
{
    for (size_t i = 0; i < explanations->table_count; i++) {
        fputs(i > 0 ? "\n" : "", stdout);
        print_table(p, explanations->tables[i], explanations->healths[i]);
    }
    if (explanations->table_count > 0 && explanations->tables[0]->boundary != NULL) {
        print_boundary(explanations->tables[0]->boundary);
    }
    if (explanations->has_query && explanations->query == NULL) {
        puts("The query selects only constants, so it reads no table.");
    }
    for (const shunt_query_explanation *part = explanations->query; part != NULL; part = part->next) {
        fputs(part != explanations->query ? "\n" : "", stdout);
        print_query_part(p, part);
    }
    if (explanations->segment != NULL) {
        fputs(explanations->has_query ? "\n" : "", stdout);
        print_segment(p, explanations->segment);
    }
    for (const shunt_query_explanation *part = explanations->query; part != NULL; part = part->next) {
        if (part->segment_text != NULL) {
            shunt_term_print(stdout, SHUNT_BOLD, "\n  In this query: %s\n", part->segment_text);
        }
    }
}

/* Stopping servers */

static void print_losses(printer p, const shunt_drain_result *result, bool has_minimum)
{
    static const char *const aligns[] = {"lrrl", "lrrrl", "lrrrrl"};
    bool has_behind = result->not_caught_up > 0;
    shunt_grid grid = {.align = aligns[has_minimum + has_behind], .indent = 2};
    size_t rows = 0;
    char headings[80];
    snprintf(headings, sizeof headings, "TABLE\tUNAVAILABLE\t%s%sNO SPARE\tSEGMENTS", has_minimum ? "TOO FEW\t" : "",
             has_behind ? "NOT CAUGHT UP\t" : "");
    putchar('\n');
    shunt_grid_headings(&grid, headings);
    for (const shunt_table_loss *loss = result->tables; loss != NULL; loss = loss->next) {
        if (!takes_row(p, &rows)) {
            continue;
        }
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_table_name(loss->table));
        shunt_grid_count(&grid, (int64_t)loss->unavailable.count, SHUNT_BAD);
        if (has_minimum) {
            shunt_grid_count(&grid, (int64_t)loss->below_minimum.count, SHUNT_BAD);
        }
        if (has_behind) {
            shunt_grid_count(&grid, (int64_t)loss->not_caught_up.count, SHUNT_BAD);
        }
        shunt_grid_count(&grid, (int64_t)loss->without_redundancy.count, SHUNT_WARN);
        shunt_id_list worst = loss->not_caught_up.count > 0 ? loss->not_caught_up : loss->without_redundancy;
        worst = loss->below_minimum.count > 0 ? loss->below_minimum : worst;
        worst = loss->unavailable.count > 0 ? loss->unavailable : worst;
        shunt_buf names = {0};
        shunt_summarise_ids(&names, p.snapshot, loss->table, worst, p.all ? worst.count : SHOWN_NAMES / 2);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_buf_str(&names).ptr);
        shunt_buf_fini(&names);
    }
    shunt_grid_print(&grid, stdout);
    end_rows(p, rows, "table");
    for (const shunt_table_loss *loss = result->tables; loss != NULL; loss = loss->next) {
        if (loss->fault != NULL) {
            shunt_term_print(stdout, SHUNT_BAD, "  Queries would fail: %s\n", loss->fault);
        }
    }
}

static void print_verdict(const shunt_drain_result *result, uint32_t min_replicas)
{
    if (result->stale_cause != NULL) {
        shunt_term_print(stdout, SHUNT_BAD, "Cannot tell, because the view is stale: %s\n", result->stale_cause);
    } else if (result->unavailable > 0) {
        shunt_term_print(stdout, SHUNT_BAD, "Not safe: %s segment%s would become unavailable.\n",
                         shunt_term_count(result->unavailable).text, shunt_term_plural(result->unavailable));
    } else if (result->below_minimum > 0) {
        shunt_term_print(stdout, SHUNT_BAD, "Not safe: %s segment%s would be left with fewer than %u replicas.\n",
                         shunt_term_count(result->below_minimum).text, shunt_term_plural(result->below_minimum),
                         min_replicas);
    } else if (result->not_caught_up > 0) {
        shunt_term_print(stdout, SHUNT_BAD,
                         "Not safe: %s segment%s would depend on replicas that have not caught up.\n",
                         shunt_term_count(result->not_caught_up).text, shunt_term_plural(result->not_caught_up));
    } else if (!result->safe) {
        shunt_term_print(stdout, SHUNT_BAD, "Not safe: a table would be left without a whole replica group.\n");
    } else if (result->without_redundancy > 0) {
        shunt_term_print(stdout, SHUNT_WARN, "Safe, but %s segment%s would be left with one replica.\n",
                         shunt_term_count(result->without_redundancy).text,
                         shunt_term_plural(result->without_redundancy));
    } else {
        shunt_term_print(stdout, SHUNT_GOOD, "Safe: no segment would become unavailable or lose its redundancy.\n");
    }
}

void shunt_print_drain(printer p, const shunt_drain_result *result, uint32_t min_replicas)
{
    print_verdict(result, min_replicas);
    print_names(p, "Stopping: ", NULL, result->servers);
    if (result->tables != NULL) {
        print_losses(p, result, min_replicas > 1);
    }
    putchar('\n');
    if (result->already_unavailable > 0) {
        shunt_term_print(stdout, SHUNT_WARN, "%s segment%s unavailable already, and not counted.\n",
                         shunt_term_count(result->already_unavailable).text,
                         result->already_unavailable == 1 ? " is" : "s are");
    }
    shunt_term_print(stdout, SHUNT_DIM, "This speaks for the cluster's state, not for each broker: one may lag it.\n");
}

void shunt_print_return(printer p, const shunt_return_result *result)
{
    if (result->stale_cause != NULL) {
        shunt_term_print(stdout, SHUNT_BAD, "Cannot tell, because the view is stale: %s\n", result->stale_cause);
    } else {
        shunt_term_print(stdout, result->back ? SHUNT_GOOD : SHUNT_BAD, "%s\n",
                         result->back ? "Back: each server takes queries, and serves all its segments." : "Not back.");
    }
    size_t rows = 0;
    for (const shunt_server_load *load = result->servers; load != NULL; load = load->next) {
        const char *name = shunt_snapshot_server_name(p.snapshot, load->server);
        if (load->not_routable != NULL && takes_row(p, &rows)) {
            shunt_term_print(stdout, SHUNT_PLAIN, "  %s %s\n", name, load->not_routable);
        } else if (load->not_routable == NULL && load->missing > 0 && takes_row(p, &rows)) {
            shunt_term_print(stdout, SHUNT_PLAIN, "  %s serves %s of its %s segment%s\n", name,
                             shunt_term_count(load->assigned - load->missing).text,
                             shunt_term_count(load->assigned).text, shunt_term_plural(load->assigned));
        } else if (load->not_routable == NULL && load->missing == 0 && load->not_ready != NULL && takes_row(p, &rows)) {
            shunt_term_print(stdout, SHUNT_PLAIN, "  %s %s\n", name, load->not_ready);
        }
    }
    end_rows(p, rows, "server");
}

void shunt_print_catch_up(printer p, const shunt_catch_up *catch_up, const char *offsets_fault)
{
    const struct {
        const char *lead;
        shunt_id_list servers;
    } lists[] = {{"Behind, as their offsets show: ", catch_up->behind},
                 {"Perhaps still catching up, since the settling time has not passed: ", catch_up->settling},
                 {"Caught up, as their offsets show: ", catch_up->by_offsets},
                 {"Taken as caught up, since the settling time has passed: ", catch_up->by_settling_time}};
    for (size_t i = 0; i < SHUNT_COUNT(lists); i++) {
        if (lists[i].servers.count > 0) {
            print_names(p, lists[i].lead, NULL, lists[i].servers);
        }
    }
    if (offsets_fault != NULL && catch_up->settling.count + catch_up->by_settling_time.count > 0) {
        shunt_term_print(stdout, SHUNT_WARN, "Offsets could not be had: %s\n", offsets_fault);
    }
}

void shunt_print_plan(printer p, const shunt_restart_plan *plan)
{
    if (plan->stale_cause != NULL) {
        shunt_term_print(stdout, SHUNT_BAD, "Do not rely on this plan, because the view is stale: %s\n\n",
                         plan->stale_cause);
    }
    size_t number = 0;
    for (const shunt_wave *wave = plan->waves; wave != NULL; wave = wave->next) {
        shunt_term_print(stdout, SHUNT_BOLD, "Wave %zu: %s server%s\n", ++number,
                         shunt_term_count(wave->servers.count).text, shunt_term_plural(wave->servers.count));
        for (size_t i = 0; i < wave->servers.count; i++) {
            shunt_term_print(stdout, SHUNT_PLAIN, "  %s\n",
                             shunt_snapshot_server_name(p.snapshot, wave->servers.ids[i]));
        }
    }
    if (plan->held != NULL) {
        fputs(number > 0 ? "\n" : "", stdout);
        shunt_term_print(stdout, SHUNT_BAD, "Not safe to stop, even alone:\n");
    }
    for (const shunt_held_server *held = plan->held; held != NULL; held = held->next) {
        shunt_term_print(stdout, SHUNT_PLAIN, "  %s: %s\n", shunt_snapshot_server_name(p.snapshot, held->server),
                         held->text);
        shunt_term_print(stdout, SHUNT_DIM, "    To accept that and let it in: %s\n", held->flags);
    }
    if (number > 0) {
        shunt_term_print(stdout, SHUNT_DIM, "\nRun one wave at a time, and check it with `shunt drain` just before.\n");
    } else if (plan->held == NULL) {
        puts("The cluster has no servers.");
    }
}
