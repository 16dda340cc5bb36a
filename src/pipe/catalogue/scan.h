/* Scans. A collector sends the same devices and names in every request, with newer values, and only its last scan shows
 * in the store. So a record that repeats the one before in all but its times and values is only kept, in place of that
 * one, and is applied when something else comes or the store is read.
 *
 * Invariant: once settled, the store is as if it had been given every record. Threads: as the store. */
#ifndef SHUNT_PIPE_CATALOGUE_SCAN_H
#define SHUNT_PIPE_CATALOGUE_SCAN_H

#include "pipe/catalogue/store.h"
#include "pipe/core/record.h"

/* Zero-initialised, it is empty. */
typedef struct shunt_scan {
    shunt_buf payload; /* of the last record, if the next may take its place */
    shunt_buf mask;    /* zero where the next may differ */
    int64_t latest;    /* of its times */
    bool is_due;       /* the store has yet to get it */
    unsigned others;   /* inserts that repeated nothing */
} shunt_scan;

/* `insert` was read from `payload`. */
void shunt_scan_insert(shunt_scan *scan, shunt_store *store, shunt_str payload, const shunt_insert *insert);

/* Call it before the store is read. */
void shunt_scan_settle(shunt_scan *scan, shunt_store *store);

/* Settles, and frees its memory. Call it before the store is changed in any other way. */
void shunt_scan_end(shunt_scan *scan, shunt_store *store);

#endif
