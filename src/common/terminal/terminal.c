#include "common/terminal/terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/number.h"

enum { COLUMN_GAP = 2, MAX_COLUMNS = 32, PROGRESS_DELAY_MS = 500, PROGRESS_PERIOD_MS = 100, PROGRESS_BAR = 24 };

struct shunt_grid_cell {
    size_t at, len, width;
    shunt_style style;
};

static bool lost_output;

static bool is_terminal(FILE *out)
{
    const char *term = getenv("TERM");
    return isatty(fileno(out)) && (term == NULL || strcmp(term, "dumb") != 0);
}

static bool takes_colour(FILE *out)
{
    const char *no_color = getenv("NO_COLOR");
    return (no_color == NULL || no_color[0] == '\0') && is_terminal(out);
}

static void write_styled(FILE *out, shunt_style style, const char *text, size_t len)
{
    static const char *const codes[] = {
        [SHUNT_BOLD] = "1", [SHUNT_DIM] = "2", [SHUNT_GOOD] = "32", [SHUNT_WARN] = "33", [SHUNT_BAD] = "1;31"};
    if (len == 0) {
        return;
    }
    if (style != SHUNT_PLAIN) {
        fprintf(out, "\033[%sm", codes[style]);
    }
    fwrite(text, 1, len, out);
    if (style != SHUNT_PLAIN) {
        fputs("\033[0m", out);
    }
}

/* wcwidth() would do, but only in a UTF-8 locale, which a server often lacks. These are the large blocks. */
static size_t width_of(uint32_t c)
{
    static const struct {
        uint32_t first, last, width;
    } blocks[] = {{0x300, 0x36f, 0},   {0x1100, 0x115f, 2}, {0x200b, 0x200d, 0},   {0x2e80, 0xa4cf, 2},
                  {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2}, {0xfe00, 0xfe0f, 0},   {0xfe30, 0xfe6f, 2},
                  {0xff00, 0xff60, 2}, {0xffe0, 0xffe6, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2}};
    for (size_t i = 0; i < SHUNT_COUNT(blocks) && c >= blocks[i].first; i++) {
        if (c <= blocks[i].last) {
            return blocks[i].width;
        }
    }
    return 1;
}

size_t shunt_term_escape(shunt_buf *out, shunt_str text)
{
    size_t width = 0;
    for (size_t at = 0; at < text.len;) {
        size_t start = at;
        uint32_t c = shunt_utf8_next(text, &at);
        if (c < ' ' || c == 0x7f || (c == 0xfffd && at == start + 1)) {
            shunt_buf_printf(out, "\\x%02x", (unsigned char)text.ptr[start]);
            width += 4;
        } else if ((c >= 0x80 && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069)) {
            shunt_buf_printf(out, "\\u%04x", c);
            width += 6;
        } else {
            shunt_buf_append(out, text.ptr + start, at - start);
            width += width_of(c);
        }
    }
    return width;
}

void shunt_term_print(FILE *out, shunt_style style, const char *format, ...)
{
    size_t format_len = strlen(format);
    size_t before = strspn(format, "\n");
    size_t after = 0;
    while (before + after < format_len && format[format_len - 1 - after] == '\n') {
        after++;
    }
    shunt_buf raw = {0};
    shunt_buf safe = {0};
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_vprintf(&raw, format, arguments);
    va_end(arguments);
    if (raw.len > before + after) {
        shunt_term_escape(&safe, (shunt_str){raw.data + before, raw.len - before - after});
    }
    lost_output |= raw.failed || safe.failed;

    fwrite(format, 1, before, out);
    write_styled(out, style != SHUNT_PLAIN && takes_colour(out) ? style : SHUNT_PLAIN, safe.data, safe.len);
    fwrite(format + format_len - after, 1, after, out);
    shunt_buf_fini(&raw);
    shunt_buf_fini(&safe);
}

bool shunt_term_lost_output(void)
{
    return lost_output;
}

void shunt_term_summarise(shunt_buf *out, const char *const *names, size_t count, size_t shown)
{
    shown = count <= shown + 1 ? count : shown; /* "and 1 more" is no shorter than the name */
    for (size_t i = 0; i < shown; i++) {
        shunt_buf_printf(out, "%s%s", i > 0 ? ", " : "", names[i]);
    }
    if (shown < count) {
        shunt_buf_printf(out, " and %s more", shunt_term_count(count - shown).text);
    }
}

shunt_figure shunt_term_count(uint64_t count)
{
    shunt_figure figure;
    shunt_number_print_count(count, figure.text, sizeof figure.text);
    return figure;
}

