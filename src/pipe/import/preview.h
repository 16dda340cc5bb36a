/* What `shunt import --dry-run` prints: how each column is read, and the first points. Threads: the main one. */
#ifndef SHUNT_PIPE_IMPORT_PREVIEW_H
#define SHUNT_PIPE_IMPORT_PREVIEW_H

#include "pipe/import/sheet.h"

void shunt_preview_columns(const shunt_sheet *sheet);
void shunt_preview_points(const shunt_sheet *sheet, const shunt_insert *insert);

#endif
