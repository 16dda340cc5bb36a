#include "demo/bench_table.h"

#include "common/terminal/terminal.h"

static shunt_figure show(shunt_unit unit, double value)
{
    shunt_figure figure = (unit == SHUNT_BYTES ? shunt_term_bytes : shunt_term_count)((uint64_t)value);
    if (unit == SHUNT_FINE_NANOSECONDS) {
        snprintf(figure.text, sizeof figure.text, "%.2f ns", value);
    }
    return unit == SHUNT_NANOSECONDS ? shunt_term_duration((int64_t)value) : figure;
}

void shunt_measures_print(const shunt_measure *measures, size_t count)
{
    shunt_grid grid = {.align = "lrr"};
    for (const shunt_measure *m = measures; m < measures + count; m++) {
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", m->label);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", show(m->unit, m->values[0]).text);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", show(m->unit, m->values[1]).text);
    }
    shunt_grid_print(&grid, stdout);
}

void shunt_measures_print_json(const shunt_measure *measures, size_t count, const char *const frame[3])
{
    for (size_t i = 0; i < 2 * count; i++) {
        const shunt_measure *m = &measures[i % count];
        printf("%s\"%s\":%.*f", m == measures ? frame[i / count] : ",", m->key,
               m->unit == SHUNT_FINE_NANOSECONDS ? 2 : 0, m->values[i / count]);
    }
    puts(frame[2]);
}
