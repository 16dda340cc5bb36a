/* shunt compare */
#include <signal.h>
#include <stdlib.h>

#include "common/json/writer.h"
#include "common/terminal/terminal.h"
#include "routing/commands/routing_commands.h"
#include "routing/commands/routing_print.h"
#include "routing/compare/comparison.h"
#include "routing/limits.h"

enum { DEFAULT_SETTLE_MS = 10000, SHOWN_NAMES = 4 };

static const shunt_flag flags[] = {
    {"--query", "SQL", .help = "also compare what this query prunes, and say if it loses rows", .repeats = true},
    {"--settle", "DURATION", .help = "how long a difference must last (10s)"},
    {0},
};

typedef struct finding {
    const shunt_compared *item;
    const shunt_difference_kind *kind;
    const char **names; /* sorted */
    size_t count;
} finding;

static bool is_loss(const finding *f)
{
    return f->item->loss != NULL && (f->kind == &shunt_difference_kinds[SHUNT_DIFFERENCE_OVER_PRUNED] ||
                                     f->kind == &shunt_difference_kinds[SHUNT_DIFFERENCE_LOSES_ROWS]);
}

static void print_text(const finding *f)
{
    shunt_term_print(stdout, SHUNT_BOLD, "%s", f->item->table);
    shunt_term_print(stdout, f->kind->quirk != NULL ? SHUNT_WARN : SHUNT_BAD, ": %s", f->kind->name);
    printf(": %s\n", f->kind->meaning);
    if (f->item->sql != NULL) {
        shunt_term_print(stdout, SHUNT_PLAIN, "  for %s\n", f->item->sql);
    }
    if (f->count > 0) {
        shunt_buf names = {0};
        shunt_term_summarise(&names, f->names, f->count, SHOWN_NAMES);
        shunt_term_print(stdout, SHUNT_PLAIN, "  %s\n", shunt_buf_str(&names).ptr);
        shunt_buf_fini(&names);
    }
    if (is_loss(f)) {
        shunt_term_print(stdout, SHUNT_PLAIN, "  %s\n", f->item->loss);
    } else if (f->kind->quirk != NULL) {
        shunt_term_print(stdout, SHUNT_DIM, "  known quirk: %s\n", f->kind->quirk);
    }
    if (is_loss(f) && f->item->instead != NULL) {
        shunt_term_print(stdout, SHUNT_GOOD, "  Write instead: WHERE %s\n", f->item->instead);
    }
}

static void add_json(const finding *f, shunt_buf *out)
{
    shunt_json_raw(out, NULL, "{");
    shunt_json_text(out, "table", f->item->table);
    shunt_json_text(out, "query", f->item->sql);
    shunt_json_text(out, "kind", f->kind->name);
    shunt_json_text(out, "meaning", f->kind->meaning);
    shunt_json_text(out, "knownQuirk", f->kind->quirk);
    if (is_loss(f)) {
        shunt_json_text(out, "loss", f->item->loss);
        shunt_json_text(out, "instead", f->item->instead);
    }
    shunt_json_number(out, "count", (int64_t)f->count);
    shunt_json_raw(out, "examples", "[");
    for (size_t i = 0; i < SHUNT_MIN(f->count, SHUNT_MAX_EXAMPLES); i++) {
        shunt_json_text(out, NULL, f->names[i]);
    }
    shunt_buf_puts(out, "]}");
}

/* Prints for a person, or appends to `json`. */
static void report_item(const shunt_compared *item, bool as_json, shunt_buf *json)
{
    for (size_t kind = 0; kind < SHUNT_DIFFERENCE_COUNT; kind++) {
        const shunt_map *set = &item->differences.of[kind];
        finding f = {item, &shunt_difference_kinds[kind], set->count > 0 ? calloc(set->count, sizeof *f.names) : NULL,
                     0};
        if (f.names == NULL) {
            json->failed |= set->count > 0;
            continue;
        }
        for (size_t i = 0; i < set->count; i++) {
            f.names[f.count] = set->entries[i].key.ptr;
            f.count += set->entries[i].key.len > 0;
        }
        shunt_sort_texts(f.names, f.count);
        if (as_json) {
            add_json(&f, json);
        } else {
            print_text(&f);
        }
        free(f.names);
    }
}

