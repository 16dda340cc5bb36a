/* The payloads of the journal's records. docs/pipe/journal-format.md has them byte by byte. */
#ifndef SHUNT_PIPE_CORE_RECORD_H
#define SHUNT_PIPE_CORE_RECORD_H

#include "pipe/model/change.h"
#include "pipe/model/insert.h"
#include "pipe/model/schema.h"

/* The first byte of a payload. Each kind serves both models. */
typedef enum shunt_record_kind {
    SHUNT_RECORD_INSERT = 1,
    SHUNT_RECORD_CREATION,
    SHUNT_RECORD_CHANGE
} shunt_record_kind;

/* A tagged union. Zero-initialised, it is ready to read into. The members of the other kinds are empty, and keep their
 * memory for the next record. */
typedef struct shunt_record {
    shunt_record_kind kind;
    shunt_insert insert;
    shunt_creation creation;
    shunt_change change; /* its list of paths lies in the insert's arena */
} shunt_record;

void shunt_record_write_insert(shunt_buf *out, const shunt_insert *insert);
void shunt_record_write_creation(shunt_buf *out, const shunt_creation *creation);
void shunt_record_write_change(shunt_buf *out, const shunt_change *change);

/* The record points into the payload. Errors: SHUNT_ERR_CORRUPT. */
SHUNT_MUST_CHECK shunt_status shunt_record_read(shunt_record *record, shunt_str payload, shunt_error *err);

/* Makes a byte for each of the payload's, from which the insert was read: 0 for its times and values, and 0xff for the
 * rest. False unless it has only rows whose values have types, or if memory ran out. */
bool shunt_record_mask_readings(shunt_str payload, const shunt_insert *insert, shunt_buf *mask);
void shunt_record_fini(shunt_record *record);

#endif
