/* The catalogue's part of the table model: databases, tables and their columns, as statements and rows show them.
 *
 * A table is a node whose series are its columns, in their order, and whose note is its time to live. Its devices are
 * nodes like a tree's, with a series for each field and attribute. An INSERT cannot be read without the definition of
 * its table, so definitions have a reserve of room that devices cannot take. Threads: as the store. */
#ifndef SHUNT_PIPE_CATALOGUE_TABLES_H
#define SHUNT_PIPE_CATALOGUE_TABLES_H

#include "pipe/catalogue/store.h"
#include "pipe/model/change.h"
#include "pipe/model/insert.h"
#include "pipe/model/table.h"

/* Adds the table of an entry, and those of its columns that are new. */
void shunt_store_learn_table(shunt_store *store, const shunt_entry *entry);
void shunt_store_take_attributes(shunt_store *store, uint32_t device, const shunt_entry *entry);
void shunt_store_change_table(shunt_store *store, const shunt_change *change);

/* A table's columns, which are copied to the arena. False if memory ran out. */
bool shunt_store_read_table(const shunt_store *store, uint32_t table, shunt_arena *arena, shunt_table_definition *out);
/* The text of a device's attribute; absent if it has none, or that is not known. */
shunt_str shunt_store_attribute(const shunt_store *store, uint32_t device, shunt_str name);

#endif
