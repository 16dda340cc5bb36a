/* Dates and times as people spell them: 2024-03-14T08:30:00+01:00, 14.03.2024 08:30, 3/14/24 8:30 AM, 14-Mar-2024. */
#ifndef SHUNT_PIPE_CSV_DATE_H
#define SHUNT_PIPE_CSV_DATE_H

#include "common/base/calendar.h"
#include "common/base/str.h"

typedef enum shunt_date_order { SHUNT_DMY, SHUNT_MDY, SHUNT_YMD, SHUNT_DATE_ORDERS } shunt_date_order;

typedef struct shunt_csv_date {
    /* The day under each order, as year * 10000 + month * 100 + day; 0 if it makes none. A spelling that leaves no
     * doubt, with a four-digit year first or a month's name, has the same under all three. */
    int32_t days[SHUNT_DATE_ORDERS];
    int64_t time_ns; /* since midnight */
    bool has_offset;
    int32_t offset_ms;
} shunt_csv_date;

enum { SHUNT_SERIAL_OF_1970 = 25569 }; /* a spreadsheet's number for 1970-01-01 */

/* One of `days` and a time of day, as ms since 1970 on the same clock. */
static inline int64_t shunt_csv_date_ms(int32_t day, int64_t time_ns)
{
    return day == 0 ? 0 : shunt_day_number(day / 10000, day / 100 % 100, day % 100) * SHUNT_DAY_MS + time_ns / 1000000;
}

/* False unless some order makes it a date. Two-digit years run from 1970 to 2069. */
bool shunt_csv_date_read(shunt_str text, shunt_csv_date *out);

/* Whether it is a time without a date, such as 08:30 or 8:30:15 PM. */
bool shunt_csv_is_time_of_day(shunt_str text);

#endif
