/* Opening a sheet, which runs the steps that sheet.h lists. */
#ifndef SHUNT_PIPE_IMPORT_READER_H
#define SHUNT_PIPE_IMPORT_READER_H

#include "pipe/import/sheet.h"

/* Reads the whole file, settles the options and the types, and rewinds. Call shunt_sheet_close() even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_open(shunt_sheet *sheet, const char *path, const shunt_sheet_options *options,
                                               shunt_error *err);
void shunt_sheet_close(shunt_sheet *sheet);

#endif
