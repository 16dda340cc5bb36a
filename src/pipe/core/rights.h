/* What a user may do: a role, and for a writer the places where it may write.
 *
 * A place is a path, which may hold wildcards and takes all that lies below it, or the name of a database of the table
 * model. A writer without any may write everywhere. Threads: any may read rights that are no longer added to. */
#ifndef SHUNT_PIPE_CORE_RIGHTS_H
#define SHUNT_PIPE_CORE_RIGHTS_H

#include "pipe/core/pattern.h"
#include "pipe/core/record.h"

typedef enum shunt_role { SHUNT_ROLE_READER, SHUNT_ROLE_WRITER, SHUNT_ROLE_ADMINISTRATOR } shunt_role;

/* Zero-initialised, they are a nameless reader's. */
typedef struct shunt_rights {
    char user[SHUNT_MAX_USER_NAME_BYTES + 1];
    shunt_role role;
    shunt_buf places;     /* as a users file has them, with commas between */
    shunt_pattern *paths; /* NULL unless there are places */
} shunt_rights;

const char *shunt_role_name(shunt_role role);
bool shunt_role_parse(shunt_str name, shunt_role *role);

/* Errors: SHUNT_ERR_INVALID, also for any role but a writer's; SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_rights_add_path(shunt_rights *rights, shunt_str path, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_rights_add_database(shunt_rights *rights, shunt_str name, shunt_error *err);

/* Adds each of a list such as `places` holds. */
SHUNT_MUST_CHECK shunt_status shunt_rights_add_places(shunt_rights *rights, shunt_str places, shunt_error *err);
void shunt_rights_fini(shunt_rights *rights);

/* Appends words such as "a writer of root.plant". */
void shunt_rights_describe(const shunt_rights *rights, shunt_buf *out);

/* What can be asked for, other than a write. */
typedef enum shunt_need {
    SHUNT_NEED_CONTROL, /* of pipes and rejects */
    SHUNT_NEED_STATUS,
    SHUNT_NEED_DATA /* to write somewhere, and to read the series and last values that `paths` takes */
} shunt_need;

/* These give SHUNT_CODE_NO_PERMISSION for a request of which any part is not allowed. */
SHUNT_MUST_CHECK shunt_code shunt_rights_check(const shunt_rights *rights, shunt_need need, shunt_error *err);
/* For the path of a database or a table. */
SHUNT_MUST_CHECK shunt_code shunt_rights_check_table(const shunt_rights *rights, shunt_str path, shunt_error *err);
SHUNT_MUST_CHECK shunt_code shunt_rights_check_insert(const shunt_rights *rights, const shunt_insert *insert,
                                                      shunt_error *err);
SHUNT_MUST_CHECK shunt_code shunt_rights_check_creation(const shunt_rights *rights, const shunt_creation *creation,
                                                        shunt_error *err);
SHUNT_MUST_CHECK shunt_code shunt_rights_check_change(const shunt_rights *rights, const shunt_change *change,
                                                      shunt_error *err);

#endif
