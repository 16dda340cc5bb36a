/* What a fuzz target implements, and what it may call. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdlib.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/reader.h"

/* The target. Returns whether the input was accepted, so that a replay can tell when its seeds have gone stale. */
bool fuzz_one(shunt_str input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define FUZZ_CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Takes the text before the next separator off *rest; empty, but not absent, once that is used up. */
shunt_str fuzz_part(shunt_str *rest, char separator);

/* A directory of this process. It and the files in it are removed at exit. */
const char *fuzz_directory(void);
void fuzz_clear_directory(void);

/* Writes a file there. Its path is valid until the next call. */
const char *fuzz_file(const char *name, shunt_str bytes);

#endif
