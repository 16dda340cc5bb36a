#include "routing/advice/doctor/tables.h"

#include "routing/advice/boundary.h"
#include "routing/advice/doctor/cure.h"

enum { NEAR_LIMIT_PERCENT = 75 };

/* Whether queries read the segment, and its metadata says that it has rows. */
static bool holds_rows(const shunt_segment *row)
{
    uint64_t wanted = SHUNT_SEGMENT_ONLINE | SHUNT_SEGMENT_HAS_METADATA;
    return (row->flags & (wanted | SHUNT_SEGMENT_EMPTY)) == wanted;
}

/* The time boundary */

static bool lies_in(const shunt_gap *gap, int64_t ms)
{
    return ms >= gap->first_ms && ms <= gap->last_ms;
}

/* A segment's start and end are the times of rows. Returns the first gap that has such a time, or else `found`. */
static const shunt_gap *find_gap_with_rows(const shunt_table *table, const shunt_gap *gaps, const shunt_gap *found)
{
    for (uint32_t id = 1, limit = shunt_column_limit(table->segments); id < limit; id++) {
        const shunt_segment *row = shunt_segment_get(table->segments, id);
        for (const shunt_gap *gap = gaps; gap != found && gap != NULL && gap->first_ms <= row->end_ms;
             gap = gap->next) {
            if (holds_rows(row) && shunt_segment_has_times(row) &&
                (lies_in(gap, row->start_ms) || lies_in(gap, row->end_ms))) {
                found = gap;
                break;
            }
        }
    }
    return found;
}

static void report_gaps(shunt_exam *exam, const shunt_table *offline, const shunt_table *realtime,
                        const shunt_gap *gaps)
{
    const shunt_boundary *boundary = &offline->boundary;
    const shunt_gap *certain = find_gap_with_rows(realtime, gaps, find_gap_with_rows(offline, gaps, NULL));
    const shunt_gap *gap = certain != NULL ? certain : gaps;
    bool is_too_late = boundary->is_fixed && gap->last_ms <= boundary->value_ms && gap->last_ms > boundary->max_end_ms;
    bool is_too_early = gap->first_ms > boundary->value_ms && gap->first_ms <= boundary->max_end_ms;
    shunt_advice_say(
        exam->advice, "%s %s, and report no error. %s", gap->text,
        certain != NULL ? "Queries miss the rows there" : "Queries miss any rows of those times",
        is_too_late ? "Let the boundary follow the segments again."
        : is_too_early
            ? "The command fixes the boundary at the end of the offline segments; run it again after each push."
            : "Upload offline segments for those times, with the file's name in SEGMENT.");
    shunt_finding *finding = shunt_exam_add_for_table(exam, SHUNT_FINDING_BOUNDARY_GAP, offline);
    finding->severity = certain != NULL ? SHUNT_CRITICAL : finding->severity;
    shunt_cure(exam, finding,
               is_too_late    ? "<DELETE /tables/{raw}/timeBoundary>"
               : is_too_early ? "<POST /tables/{raw}/timeBoundary>"
                              : "<UPLOAD>");
    shunt_exam_list_table(exam, &finding->tables, realtime);
}

/* It is told once for both halves. */
static void check_boundary(shunt_exam *exam, const shunt_table *table)
{
    const shunt_table *other = shunt_other_half(exam->state, table);
    if (other == NULL || !shunt_is_in_service(other) ||
        (table->side == SHUNT_REALTIME && exam->options.table_count != 1)) {
        return;
    }
    const shunt_boundary_explanation *found = shunt_explain_boundary(exam->advice, exam->state, table);
    if (found != NULL && found->table->boundary.fault != NULL) {
        shunt_advice_say(exam->advice, "%s Put the name of a dateTimeFieldSpec of its schema in COLUMN.", found->text);
        shunt_cure(exam, shunt_exam_add_for_table(exam, SHUNT_FINDING_NO_BOUNDARY, found->table),
                   "<EDIT .segmentsConfig.timeColumnName = \"'\"${COLUMN:?}\"'\">");
    } else if (found != NULL && found->gaps != NULL) {
        report_gaps(exam, found->table, found->table == table ? other : table, found->gaps);
    }
}

/* The ideal state */

