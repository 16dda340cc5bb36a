/* Stated limits. A folder that enforces some lists them in its limits.h, as the members of an enum:
 *
 *     SHUNT_LIMIT(SHUNT_MAX_SERVERS, 32000, "Servers", "{count}", "Unreadable"),
 *
 * The code compares with the constant, and tools/limits prints docs/limits.md from the same rows, so the two cannot
 * differ. `figure` is the page's wording, in which {count} is the value with commas, {size} the value in KiB, MiB or
 * GiB, and {seconds} a value of milliseconds. `value` is arithmetic on numbers and on other limits. A line such as
 * "Section: Inserts" in a comment says under which heading the rows that follow it stand. */
#ifndef SHUNT_COMMON_BASE_LIMIT_H
#define SHUNT_COMMON_BASE_LIMIT_H

#define SHUNT_LIMIT(name, value, what, figure, past_it) name = (value)

#endif
