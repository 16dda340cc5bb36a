/* Output for people. All text goes through one filter, so a name cannot move the cursor or forge a line: control
 * characters, direction overrides and bytes that are not UTF-8 are spelled out, as in "\x1b".
 *
 * Colour is used only on a terminal, and never when NO_COLOR is set. Threads: the main one. */
#ifndef SHUNT_COMMON_TERMINAL_TERMINAL_H
#define SHUNT_COMMON_TERMINAL_TERMINAL_H

#include <stdio.h>

#include "common/base/buf.h"

typedef enum shunt_style { SHUNT_PLAIN, SHUNT_BOLD, SHUNT_DIM, SHUNT_GOOD, SHUNT_WARN, SHUNT_BAD } shunt_style;

/* Like fprintf(). Only the newlines with which the format itself starts and ends come out as newlines. */
void shunt_term_print(FILE *out, shunt_style style, const char *format, ...) SHUNT_PRINTF(3, 4);

/* Appends the text as the filter leaves it, and returns how many columns that takes. */
size_t shunt_term_escape(shunt_buf *out, shunt_str text);

/* Whether any output was dropped for lack of memory. */
bool shunt_term_lost_output(void);

/* Appends "a, b, c and 12 more", naming at most `shown`. */
void shunt_term_summarise(shunt_buf *out, const char *const *names, size_t count, size_t shown);

/* Figures as people read them, for use within one expression: printf("%s", shunt_term_count(n).text). */
typedef struct shunt_figure {
    char text[32];
} shunt_figure;

shunt_figure shunt_term_count(uint64_t count); /* 380,000 */
shunt_figure shunt_term_bytes(uint64_t bytes); /* 1.5 MB */
shunt_figure shunt_term_duration(int64_t ns);  /* 18.2 ms */

/* "" for one, and otherwise "s". */
static inline const char *shunt_term_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* An aligned table. Set `align`, add cells row by row, then print it. */
typedef struct shunt_grid {
    const char *align; /* 'l' or 'r' for each column */
    int indent;
    shunt_buf text;
    struct shunt_grid_cell *cells;
    size_t count, capacity;
} shunt_grid;

void shunt_grid_cell(shunt_grid *grid, shunt_style style, const char *format, ...) SHUNT_PRINTF(3, 4);

/* Adds a row of headings, given with tabs between them. */
void shunt_grid_headings(shunt_grid *grid, const char *headings);

/* Prints the rows and frees them. */
void shunt_grid_print(shunt_grid *grid, FILE *out);

/* Shows a line of progress on stderr, if that is a terminal, once the work has lasted half a second. `total` is 0 if
 * it is not known. Cheap enough to call for every item. */
void shunt_progress_show(const char *what, uint64_t done, uint64_t total);

/* Wipes that line. Errors and warnings do so by themselves. */
void shunt_progress_end(void);

#endif
