/* Bringing the store up to date with creations and changes, as an IoTDB that was sent the same would be.
 * What that would refuse, such as creating a series twice, changes nothing. Threads: as the store. */
#ifndef SHUNT_PIPE_CATALOGUE_SCHEMA_H
#define SHUNT_PIPE_CATALOGUE_SCHEMA_H

#include "pipe/catalogue/store.h"
#include "pipe/model/change.h"
#include "pipe/model/schema.h"

void shunt_store_create(shunt_store *store, const shunt_creation *creation);
void shunt_store_change(shunt_store *store, const shunt_change *change);

/* Finds a device, or adds it with its database and the series of a template that is set above it. 0 if it does not fit.
 */
uint32_t shunt_store_open_device(shunt_store *store, shunt_str path, bool aligned);

#endif
