/* A cluster directory as a source: one file for each znode, or one file of lines for a table's segments.
 *
 * It is read once, in one update. A table's file that cannot be read makes only that table stale. */
#ifndef SHUNT_ROUTING_SOURCE_DIRECTORY_H
#define SHUNT_ROUTING_SOURCE_DIRECTORY_H

#include "routing/source/source.h"

/* Borrows the path. */
shunt_source shunt_directory_source(const char *path);

#endif
