/* All that routing does differently from one release of Pinot to another. No other file knows a release's number.
 *
 * A cluster in mid-upgrade runs several. It then gets the rules under which no query fails or loses a row that any of
 * them would answer. Threads: any. */
#ifndef SHUNT_ROUTING_CORE_CONFIG_RELEASE_H
#define SHUNT_ROUTING_CORE_CONFIG_RELEASE_H

#include "common/base/str.h"

/* A set of releases, with a bit for each run of them that routes alike. The empty set stands for 1.5.1. */
typedef uint32_t shunt_releases;

/* The set that holds a pinotVersion such as "1.4.0" or "1.6.0-SNAPSHOT". Empty if the text names no release. */
shunt_releases shunt_releases_of(shunt_str version);

/* Whether a partition function obeys useRawBytes and partitionIdNormalizer. */
typedef enum shunt_hashing { SHUNT_HASH_PLAINLY, SHUNT_HASH_AS_SET, SHUNT_HASH_BOTH_WAYS } shunt_hashing;

typedef struct shunt_release_rules {
    shunt_hashing hashing;
    bool lenient_selectors;  /* instanceSelectorType matches in any case, and an unknown one means balanced */
    bool builder_outranks;   /* routingTableBuilderName wins over any type but replicaGroup */
    bool upserts_are_strict; /* replicaGroup is strict on an upsert or dedup table */
    bool has_samplers;
    bool follows_schema_name; /* a table with no schema of its own name has that of segmentsConfig.schemaName */
    bool inverts_date_trunc; /* a broker turns a comparison of dateTrunc() into a range, and not always the right one */
} shunt_release_rules;

shunt_release_rules shunt_release_rules_of(shunt_releases releases);

bool shunt_release_rules_equal(shunt_release_rules a, shunt_release_rules b);

#endif
