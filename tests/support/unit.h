/* What every unit test includes first: cmocka, and the headers that it needs before it. */
#ifndef TESTS_SUPPORT_UNIT_H
#define TESTS_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "common/base/error.h"

/* A failed assertion does not return, but cmocka 1.1.5 does not tell the analyzer so. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_false
#undef assert_non_null
#undef fail
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_false(condition) assert_true(!(condition))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define fail() abort()
#endif

/* Fails, showing the message in the shunt_error `err`, unless the call returns SHUNT_OK. */
#define assert_ok(call, err)                                                                                           \
    do {                                                                                                               \
        if ((call) != SHUNT_OK) {                                                                                      \
            fail_msg("%s: %s", #call, (err).message);                                                                  \
        }                                                                                                              \
    } while (0)

#endif
