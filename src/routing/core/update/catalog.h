/* The cluster's tables, in families: the two halves, the schema and the logical table of one raw name.
 *
 * A commit visits only the families that a put has marked, or whose timers are due. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_CATALOG_H
#define SHUNT_ROUTING_CORE_UPDATE_CATALOG_H

#include "routing/core/update/table.h"

typedef struct shunt_family_draft {
    uint32_t id;
    shunt_table_draft *sides[SHUNT_SIDES];
    shunt_shared_config *schema, *logical;
    shunt_faults faults; /* of the schema */
    bool marked;
    struct shunt_family_draft *next_marked;
    int64_t next_timer;
} shunt_family_draft;

/* Zero-initialised, it is empty. */
typedef struct shunt_catalog {
    shunt_name_table names;
    shunt_family_draft **drafts; /* by id */
    size_t capacity;
    shunt_family_draft *marked;
    bool schemas_changed; /* since the last commit */
    shunt_tree timers;    /* the families that have one, by when it is due */

    /* As in shunt_state. */
    shunt_column families;
    shunt_tree family_order, table_order;
} shunt_catalog;

/* Finds or makes the family of a raw name, and marks it for the next commit. */
SHUNT_MUST_CHECK shunt_status shunt_catalog_open_family(shunt_draft *draft, shunt_catalog *catalog, shunt_str name,
                                                        shunt_family_draft **out, shunt_error *err);

/* The same for one of its tables. */
SHUNT_MUST_CHECK shunt_status shunt_catalog_open_table(shunt_draft *draft, shunt_catalog *catalog, shunt_str name,
                                                       shunt_side side, shunt_table_draft **out, shunt_error *err);

/* Each stages a znode; `record` is NULL for its removal. */
SHUNT_MUST_CHECK shunt_status shunt_catalog_stage_schema(shunt_draft *draft, shunt_catalog *catalog,
                                                         shunt_family_draft *family, const shunt_znrecord *record,
                                                         shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_catalog_stage_logical(shunt_draft *draft, shunt_catalog *catalog,
                                                          shunt_family_draft *family, const shunt_znrecord *record,
                                                          shunt_error *err);

/* Walks the tables, from *at = 0 until it gives NULL. */
shunt_table_draft *shunt_catalog_next_table(const shunt_catalog *catalog, size_t *at);

/* For a change of the router's settings. */
void shunt_catalog_reconfigure_all(shunt_catalog *catalog, shunt_effort effort);

/* For a change of the draft's dialect. False if memory ran out. */
bool shunt_catalog_reread_configs(shunt_draft *draft, shunt_catalog *catalog);

/* The two steps of a commit. The first changes nothing but what the reader puts, and may be repeated if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_catalog_fetch_metadata(shunt_draft *draft, shunt_catalog *catalog,
                                                           const shunt_metadata_source *source, shunt_error *err);
bool shunt_catalog_commit(shunt_draft *draft, shunt_catalog *catalog, bool servers_flipped);

int64_t shunt_catalog_next_timer(const shunt_catalog *catalog);

void shunt_catalog_fini(shunt_store *store, shunt_catalog *catalog);

#endif