static void check_ideal_state(shunt_exam *exam, const shunt_table *table)
{
    uint64_t limit = (uint64_t)exam->options.site.znode_limit;
    if (table->ideal_state_bytes * 100 / NEAR_LIMIT_PERCENT < limit) {
        return;
    }
    bool is_past = table->ideal_state_bytes > limit;
    shunt_advice_say(exam->advice, "Its ideal state takes ");
    shunt_exam_say_bytes(exam, table->ideal_state_bytes);
    shunt_advice_say(exam->advice, " in ZooKeeper, and jute.maxbuffer is taken to be ");
    shunt_exam_say_bytes(exam, limit);
    shunt_advice_say(
        exam->advice,
        "%s. At the limit no segment can be added or committed, so queries get no new rows. Raise it in ZooKeeper and "
        "in "
        "every Pinot process, or merge segments. The command instead deletes all segments older than DAYS days.",
        is_past ? " (it must have been raised, so give it in --znode-limit)" : "");
    shunt_finding *finding = shunt_exam_add_for_table(exam, SHUNT_FINDING_IDEAL_STATE_SIZE, table);
    finding->weight = table->ideal_state_bytes;
    shunt_cure(exam, finding,
               "<EDIT .segmentsConfig += {retentionTimeUnit: \"DAYS\", retentionTimeValue: \"'\"${DAYS:?}\"'\"}> && "
               "<GET /periodictask/run?taskname=RetentionManager&tableName={table}>");
}

/* Partitions */

typedef struct mismatch {
    uint32_t fitting, without, spread, unlike; /* segments */
    const shunt_partition_function *other;     /* of the unlike ones */
    bool others_differ;
    const char *example;
} mismatch;

/* A consuming segment has partition metadata only if its table has one partition column. */
static mismatch count_mismatches(const shunt_table *table, const shunt_partition_column *column)
{
    mismatch m = {0};
    for (uint32_t id = 1, limit = shunt_column_limit(table->segments); id < limit; id++) {
        const shunt_segment *row = shunt_segment_get(table->segments, id);
        const shunt_column_partitions *held =
            holds_rows(row) ? shunt_partition_set_find(shunt_prunable_partitions(row, column), column->name) : NULL;
        if (!holds_rows(row) || (held == NULL && (row->flags & SHUNT_SEGMENT_UNFINISHED) != 0)) {
            continue;
        }
        if (held == NULL) {
            m.without++;
        } else if (!shunt_partition_function_alike(held->function, column->function)) {
            m.others_differ |= m.other != NULL && !shunt_partition_function_alike(m.other, held->function);
            m.other = held->function;
            m.unlike++;
        } else if (shunt_sole_partition(held) == SHUNT_NO_PARTITION) {
            m.spread++;
        } else {
            m.fitting++;
            continue;
        }
        const char *name = shunt_names_get(table->names, id).ptr;
        m.example = m.example == NULL || strcmp(name, m.example) < 0 ? name : m.example;
    }
    return m;
}

static void say_share(shunt_exam *exam, uint32_t count, const char *one, const char *many)
{
    if (count > 0) {
        shunt_advice_say(exam->advice, " ");
        shunt_advice_say_count(exam->advice, count, "segment");
        shunt_advice_say(exam->advice, " %s.", count == 1 ? one : many);
    }
}

static void check_partitions(shunt_exam *exam, const shunt_table *table, const shunt_partition_column *column)
{
    mismatch m = column->function != NULL ? count_mismatches(table, column) : (mismatch){0};
    if (m.example == NULL) {
        return;
    }
    shunt_advice_say(exam->advice, "Its config partitions %s by %s into %d, and segments such as %s do not fit that.",
                     column->name.ptr, shunt_partition_function_name(column->function), (int)column->count, m.example);
    say_share(exam, m.without, "has no partition metadata, and is never pruned",
              "have no partition metadata, and are never pruned");
    say_share(exam, m.spread, "holds several partitions, and is seldom pruned",
              "hold several partitions, and are seldom pruned");
    say_share(exam, m.unlike, "has another function or count", "have another function or count");
    bool config_is_odd = m.fitting + m.spread + m.without == 0 && !m.others_differ;
    shunt_advice_say(exam->advice, " Joins cannot be run partition by partition. %s",
                     config_is_odd
                         ? "The segments all agree, so the command gives the config their function."
                         : "Build them again, one partition in each, and upload each with its file's name in SEGMENT.");
    shunt_finding *finding = shunt_exam_add_for_table(exam, SHUNT_FINDING_PARTITION_MISMATCH, table);
    finding->weight = m.without + m.spread + m.unlike;
    if (config_is_odd) {
        shunt_cure(exam, finding,
                   "<EDIT .tableIndexConfig.segmentPartitionConfig.columnPartitionMap[%s] += {functionName: \"%s\", "
                   "numPartitions: %d}>",
                   shunt_cure_jq_string(exam, column->name), shunt_partition_function_name(m.other),
                   (int)shunt_partition_function_count(m.other));
    } else {
        shunt_cure(exam, finding, "<UPLOAD>");
    }
}

/* What several tables share */

static uint32_t count_single_replicas(const shunt_state *state, const shunt_view *view)
{
    uint32_t count = 0;
    for (uint32_t id = 1; id <= view->highest_placement; id++) {
        const shunt_placement *placement = shunt_placement_get(view, id);
        if (placement->expected == 1 && shunt_replicas_get(state->replica_maps, placement->ideal).count == 1) {
            count += placement->segments;
        }
    }
    return count;
}

