#include "routing/commands/audit_print.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/terminal/terminal.h"

enum { SHOWN = 10, SHAPE_BYTES = 100 };

static const char *queries(uint64_t count)
{
    return count == 1 ? "query" : "queries";
}

/* Prints SQL after a label, with its line breaks as spaces. */
static void print_sql(shunt_style style, const char *label, const char *sql)
{
    shunt_buf line = {0};
    for (const char *at = sql; *at != '\0';) {
        size_t len = strcspn(at, "\r\n\t");
        shunt_buf_append(&line, at, len);
        at += len + strspn(at + len, "\r\n\t ");
        shunt_buf_puts(&line, *at != '\0' ? " " : "");
    }
    shunt_term_print(stdout, style, "%s%s\n", label, line.failed ? sql : shunt_buf_str(&line).ptr);
    shunt_buf_fini(&line);
}

static void print_more(size_t count, size_t shown, const char *noun)
{
    if (count > shown) {
        shunt_term_print(stdout, SHUNT_DIM, "  and %s more %s%s; --all lists them\n",
                         shunt_term_count(count - shown).text, noun, shunt_term_plural(count - shown));
    }
}

static void print_time(const char *before, int64_t ms)
{
    shunt_civil at = shunt_civil_from_ms(ms);
    printf("%s%04" PRId32 "-%02d-%02d %02d:%02d", before, at.year, at.month, at.day, at.hour, at.minute);
}

static void print_summary(const shunt_audit_findings *f)
{
    printf("%s %s in %s shape%s", shunt_term_count(f->queries).text, queries(f->queries),
           shunt_term_count(f->shape_count).text, shunt_term_plural(f->shape_count));
    if (f->undated < f->queries) {
        print_time(", from ", f->first_ms);
        print_time(" to ", f->last_ms);
        fputs(" UTC", stdout);
    }
    puts(".");
    if (f->unread > 0) {
        shunt_term_print(stdout, SHUNT_WARN, "%s more could not be read:", shunt_term_count(f->unread).text);
        const char *before = " ";
        for (shunt_unread_kind kind = 0; kind < SHUNT_UNREAD_KINDS; kind++) {
            if (f->unread_by_kind[kind] > 0) {
                printf("%s%s %s", before, shunt_term_count(f->unread_by_kind[kind]).text, shunt_unread_kind_name(kind));
                before = ", ";
            }
        }
        puts(f->entries == NULL ? ". --show-unread lists them." : ".");
    }
    for (size_t i = 0; i < f->note_count; i++) {
        shunt_term_print(stdout, SHUNT_WARN, "%s\n", f->notes[i]);
    }
}

static void print_loss(const shunt_shape *shape)
{
    print_sql(SHUNT_BOLD, "  ", shape->sql);
    shunt_term_print(stdout, SHUNT_DIM, "    At %s:%" PRIu64 ". Queries of this shape that lose rows: %s of %s.\n",
                     shape->file, shape->line, shunt_term_count(shape->losing).text,
                     shunt_term_count(shape->count).text);
    shunt_term_print(stdout, SHUNT_PLAIN, "    %s\n", shape->loss->text);
    if (shape->loss->instead != NULL) {
        print_sql(SHUNT_GOOD, "    Write instead: WHERE ", shape->loss->instead);
    }
}

static void print_losses(const shunt_audit_findings *f, size_t shown)
{
    if (f->losing == 0) {
        shunt_term_print(stdout, SHUNT_GOOD, "\nNo query that was read loses rows on a stock broker.\n");
        return;
    }
    shunt_term_print(stdout, SHUNT_BAD, "\n%s %s rows on a stock broker\n", shunt_term_count(f->losing).text,
                     f->losing == 1 ? "query loses" : "queries lose");
    size_t count = 0;
    for (size_t i = 0; i < f->shape_count; i++) {
        if (f->shapes[i]->loss != NULL && count++ < shown) {
            putchar('\n');
            print_loss(f->shapes[i]);
        }
    }
    print_more(count, shown, "shape");
}

