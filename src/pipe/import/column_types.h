/* The type of each column or tag, and the decimal mark, from the cells that the survey shows it. */
#ifndef SHUNT_PIPE_IMPORT_COLUMN_TYPES_H
#define SHUNT_PIPE_IMPORT_COLUMN_TYPES_H

#include "pipe/import/steps.h"

/* Takes note of a cell of the current row that holds a value. False if memory ran out. */
bool shunt_column_weigh(shunt_sheet *sheet, shunt_sheet_column *column, size_t at);

/* `exported_times` says that the times are spelled as by IoTDB's export. */
SHUNT_MUST_CHECK shunt_status shunt_sheet_settle_types(shunt_sheet *sheet, bool exported_times, shunt_error *err);

#endif
