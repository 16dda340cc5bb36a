/* Whether a cell holds a value at all. */
#include <string.h>

#include "pipe/core/attributes.h"
#include "pipe/import/steps.h"

bool shunt_sheet_marks_as_text(const shunt_sheet *sheet, size_t at)
{
    const shunt_csv *csv = &sheet->csv;
    shunt_csv_cell cell = csv->cells[at];
    return cell.quoted && csv->separator == ',' && !csv->cells[sheet->time_at].quoted &&
           (csv->escapes || memchr(cell.text.ptr, ',', cell.text.len) == NULL);
}

bool shunt_is_gap_word(shunt_str text)
{
    bool may_be = text.len > 0 && (text.ptr[0] < '0' || text.ptr[0] > '9') &&
                  (text.ptr[0] != '-' || text.len == 1 || text.ptr[1] == '-');
    return may_be &&
           shunt_is_one_of(text,
                           "#N/A|#NV|NA|N/A|<NA>|n.a.|NaT|None|null|nil|\\N|-|--|---|?|Bad|Bad Input|Bad Data|No Data|"
                           "No Sample|I/O Timeout|Comm Fail|Calc Failed|Intf Shut|Pt Created|Scan Off");
}

shunt_presence shunt_sheet_presence(const shunt_sheet *sheet, const shunt_sheet_column *column, size_t at)
{
    shunt_str text = shunt_sheet_cell(sheet, at);
    bool may_be_text = shunt_type_is_text(column->type) || column->type == SHUNT_TYPE_UNTYPED;
    if (text.len == 0 || shunt_str_is(text, "null") || shunt_str_is(text, "NULL")) {
        return may_be_text && shunt_sheet_marks_as_text(sheet, at) ? SHUNT_CELL_VALUE : SHUNT_CELL_EMPTY;
    }
    bool is_gap = may_be_text ? !column->declared && shunt_str_is(text, "#N/A") && !shunt_sheet_marks_as_text(sheet, at)
                              : shunt_is_gap_word(text);
    return is_gap || shunt_words_have(&sheet->options.missing, text) ? SHUNT_CELL_GAP : SHUNT_CELL_VALUE;
}
