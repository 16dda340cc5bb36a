/* An insert: rows and tablets, as views over the frame or record that brought them.
 *
 * Values stay in IoTDB's wire form from the client to the sink. Entries whose lists of names are equal usually share
 * one list, so that code downstream does per-list work once, by remembering the last `packed.ptr` it saw.
 *
 * Invariants: an insert's entries have passed the two checks below, each has at least one point, and `points` is their
 * sum. Threads: an insert belongs to the one that fills it. */
#ifndef SHUNT_PIPE_MODEL_INSERT_H
#define SHUNT_PIPE_MODEL_INSERT_H

#include "common/base/arena.h"
#include "common/base/array.h"
#include "pipe/limits.h"
#include "pipe/model/code.h"
#include "pipe/model/times.h"
#include "pipe/model/value.h"

typedef struct shunt_measurements {
    shunt_str packed; /* for each name a 32-bit length, then its canonical form */
    uint32_t count;
} shunt_measurements;

typedef enum shunt_form {
    SHUNT_FORM_ROW,       /* every value has a type of its own */
    SHUNT_FORM_LOOSE_ROW, /* some are null or untyped */
    SHUNT_FORM_TABLET
} shunt_form;

typedef struct shunt_entry {
    shunt_str device;
    shunt_measurements names;
    shunt_str values;  /* row: a type byte and a value for each name; tablet: the columns, then any null bitmaps */
    int64_t time;      /* row */
    const char *times; /* tablet: 8 bytes for each row */
    const char *types; /* tablet: a byte for each name */
    shunt_str labels;  /* of a table: see table.h */
    uint32_t rows;
    uint32_t points; /* values that are not null; a tablet of a table that has none counts as one */
    shunt_form form;
    bool aligned;
} shunt_entry;

/* Zero-initialised, it is empty. Reused, it allocates nothing for a load that it has seen. */
typedef struct shunt_insert {
    shunt_entry *entries;
    size_t count, capacity;
    uint64_t points;
    shunt_arena arena; /* whatever the entries point to that had to be made */
} shunt_insert;

/* Adds an entry, unless it has no points. False if memory ran out. */
static inline bool shunt_insert_add(shunt_insert *insert, const shunt_entry *entry)
{
    if (entry->points > 0) {
        if (!SHUNT_RESERVE(insert->entries, insert->capacity, insert->count + 1)) {
            return false;
        }
        insert->entries[insert->count++] = *entry;
        insert->points += entry->points;
    }
    return true;
}

void shunt_insert_reset(shunt_insert *insert);
void shunt_insert_fini(shunt_insert *insert);

/* The same list, not just an equal one. */
static inline bool shunt_names_same(shunt_measurements a, shunt_measurements b)
{
    return a.packed.ptr == b.packed.ptr && a.packed.len == b.packed.len;
}

static inline int64_t shunt_entry_time(const shunt_entry *entry, uint32_t row)
{
    return entry->form == SHUNT_FORM_TABLET ? (int64_t)shunt_load_be64(entry->times + (size_t)row * 8) : entry->time;
}

/* Checks a list that a client sent: each name legal, and none repeated. Replaces it with its canonical form. */
SHUNT_MUST_CHECK shunt_code shunt_names_check(shunt_measurements *names, shunt_arena *arena, shunt_error *err);

/* Only the second of those checks. */
SHUNT_MUST_CHECK shunt_code shunt_names_check_distinct(shunt_measurements names, shunt_arena *arena, shunt_error *err);

/* Checks the values and times of an entry whose other members are set, and whose form is ROW or TABLET. Sets `points`,
 * corrects `form`, and drops bytes after the last value. */
SHUNT_MUST_CHECK shunt_code shunt_entry_check(shunt_entry *entry, shunt_precision precision, shunt_error *err);

#endif
