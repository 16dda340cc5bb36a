/* Saving a znode. The input is its path, on a line, and then its bytes.
 * Words from: routing/source/redact.c routing/source/redact_json.c routing/source/redact_assignment.c */
#include <stdio.h>

#include "fuzz/fuzz.h"
#include "routing/source/redact.h"

bool fuzz_one(shunt_str input)
{
    char path[256];
    shunt_str name = fuzz_part(&input, '\n');
    snprintf(path, sizeof path, "%.*s", SHUNT_STR_ARG(name));
    shunt_redactor first = {0}, second = {0};
    shunt_str saved = shunt_redact(&first, path, input.ptr != NULL ? input : SHUNT_STR(""));
    FUZZ_CHECK(saved.len > 0);
    bool accepted = memmem(saved.ptr, saved.len, "\"likewise\"}", strlen("\"likewise\"}")) == NULL;
    FUZZ_CHECK(shunt_redact(&second, path, saved).len > 0);
    shunt_redactor_fini(&first);
    shunt_redactor_fini(&second);
    return accepted;
}
