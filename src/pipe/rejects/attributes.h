/* The attributes that the rejects of tables carry. An attribute has no time, so any later write of another value
 * replaces it, and the reject must then be sent without it.
 *
 * Invariant: a value that differs from the one noted here has been replaced already.
 * Threads: one at a time. There is no I/O. */
#ifndef SHUNT_PIPE_REJECTS_ATTRIBUTES_H
#define SHUNT_PIPE_REJECTS_ATTRIBUTES_H

#include "common/base/map.h"
#include "pipe/model/insert.h"
#include "pipe/model/table.h"

/* Zero-initialised, it is empty. */
typedef struct shunt_carried_attributes {
    shunt_map by_path;
    shunt_buf path;
} shunt_carried_attributes;

/* Notes those of a reject, and adds 1 to their counts, or 0 if it is yet to be written. False if memory ran out. */
bool shunt_carried_attributes_add(shunt_carried_attributes *carried, const shunt_entry *reject, unsigned count);
void shunt_carried_attributes_remove(shunt_carried_attributes *carried, const shunt_entry *reject);

/* Whether a reject may carry another value than this label of a device has. */
bool shunt_carried_attributes_differ(shunt_carried_attributes *carried, shunt_str device,
                                     const shunt_table_label *label);

/* What stands for the attribute in a tombstone. */
uint64_t shunt_attribute_hash(shunt_carried_attributes *carried, shunt_str device, const shunt_table_label *label);

/* It may be used again. */
void shunt_carried_attributes_fini(shunt_carried_attributes *carried);

#endif