/* Three significant digits, in the largest unit that leaves a whole part. */
static shunt_figure scaled(double value, const char *const *units, size_t unit_count)
{
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < unit_count; unit++) {
        value /= 1000;
    }
    int decimals = unit == 0 || value >= 99.95 ? 0 : 1 + (value < 9.995);
    shunt_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, units[unit]);
    return figure;
}

shunt_figure shunt_term_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    return scaled((double)bytes, units, SHUNT_COUNT(units));
}

shunt_figure shunt_term_duration(int64_t ns)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    return scaled((double)ns, units, SHUNT_COUNT(units));
}

void shunt_grid_cell(shunt_grid *grid, shunt_style style, const char *format, ...)
{
    shunt_buf raw = {0};
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_vprintf(&raw, format, arguments);
    va_end(arguments);
    if (raw.failed || !SHUNT_RESERVE(grid->cells, grid->capacity, grid->count + 1)) {
        grid->text.failed = true;
    } else {
        size_t at = grid->text.len;
        size_t width = shunt_term_escape(&grid->text, (shunt_str){raw.data, raw.len});
        grid->cells[grid->count++] = (struct shunt_grid_cell){at, grid->text.len - at, width, style};
    }
    shunt_buf_fini(&raw);
}

void shunt_grid_headings(shunt_grid *grid, const char *headings)
{
    shunt_str rest = shunt_str_of(headings);
    for (shunt_str heading; shunt_str_split(&rest, '\t', &heading);) {
        shunt_grid_cell(grid, SHUNT_DIM, "%.*s", SHUNT_STR_ARG(heading));
    }
}

void shunt_grid_print(shunt_grid *grid, FILE *out)
{
    size_t columns = strnlen(grid->align, MAX_COLUMNS);
    size_t count = grid->text.failed || columns == 0 ? 0 : grid->count;
    size_t widths[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < count; i++) {
        widths[i % columns] = SHUNT_MAX(widths[i % columns], grid->cells[i].width);
    }
    bool colour = takes_colour(out);
    size_t owed = (size_t)grid->indent; /* blanks are written only once text follows them */
    for (size_t i = 0; i < count; i++) {
        const struct shunt_grid_cell *cell = &grid->cells[i];
        size_t slack = widths[i % columns] - cell->width;
        bool right = grid->align[i % columns] == 'r';
        owed += right ? slack : 0;
        if (cell->len > 0) {
            fprintf(out, "%*s", (int)owed, "");
            write_styled(out, colour ? cell->style : SHUNT_PLAIN, grid->text.data + cell->at, cell->len);
            owed = 0;
        }
        owed += (right ? 0 : slack) + COLUMN_GAP;
        if ((i + 1) % columns == 0 || i + 1 == count) {
            putc('\n', out);
            owed = (size_t)grid->indent;
        }
    }
    lost_output |= grid->text.failed;
    shunt_buf_fini(&grid->text);
    free(grid->cells);
    *grid = (shunt_grid){.align = grid->align, .indent = grid->indent};
}

static struct {
    int64_t due_ms; /* 0 before the work starts; INT64_MAX if stderr is no terminal */
    bool shown;
} progress;

void shunt_progress_show(const char *what, uint64_t done, uint64_t total)
{
    if (progress.due_ms == INT64_MAX) {
        return;
    }
    int64_t now = shunt_clock_steady_ms();
    if (progress.due_ms == 0) {
        progress.due_ms = is_terminal(stderr) ? now + PROGRESS_DELAY_MS : INT64_MAX;
    }
    if (now < progress.due_ms) {
        return;
    }
    progress.due_ms = now + PROGRESS_PERIOD_MS;
    progress.shown = true;
    fputs("\r\033[K", stderr);
    if (total == 0) {
        shunt_term_print(stderr, SHUNT_DIM, "%.48s: %s", what, shunt_term_count(done).text);
        return;
    }
    double share = (double)SHUNT_MIN(done, total) / (double)total;
    char bar[PROGRESS_BAR + 1] = {0};
    memset(bar, '.', PROGRESS_BAR);
    memset(bar, '#', (size_t)(share * PROGRESS_BAR));
    shunt_term_print(stderr, SHUNT_DIM, "%.44s [%s] %d%%", what, bar, (int)(share * 100));
}

void shunt_progress_end(void)
{
    if (progress.shown) {
        fputs("\r\033[K", stderr);
        progress.shown = false;
        progress.due_ms = 0;
    }
}
