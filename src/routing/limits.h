/* The stated limits of routing. tools/limits prints docs/limits.md from this table, and says how a row is written. */
#ifndef SHUNT_ROUTING_LIMITS_H
#define SHUNT_ROUTING_LIMITS_H

enum {
    /* Section: A Pinot cluster */
    /** An ideal state or external view, as stored | {size} | Unreadable */
    SHUNT_MAX_ASSIGNMENT_BYTES = 1 << 30,
    /** Its inflated text | {size}, and 64 KiB more for each segment read so far | Unreadable */
    SHUNT_BASE_TEXT_BYTES = 16 << 20,
    /** Its inflated text, with any number of segments | {count} GiB | Unreadable */
    SHUNT_MAX_TEXT_GIB = 4,
    /** Segments of a table | {count} | Unreadable */
    SHUNT_MAX_SEGMENTS = 8000000,
    /** Replicas of a segment | {count} | Unreadable */
    SHUNT_MAX_REPLICAS = 30000,
    /** Any other znode, stored or inflated | {size} | Unreadable */
    SHUNT_MAX_ZNRECORD_BYTES = 64 << 20,
    /** Names and values in it | {count} | Unreadable */
    SHUNT_MAX_ZNRECORD_VALUES = 4 << 20,
    /** The rows and bytes that count for one segment in sums | 268,435,455 rows and {count} GiB | It counts as that
       large */
    SHUNT_MAX_SEGMENT_GIB = 64,
    /** Servers | {count} | Unreadable */
    SHUNT_MAX_SERVERS = 32000,
    /** Tables, counting a hybrid one once | {count} | The new one is left out, with a warning */
    SHUNT_MAX_FAMILIES = 1000000,
    /** The name of a segment, server or table | {count} | Unreadable */
    SHUNT_MAX_NAME = 4096,
    /** Nesting of the JSON in a config | {count} levels | Unreadable */
    SHUNT_MAX_CONFIG_DEPTH = 2048,
    /** Partition columns of a table | {count} | Unreadable */
    SHUNT_MAX_PARTITION_COLUMNS = 16,
    /** Partitions, for partition metadata | {count} | The table has none; pruning still works */
    SHUNT_MAX_PARTITIONS = 65536,
    /** Indexed partition functions of a column | {count} | Segments with any other are scanned, and still pruned */
    SHUNT_MAX_SCHEMES = 32,
    /** `columnValuesDelimiter` | {count} | The function prunes nothing */
    SHUNT_MAX_DELIMITER_BYTES = 64,
    /** Instance partitions times replica groups | {count} | Unreadable */
    SHUNT_MAX_INSTANCE_LISTS = 1 << 18,
    /** Samplers of a table | {count} | Unreadable */
    SHUNT_MAX_SAMPLERS = 64,
    /** Tables in a logical table | {count} | Unreadable */
    SHUNT_MAX_PHYSICAL_TABLES = 10000,
    /** A date pattern | {count} | No time pruning or boundary; `explain` says why */
    SHUNT_MAX_DATE_PATTERN_BYTES = 256,

    /* Section: A query */
    /** The text of a query | {size} | Refused */
    SHUNT_SQL_MAX_BYTES = 32 << 20,
    /** Its names, values and operators, those of `IN` lists included | {count} | Refused */
    SHUNT_SQL_MAX_TERMS = 2000000,
    /** Its nesting; a chain of `AND` or `OR` is one level | {count} levels | Refused */
    SHUNT_SQL_MAX_DEPTH = 500,
    /** The tables, subqueries and `WITH` names in it, and the times that it reads a table | {count} | Refused */
    SHUNT_SQL_MAX_RELATIONS = 1000,
    /** Steps in following its conditions through joins and subqueries | {count} | Refused */
    SHUNT_MAX_PUSH_STEPS = 5000000,
    /** Text read and made in working out its constants | {size} | The call is left as it is, and prunes nothing */
    SHUNT_MAX_FOLDED_BYTES = 64 << 20,
    /** Terms that its aliases stand for inside the expressions of `GROUP BY` | {count} | The grouping is not checked */
    SHUNT_MAX_ALIASED_TERMS = 100000,
    /** Intervals combined in pruning it, summed over its levels | {count} | Less is pruned */
    SHUNT_MAX_COMBINED_SPANS = 4000000,
    /** Values of an `IN` on a function of the time column, for a rewrite | {count} | No rewrite is offered */
    SHUNT_MAX_INVERTED_VALUES = 100,
    /** Routes that a snapshot keeps for queries to share | {count} bytes for each segment of the table | Others are
       worked out for each query */
    SHUNT_SHARED_BYTES_PER_SEGMENT = 64,
    /** Nesting of a filter given to `shunt_route_filter` | {count} levels | Refused */
    SHUNT_MAX_GIVEN_DEPTH = 100,

