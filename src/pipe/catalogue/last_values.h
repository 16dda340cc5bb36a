/* Bringing the store up to date with rows.
 *
 * As in IoTDB, a series' first value gives it its type, a value that the type cannot hold is not stored, and of two
 * values at one time the later write wins. Threads: as the store. */
#ifndef SHUNT_PIPE_CATALOGUE_LAST_VALUES_H
#define SHUNT_PIPE_CATALOGUE_LAST_VALUES_H

#include "pipe/catalogue/store.h"
#include "pipe/model/insert.h"

/* Returns true only if all its series were known, with values of the types that it has. */
bool shunt_store_insert(shunt_store *store, const shunt_insert *insert);

#endif
