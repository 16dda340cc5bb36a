#include "demo/demo_table.h"

#include "common/base/text.h"
#include "common/terminal/terminal.h"

enum { MAX_FILE_BYTES = 4096 };

static const char *const statements[] = {
    "SET SQL_DIALECT = TABLE",
    ("CREATE PIPE pumps WITH SOURCE ('table-name'='pumps') WITH PROCESSOR ('site-tag.value'='north')\n"
     "    WITH SINK ('sink'='file-sink', 'sink.path'='pumps.jsonl')"),
    "CREATE TABLE plant.pumps (id STRING TAG, model STRING ATTRIBUTE, rpm INT32 FIELD)",
    "INSERT INTO plant.pumps VALUES (1700000000000, 'p1', 'KX-20', 1200)",
};

shunt_status shunt_demo_table(shunt_scratch_gateway *gateway, shunt_error *err)
{
    shunt_term_print(stdout, SHUNT_BOLD,
                     "\n8. A row of the table model takes the same way, and gets a tag for its site\n\n");
    for (size_t i = 0; i < SHUNT_COUNT(statements); i++) {
        printf("%s\n", statements[i]);
        if (shunt_scratch_execute(gateway, statements[i], err) != SHUNT_OK) {
            return err->status;
        }
    }
    int64_t backlog = 0, delivered = 0;
    if (shunt_scratch_counts(gateway, "pumps", true, &backlog, &delivered, err) != SHUNT_OK) {
        return err->status;
    }
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/files/pumps.jsonl", gateway->directory);
    shunt_buf text = {0};
    shunt_status status = shunt_text_read(path, MAX_FILE_BYTES, &text, err);
    printf("\n%s", shunt_buf_str(&text).ptr);
    shunt_buf_fini(&text);
    return status;
}