static int report(const shunt_comparison *comparison, bool as_json)
{
    size_t tables = 0;
    size_t skipped = 0;
    size_t differing = 0;
    shunt_buf json = {0};
    for (size_t i = 0; i < comparison->count; i++) {
        const shunt_compared *item = &comparison->items[i];
        tables += item->sql == NULL && !item->skipped;
        skipped += item->sql == NULL && item->skipped;
        differing += shunt_differences_any(&item->differences);
        report_item(item, as_json, &json);
    }
    int exit_status = differing > 0 ? SHUNT_EXIT_NO : SHUNT_EXIT_DONE;
    if (json.failed) {
        exit_status = shunt_cli_exit(SHUNT_EXIT_UNREACHABLE, "out of memory");
    } else if (as_json) {
        printf("{\"tablesCompared\":%zu,\"tablesSkipped\":%zu,\"differences\":[%s]}\n", tables, skipped,
               shunt_buf_str(&json).ptr);
    } else {
        printf("%sCompared %s table%s", differing > 0 ? "\n" : "", shunt_term_count(tables).text,
               shunt_term_plural(tables));
        if (comparison->query_count > 0) {
            printf(" and %zu %s", comparison->query_count, comparison->query_count == 1 ? "query" : "queries");
        }
        if (skipped > 0) {
            printf(", and skipped %s of other brokers", shunt_term_count(skipped).text);
        }
        if (differing > 0) {
            shunt_term_print(stdout, SHUNT_BAD, ": %s differ%s\n", shunt_term_count(differing).text,
                             differing == 1 ? "s" : "");
        } else {
            shunt_term_print(stdout, SHUNT_GOOD, ": no difference\n");
        }
    }
    shunt_buf_fini(&json);
    return exit_status;
}

static shunt_status open_broker(const shunt_args *args, const shunt_cluster_options *given, shunt_http_client **out,
                                shunt_error *err)
{
    shunt_http_client_options options = {.url = args->operands[1],
                                         .ca_file = given->ca_file,
                                         .authorization = given->authorization,
                                         .timeout_s = SHUNT_BROKER_TIMEOUT_MS / 1000};
    return shunt_http_client_new(&options, out, err);
}

static int run_compare(const shunt_args *args)
{
    signal(SIGPIPE, SIG_IGN);
    shunt_error err = {0};
    shunt_cli_source source = {0};
    const char **queries = calloc(args->given_count + 1, sizeof *queries);
    shunt_comparison comparison = {.queries = queries, .settle_ms = DEFAULT_SETTLE_MS};
    for (size_t at = 0;
         queries != NULL && (queries[comparison.query_count] = shunt_args_next(args, "--query", &at)) != NULL;) {
        comparison.query_count++;
    }
    shunt_status status = queries != NULL ? shunt_cli_source_init(&source, args, &err) : shunt_fail_memory(&err);
    source.options.follow = true;
    source.options.details = comparison.query_count > 0; /* for the rows of the segments that a query loses */
    if (status == SHUNT_OK &&
        (status = shunt_args_duration_ms(args, "--settle", 0, &comparison.settle_ms, &err)) == SHUNT_OK &&
        (status = shunt_cli_source_open(&source, args, &err)) == SHUNT_OK &&
        (status = open_broker(args, &source.options, &comparison.broker, &err)) == SHUNT_OK) {
        comparison.cluster = source.cluster;
        status = shunt_comparison_run(&comparison, &err);
    }
    shunt_progress_end();
    int exit_status = status == SHUNT_OK ? report(&comparison, shunt_args_has(args, "--json")) : shunt_cli_fail(&err);
    shunt_comparison_fini(&comparison);
    shunt_http_client_free(comparison.broker);
    shunt_cli_source_fini(&source);
    free(queries);
    return exit_status;
}

const shunt_command shunt_compare_command = {
    .name = "compare",
    .operands = "SOURCE BROKER_URL",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Check a live broker's routing against the cluster's state",
    .details = SHUNT_SOURCE_HELP "It only reads the broker's debug routes, and exits with 1 if a difference lasts.\n",
    .flags = {flags, shunt_json_flags, shunt_cluster_flags, shunt_access_flags},
    .run = run_compare,
};
