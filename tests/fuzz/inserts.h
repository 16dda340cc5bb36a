/* Takes what a gateway has accepted the rest of its way: into the journal, and out to each kind of sink. */
#ifndef TESTS_FUZZ_INSERTS_H
#define TESTS_FUZZ_INSERTS_H

#include "fuzz/fuzz.h"
#include "pipe/model/insert.h"
#include "pipe/model/schema.h"

/* Checks that the insert's count of points is true, and that a record and a request each give its rows back. */
void fuzz_forward(const shunt_insert *insert);

/* Checks that the statements for a creation read back as the same series, whatever its tags and aliases hold. */
void fuzz_forward_creation(const shunt_creation *creation);

/* Appends each row as JSON. Returns the count of values that are not null. */
uint64_t fuzz_print(const shunt_entry *entries, size_t count, shunt_buf *out);

#endif