    /* Section: Routing commands */
    /** Predicates that `explain` judges, for each table | {count} | The rest still prune */
    SHUNT_MAX_JUDGED_TERMS = 100,
    /** A filter or predicate, as it shows it | {count} | Cut */
    SHUNT_MAX_SHOWN_SQL_BYTES = 4000,
    /** Gaps at a time boundary that it lists | {count} | The earliest are listed */
    SHUNT_MAX_GAPS = 100,
    /** Processes without a session whose time of going is looked up at the start | {count} | The rest have no time */
    SHUNT_MAX_DEPARTURES = 200,
    /** The age of a failed rebalance that `doctor` reports | {count} days | It is let go */
    SHUNT_FAILED_REBALANCE_DAYS = 7,
    /** Answers that `compare` asks for in one look at a table | {count} | It judges by those */
    SHUNT_MAX_BROKER_ANSWERS = 16,
    /** Its wait for a broker | {seconds} | Exit 3 */
    SHUNT_BROKER_TIMEOUT_MS = 60000,
    /** Its examples of a difference, in JSON | {count} | The rest are counted */
    SHUNT_MAX_EXAMPLES = 100,
    /** The wait for a controller's answer about offsets | {seconds} | The settling time decides */
    SHUNT_OFFSETS_TIMEOUT_MS = 10000,
    /** That answer | {size} | The settling time decides */
    SHUNT_MAX_OFFSETS_BYTES = 64 << 20,
    /** A line of a history, or a file that it names | {size} | Refused; the file is unreadable */
    SHUNT_MAX_HISTORY_LINE_BYTES = 1 << 30,
    /** A what-if file | {size} | Refused */
    SHUNT_MAX_WHAT_IF_BYTES = 256 << 20,
    /** A table's name, as an argument | {count} | Refused */
    SHUNT_MAX_TABLE_ARGUMENT = 1023,
    /** One reply from ZooKeeper | {size} | The session ends, and the view is stale */
    SHUNT_ZK_MAX_REPLY_BYTES = 1 << 30,
    /** Data asked of ZooKeeper and not yet received, by its expected size | {size} | The rest waits; a larger znode is
       read alone */
    SHUNT_ZK_WINDOW_BYTES = 2 << 20,
    /** Requests to ZooKeeper that await their replies | {count} | The rest wait */
    SHUNT_ZK_WINDOW_REQUESTS = 64,
    /** Hosts in a `zk://` address | {count} | Refused */
    SHUNT_ZK_MAX_HOSTS = 32,
    /** Controllers in an address | {count} | Refused */
    SHUNT_MAX_CONTROLLERS = 16,
    /** A controller's silence | {seconds} | The next one is tried, and the view is stale */
    SHUNT_CONTROLLER_TIMEOUT_MS = 15000,
    /** Its silence before an assignment, or a folder of segment metadata | {seconds} | The same */
    SHUNT_CONTROLLER_LONG_TIMEOUT_MS = 180000,
    /** Passes over a controller's folders, until sessions, instances and lineage hold still | {count} | The view is
       stale */
    SHUNT_MAX_CONTROLLER_PASSES = 8,
    /** Warnings about unreadable znodes in one update | {count} | The rest are counted */
    SHUNT_MAX_WARNINGS_PER_UPDATE = 20,
    /** The daemon's large answers that clients have yet to read | {size}, or one answer | 503 for another
     */
    SHUNT_MAX_HELD_ANSWER_BYTES = 48 << 20,
    /** Memory for an answer that does not count as large | {size} | It counts */
    SHUNT_SMALL_ANSWER_BYTES = 256 << 10,
    /** Explanations, verdicts and plans that wait for their turn | {count} | 503 */
    SHUNT_MAX_WAITING_CALLS = 256,

    /* Section: The guard */
    /** Reservations | {count} | Refused */
    SHUNT_MAX_RESERVATIONS = 1000,
    /** Their stored form | {size} | Refused; a larger file cannot be read */
    SHUNT_MAX_LEDGER_BYTES = 900 << 10,
    /** The name of a holder or a pod; a pod's namespace, UID or address | {count} | Refused */
    SHUNT_MAX_GUARD_NAME = 512,
    /** Requests that wait for the guard | {count} | Refused, to be tried again */
    SHUNT_MAX_GUARD_REQUESTS = 1024,
    /** A request's wait for the source to confirm the view | {seconds} | Refused, to be tried again */
    SHUNT_GUARD_PATIENCE_MS = 5000,
    /** Its wait for one answer of the API server | {seconds} | The same */
    SHUNT_KUBERNETES_TIMEOUT_MS = 3000,
    /** Refusals that it shows | The last {count} pods or holders, in memory | The oldest are dropped */
    SHUNT_MAX_REFUSALS = 50,

    /* Section: An audit */
    /** Shapes | {count} | The rest are counted as one */
    SHUNT_MAX_SHAPES = 50000,
    /** Further shapes that lose rows | {count} | The same */
    SHUNT_SPARE_SHAPES = 5000,
    /** Unread entries that are listed | {count} | The rest are counted */
    SHUNT_MAX_UNREAD_ENTRIES = 1000,
    /** Queries logged as received, and not yet as done | {size} | The oldest is counted, and again if it is done later
     */
    SHUNT_MAX_WAITING_SQL_BYTES = 16 << 20,
    /** Text before a file's first logged query | {size} | It is a file of SQL, if a line so far starts like a query */
    SHUNT_MAX_UNDECIDED_LOG_BYTES = 1 << 20,
    /** A log sent to the daemon, once inflated; `--max-body-bytes` limits the body | {size} | 413 */
    SHUNT_MAX_POSTED_LOG_BYTES = 128 << 20,

    /* Section: The console */
    /** Tables in the list | {count} | The rest are on further pages, worst first */
    SHUNT_SHOWN_TABLES = 200,
    /** Tables in the heat map | {count} | The same */
    SHUNT_MAP_TABLES = 24,
    /** Servers in the heat map | {count} | The rest are on further pages, troubled ones first */
    SHUNT_MAP_SERVERS = 200,
    /** Rows of partitions that lie on the same servers | {count} | The rest are on further pages */
    SHUNT_SHOWN_PARTITION_GROUPS = 12,
    /** Segments named beside a count | {count} | A link opens the whole list */
    SHUNT_PREVIEWED_SEGMENTS = 5,
    /** Segments in such a list | {count} | The rest are on further pages */
    SHUNT_SHOWN_SEGMENTS = 200,
    /** Recent health | A table's last {count} changes, sampled each second, in memory | The oldest are dropped */
    SHUNT_MAX_HEALTH_POINTS = 100,
};

#endif
