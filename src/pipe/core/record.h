/* The payloads of the journal's records. docs/pipe/journal-format.md has them byte by byte. */
#ifndef SHUNT_PIPE_CORE_RECORD_H
#define SHUNT_PIPE_CORE_RECORD_H

#include "pipe/model/insert.h"
#include "pipe/model/schema.h"

void shunt_record_write_insert(shunt_buf *out, const shunt_insert *insert);
void shunt_record_write_creation(shunt_buf *out, const shunt_creation *creation);

/* Zero-initialised, it is ready to read into. One of the two is empty. */
typedef struct shunt_record {
    shunt_insert insert;
    shunt_creation creation;
} shunt_record;

/* The record points into the payload. Errors: SHUNT_ERR_CORRUPT. */
SHUNT_MUST_CHECK shunt_status shunt_record_read(shunt_record *record, shunt_str payload, shunt_error *err);
void shunt_record_fini(shunt_record *record);

#endif