/* A long shape keeps its end, where the filter is. */
static void add_shape_cell(shunt_grid *grid, const char *text, bool whole)
{
    const char *from = strcasestr(text, " FROM ");
    bool skips = !whole && strlen(text) > SHAPE_BYTES && from != NULL;
    text = skips ? from : text;
    size_t len = whole ? strlen(text) : strnlen(text, SHAPE_BYTES);
    while (len > 0 && (text[len] & 0xc0) == 0x80) {
        len--;
    }
    shunt_grid_cell(grid, SHUNT_PLAIN, "%s%.*s%s", skips ? "..." : "", (int)len, text, text[len] != '\0' ? " ..." : "");
}

static void print_costs(const shunt_audit_findings *f, size_t shown)
{
    shunt_grid grid = {.align = "rrrrrl", .indent = 2};
    shunt_term_print(stdout, SHUNT_BOLD, "\nWhat each shape reached, summed over its queries\n\n");
    shunt_grid_headings(&grid, "QUERIES\tSEGMENTS\tROWS\tBYTES\tSERVERS\tSHAPE");
    for (size_t i = 0; i < SHUNT_MIN(f->shape_count, shown); i++) {
        const shunt_shape *shape = f->shapes[i];
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_term_count(shape->count).text);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_term_count(shape->cost.load.segments).text);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_term_count(shape->cost.load.rows).text);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_term_bytes(shape->cost.load.bytes).text);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_term_count(shape->cost.servers).text);
        add_shape_cell(&grid, shape->text, shown > SHOWN);
    }
    shunt_grid_print(&grid, stdout);
    print_more(f->shape_count, shown, "shape");
}

static void print_suggestions(const shunt_audit_findings *f, size_t shown)
{
    shunt_term_print(stdout, SHUNT_BOLD, "\n%s\n",
                     f->suggestion_count > 0 ? "What would help"
                                             : "No pruner, selector or rewrite would save anything.");
    for (size_t i = 0; i < SHUNT_MIN(f->suggestion_count, shown); i++) {
        const shunt_suggestion *s = &f->suggestions[i];
        shunt_term_print(stdout, SHUNT_BOLD, "\n  %s\n", s->table);
        shunt_term_print(stdout, s->would_lose_rows + s->would_fail > 0 ? SHUNT_WARN : SHUNT_PLAIN, "    %s\n",
                         s->text);
        if (s->instead != NULL) {
            print_sql(SHUNT_GOOD, "    Write instead: WHERE ", s->instead);
        }
        if (s->config != NULL) {
            shunt_term_print(stdout, SHUNT_GOOD, "    In the table's config: %s\n", s->config);
        }
    }
    print_more(f->suggestion_count, shown, "suggestion");
}

static void print_unread(const shunt_audit_findings *f)
{
    shunt_term_print(stdout, SHUNT_BOLD, "\nWhat could not be read\n\n");
    for (const shunt_unread_entry *entry = f->entries; entry < f->entries + f->entry_count; entry++) {
        shunt_term_print(stdout, SHUNT_PLAIN, "  %s:%" PRIu64 ": %s: %s\n", entry->file, entry->line,
                         shunt_unread_kind_name(entry->kind), entry->cause);
        print_sql(SHUNT_DIM, "    ", entry->sql);
    }
    if (f->unread > f->entry_count) {
        shunt_term_print(stdout, SHUNT_DIM, "  and %s more\n", shunt_term_count(f->unread - f->entry_count).text);
    }
}

void shunt_print_audit(const shunt_audit_findings *findings, bool all)
{
    size_t shown = all ? SIZE_MAX : SHOWN;
    print_summary(findings);
    if (findings->queries > 0) {
        print_losses(findings, shown);
        print_costs(findings, shown);
        print_suggestions(findings, shown);
    }
    if (findings->entry_count > 0) {
        print_unread(findings);
    }
}
