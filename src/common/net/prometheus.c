#include "common/net/prometheus.h"

#include <math.h>
#include <stdio.h>

#include "common/base/number.h"

static const int64_t bounds_us[SHUNT_HISTOGRAM_BOUNDS] = {100,    300,    1000,    3000,    10000,    30000,
                                                          100000, 300000, 1000000, 3000000, 10000000, 30000000};

void shunt_prometheus_family(shunt_buf *out, const char *name, const char *type, const char *help)
{
    shunt_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* One byte that is not UTF-8 would make Prometheus drop the whole scrape. */
static void write_label(shunt_buf *out, char before, shunt_label label)
{
    shunt_buf_putc(out, before);
    shunt_buf_puts(out, label.name);
    shunt_buf_puts(out, "=\"");
    for (size_t at = 0; at < label.value.len;) {
        uint32_t c = shunt_utf8_next(label.value, &at);
        if (c == '\\' || c == '"' || c == '\n') {
            shunt_buf_putc(out, '\\');
        }
        char bytes[4];
        shunt_buf_append(out, bytes, shunt_utf8_encode(c == '\n' ? 'n' : (c == 0 ? 0xfffd : c), bytes));
    }
    shunt_buf_putc(out, '"');
}

static void write_sample(shunt_buf *out, const char *name, const char *suffix, const shunt_label *labels,
                         const char *bound, double value)
{
    shunt_buf_puts(out, name);
    shunt_buf_puts(out, suffix);
    char before = '{';
    for (; labels != NULL && labels->name != NULL; labels++, before = ',') {
        write_label(out, before, *labels);
    }
    if (bound != NULL) {
        write_label(out, before, (shunt_label){"le", shunt_str_of(bound)});
    }
    if (before == ',' || bound != NULL) {
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ' ');
    if (fabs(value) < 0x1p63 && value == floor(value)) {
        shunt_print_integer(out, (int64_t)value);
    } else {
        shunt_print_real(out, value, false);
    }
    shunt_buf_putc(out, '\n');
}

void shunt_prometheus_sample(shunt_buf *out, const char *name, const shunt_label *labels, double value)
{
    write_sample(out, name, "", labels, NULL, value);
}

void shunt_prometheus_single(shunt_buf *out, const char *name, const char *type, const char *help, double value)
{
    shunt_prometheus_family(out, name, type, help);
    shunt_prometheus_sample(out, name, NULL, value);
}

void shunt_histogram_add(shunt_histogram *histogram, int64_t ns)
{
    size_t bucket = 0;
    while (bucket < SHUNT_HISTOGRAM_BOUNDS && ns > bounds_us[bucket] * 1000) {
        bucket++;
    }
    histogram->counts[bucket]++;
    histogram->sum_ns += ns;
}

void shunt_prometheus_histogram(shunt_buf *out, const char *name, const shunt_label *labels,
                                const shunt_histogram *histogram)
{
    uint64_t total = 0;
    for (size_t bucket = 0; bucket <= SHUNT_HISTOGRAM_BOUNDS; bucket++) {
        char bound[16] = "+Inf";
        if (bucket < SHUNT_HISTOGRAM_BOUNDS) {
            snprintf(bound, sizeof bound, "%g", (double)bounds_us[bucket] / 1e6);
        }
        total += histogram->counts[bucket];
        write_sample(out, name, "_bucket", labels, bound, (double)total);
    }
    write_sample(out, name, "_sum", labels, NULL, (double)histogram->sum_ns / 1e9);
    write_sample(out, name, "_count", labels, NULL, (double)total);
}