/* It could be pruned if one segment ends before another begins. */
static bool wants_time_pruner(const shunt_table *table)
{
    const shunt_table_config *config = table->config;
    if (config->prune_time || config->time_guess.ptr != NULL || config->time_column.ptr == NULL ||
        table->schema == NULL) {
        return false;
    }
    const shunt_schema_column *column = shunt_schema_find(table->schema, config->time_column, false);
    int64_t first_end = INT64_MAX, last_start = -1;
    for (uint32_t id = 1, limit = shunt_column_limit(table->segments); id < limit && last_start <= first_end; id++) {
        const shunt_segment *row = shunt_segment_get(table->segments, id);
        if (holds_rows(row) && shunt_segment_has_times(row)) {
            first_end = SHUNT_MIN(first_end, row->end_ms);
            last_start = SHUNT_MAX(last_start, row->start_ms);
        }
    }
    return column != NULL && column->time != NULL && last_start > first_end;
}

static bool wants_partition_pruner(const shunt_table *table)
{
    const shunt_table_config *config = table->config;
    bool is_partitioned = false;
    for (size_t i = 0; i < config->partition_column_count; i++) {
        is_partitioned |= config->partition_columns[i].count > 1;
    }
    return is_partitioned && !config->prune_partition && config->partition_guess.ptr == NULL &&
           table->views[0].segments > 1;
}

typedef struct group {
    shunt_table_list tables;
    uint64_t segments;
} group;

static void join(shunt_exam *exam, group *g, const shunt_table *table, uint32_t segments)
{
    if (segments > 0) {
        shunt_exam_list_table(exam, &g->tables, table);
        g->segments += segments;
    }
}

static void report_single(shunt_exam *exam, group g)
{
    bool has_groups = false;
    for (size_t i = 0; i < g.tables.count; i++) {
        has_groups |= g.tables.items[i]->config->selector != SHUNT_BALANCED;
    }
    shunt_advice_say_count(exam->advice, g.segments, "segment");
    shunt_advice_say(exam->advice,
                     " %s only one replica, so queries miss rows whenever a server stops. A second replica takes as "
                     "much disk again.",
                     g.segments == 1 ? "has" : "have");
    shunt_cure(exam, shunt_exam_add_for_tables(exam, SHUNT_FINDING_SINGLE_REPLICA, g.tables),
               "<EDIT .segmentsConfig |= (.replication = ([2, (.replication // 1 | tonumber)] | max | tostring) | "
               "del(.replicasPerPartition))%s> && " SHUNT_CURE_REBALANCE,
               has_groups ? " | (.. | .numReplicaGroups? | select(. == 1)) = 2" : "");
}

/* The old builder's name implies the partition pruner only while the list is absent, so that one is kept. */
static void report_unpruned(shunt_exam *exam, group g, shunt_finding_kind kind, const char *pruner)
{
    bool keeps_partitions = false;
    for (size_t i = 0; i < g.tables.count; i++) {
        keeps_partitions |= g.tables.items[i]->config->prune_partition;
    }
    shunt_advice_say(exam->advice, "A filter on the %s column prunes none of the ", pruner);
    shunt_advice_say_count(exam->advice, g.segments, "segment");
    shunt_advice_say(
        exam->advice,
        " at the broker, because segmentPrunerTypes lacks \"%s\". Queries reach more servers than they need.", pruner);
    shunt_cure(exam, shunt_exam_add_for_tables(exam, kind, g.tables), "<EDIT .routing.segmentPrunerTypes %s[\"%s\"]>",
               keeps_partitions
                   ? "= (.routing.segmentPrunerTypes // [.routing.routingTableBuilderName // empty | \"partition\"]) + "
                   : "+= ",
               pruner);
}

void shunt_examine_tables(shunt_exam *exam)
{
    group single = {0}, timed = {0}, partitioned = {0};
    for (size_t i = 0; i < exam->table_count; i++) {
        const shunt_table *table = exam->healths[i]->table;
        if (!shunt_is_in_service(table)) {
            continue;
        }
        check_boundary(exam, table);
        check_ideal_state(exam, table);
        for (size_t j = 0; j < table->config->partition_column_count; j++) {
            check_partitions(exam, table, &table->config->partition_columns[j]);
        }
        join(exam, &single, table, count_single_replicas(exam->state, &table->views[0]));
        join(exam, &timed, table, wants_time_pruner(table) ? table->views[0].segments : 0);
        join(exam, &partitioned, table, wants_partition_pruner(table) ? table->views[0].segments : 0);
    }
    if (single.tables.count > 0) {
        report_single(exam, single);
    }
    if (timed.tables.count > 0) {
        report_unpruned(exam, timed, SHUNT_FINDING_NO_TIME_PRUNER, "time");
    }
    if (partitioned.tables.count > 0) {
        report_unpruned(exam, partitioned, SHUNT_FINDING_NO_PARTITION_PRUNER, "partition");
    }
}
