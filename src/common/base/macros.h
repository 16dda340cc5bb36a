/* The few macros that every folder uses. */
#ifndef SHUNT_COMMON_BASE_MACROS_H
#define SHUNT_COMMON_BASE_MACROS_H

#define SHUNT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Both evaluate their arguments twice. */
#define SHUNT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SHUNT_MAX(a, b) ((a) > (b) ? (a) : (b))

/* -1, 0 or 1, for comparison functions. */
#define SHUNT_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define SHUNT_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define SHUNT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
