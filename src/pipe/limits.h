/* The stated limits of the gateway. tools/limits prints docs/limits.md from this table, and says how a row is written.
 */
#ifndef SHUNT_PIPE_LIMITS_H
#define SHUNT_PIPE_LIMITS_H

enum {
    /* Section: Inserts */
    /** A request as stored, at the least `--disk-limit` | {size}; in general 7/16 of the limit, and at most 512 MiB |
       301 */
    SHUNT_LEAST_MAX_RECORD_BYTES = 6912 << 10,
    /** A request | {size} | 301 */
    SHUNT_MAX_FRAME_BYTES = 64 << 20,
    /** Nesting of a request's unknown members | {count} levels | 301 */
    SHUNT_MAX_THRIFT_DEPTH = 32,
    /** A compressed or encoded tablet, once unpacked | {size} | 301 */
    SHUNT_MAX_PLAIN_BYTES = 128 << 20,
    /** Compressors applied to one request of an IoTDB's pipe | {count} | 300 */
    SHUNT_MAX_TRANSFER_COMPRESSORS = 5,
    /** A statement given to `shunt sql` | {size} | Refused */
    SHUNT_MAX_STATEMENT_BYTES = 32 << 20,
    /** A request before the login | {size} | 802, or 301 for the login itself */
    SHUNT_SMALL_FRAME_BYTES = 4096,
    /** The body of a REST insert | {size}, not compressed | HTTP 413 */
    SHUNT_MAX_REST_BODY_BYTES = 16 << 20,
    /** Rows or tablets in a request | {count} | 301 */
    SHUNT_MAX_ENTRIES = 1 << 20,
    /** Measurements in a row or tablet | {count} | 301 */
    SHUNT_MAX_NAMES = 1 << 20,
    /** A device's path | {count} | 509 */
    SHUNT_MAX_PATH_BYTES = 4096,
    /** A measurement's name | {count} | 509 */
    SHUNT_MAX_MEASUREMENT_BYTES = 4096,

    /** Statements in one `executeBatchStatement` | {count} | 301 */
    SHUNT_MAX_BATCH_STATEMENTS = 1 << 17,

    /* Section: The table model */
    /** A database's name | {count} characters | 509 */
    SHUNT_MAX_DATABASE_CHARACTERS = 64,
    /** The name of a table or column | {count} | 701 */
    SHUNT_MAX_TABLE_NAME_BYTES = 4096,
    /** Tag and attribute columns in an insert | {count} | 301 */
    SHUNT_MAX_LABELS = 256,
    /** The names and values of a row's tags, with the name of its table | {size} | 701 */
    SHUNT_MAX_TAGS_BYTES = 64 << 10,
    /** Columns in a statement or a REST request | {count} | 701; 305 */
    SHUNT_MAX_STATEMENT_COLUMNS = 8192,
    /** Alternatives in the condition of a `DELETE`, with its brackets multiplied out | {count} | 701 */
    SHUNT_MAX_ALTERNATIVES = 1024,
    /** Brackets in that condition, or in a regular expression | {count} levels | 701; 1107 */
    SHUNT_MAX_BRACKET_DEPTH = 32,
    /** Room for the definitions of tables once the catalogue is full | {size} | 550 for an `INSERT` into a later table
     */
    SHUNT_TABLE_RESERVE_BYTES = 1 << 20,
    /** The expression in `database-name` or `table-name`, with each counted repeat written out | {count} | 1107 */
    SHUNT_MAX_EXPRESSION_BYTES = 4096,

    /* Section: MQTT */
    /** An MQTT packet | {size} | The connection is closed */
    SHUNT_MAX_MQTT_PACKET_BYTES = 16 << 20,
    /** A `line` payload | {size} | The publish is refused */
    SHUNT_MAX_LINE_PAYLOAD_BYTES = 4 << 20,
    /** Nesting of a `json` payload's unknown members | {count} levels | The publish is refused */
    SHUNT_MAX_PAYLOAD_DEPTH = 32,
    /** Publishes of QoS 2 that a client has not released | {count} | A repeat of an older one is stored again */
    SHUNT_MAX_UNRELEASED = 1024,
    /** Refused publishes that are kept | {size}, or a sixteenth of `--disk-limit` | The publisher waits */
    SHUNT_MAX_KEPT_PUBLISH_BYTES = 256 << 20,
    /** Connections of a gateway with `--mqtt` | {count}, or `--max-connections` | As for IoTDB clients */
    SHUNT_DEFAULT_MAX_MQTT_CLIENTS = 16384,

    /* Section: The catalogue */
    /** `--catalogue-limit` | {size} | It does not start */
    SHUNT_MAX_CATALOGUE_BYTES = 256 << 20,
    /** A last value | {size} | 301 for `SELECT LAST` of its series */
    SHUNT_MAX_LAST_VALUE_BYTES = 64 << 10,
    /** The alias, tags and attributes of a series, with 9 bytes for each | {size} | 701 for `ALTER TIMESERIES`; 301 for
       `SHOW TIMESERIES` */
    SHUNT_MAX_DETAILS_BYTES = 16 << 10,
    /** Paths in a `SELECT LAST` | {count} | 701 */
    SHUNT_MAX_QUERY_PATHS = 1 << 17,

    /* Section: CSV import */
    /** A row of CSV | {size} | The file is refused */
    SHUNT_CSV_MAX_RECORD_BYTES = 4 << 20,
    /** Cells in it | {count} | The file is refused */
    SHUNT_CSV_MAX_CELLS = 1 << 18,
    /** A number in CSV | {count} | It is not a number */
    SHUNT_CSV_MAX_NUMBER_BYTES = 399,
    /** Rows above its header, not counting blank ones | {count} | The file is refused */
    SHUNT_MAX_TITLE_ROWS = 100,
    /** Devices or tags in the rows of a file | {count} | The file is refused */
    SHUNT_MAX_IMPORT_TRACKS = 1 << 18,
    /** Tries while the gateway's disk is full | {count} for each batch | Exit 3 */
    SHUNT_MAX_IMPORT_TRIES = 21,

    /* Section: Pipes */
    /** Pipes | {count} | 1107 */
    SHUNT_MAX_PIPES = 1024,
    /** A pipe's name | {count} | 1107 */
    SHUNT_MAX_PIPE_NAME_BYTES = 200,
    /** Attributes in a clause | {count} | 1107 */
    SHUNT_MAX_ATTRIBUTES = 256,
    /** Patterns of a pipe | {count} | 1107 */
    SHUNT_MAX_RULES = 1024,
    /** Nodes in a pattern | {count} | 1107 */
    SHUNT_MAX_PATTERN_NODES = 63,
    /** The cache of which pipes match a device | {size} | It is emptied */
    SHUNT_MATCH_CACHE_BYTES = 4 << 20,
    /** `operators` of an aggregate | {count} | 1107 */
    SHUNT_MAX_OPERATORS = 32,
    /** A processor's interval, window or delay | {count} s | 1107 */
    SHUNT_MAX_PROCESSOR_SECONDS = 2147483647,
    /** The open windows of an aggregate | {size}, about a million series; or its `memory-limit-in-bytes` | The pipe
       waits until that is raised */
    SHUNT_DEFAULT_OPEN_WINDOW_BYTES = 512 << 20,
    /** A processor's `memory-limit-in-bytes` | {count}, and at least 4 KiB | 1107 */
    SHUNT_MAX_PROCESSOR_BYTES = 2147483647,
    /** `batch.size-bytes` | {size} | 1107 */
    SHUNT_MAX_BATCH_BYTES = 16 << 20,
    /** `batch.max-delay-seconds` | {count} | 1107 */
    SHUNT_MAX_BATCH_DELAY_S = 3600,
    /** `rotate.seconds` | {count} | 1107 */
    SHUNT_MAX_ROTATE_S = 2147483647,
    /** `rotate.size-bytes` | At least {size} | 1107 */
    SHUNT_MIN_ROTATE_BYTES = 4096,
    /** The whole path of a file sink | {count} | 1107 */
    SHUNT_MAX_SINK_PATH_BYTES = 4095,
    /** `node-urls` | {count} nodes | 1107 */
    SHUNT_MAX_TARGET_NODES = 64,
    /** `resend.seconds` | {count} | 1107 */
    SHUNT_MAX_RESEND_S = 86400,
    /** A Kafka topic's name | {count} | 1107 */
    SHUNT_MAX_TOPIC_BYTES = 249,
    /** A row for Kafka | {count}, or `kafka.message.max.bytes`; and the queue's size | A reject */
    SHUNT_MAX_KAFKA_ROW_BYTES = 1000000,
    /** The Kafka producer's queue | {size} or 16,384 messages, unless set | The pipe waits */
    SHUNT_KAFKA_QUEUE_BYTES = 4 << 20,
    /** Waiting for Kafka's delivery report | {seconds} | The pipe shows an error, and starts a new producer */
    SHUNT_KAFKA_PATIENCE_MS = 60000,
    /** A value for an IoTDB sink | {size}, or `max-value-bytes` | A reject */
    SHUNT_DEFAULT_MAX_VALUE_BYTES = 16 << 20,
    /** `in-flight.bytes` | {size} | 1107 */
    SHUNT_MAX_IN_FLIGHT_BYTES = 1 << 30,
    /** Refused series and devices that a pipe remembers | {count} | The others are searched for in each batch */
    SHUNT_MAX_LESSONS = 131072,
    /** Devices whose last point is read back after a cut | {count} | The others' rows are sent again, once */
    SHUNT_MAX_WITNESSES = 16384,
    /** Devices whose new rows can pass a backlog, with `realtime-first` | {count} | The others' rows wait their turn */
    SHUNT_MAX_OVERTAKING_DEVICES = 131072,
    /** Memory for the points among those that rewrite an earlier time | {size}, about 80 bytes each | They wait their
       turn */
    SHUNT_MAX_CORRECTION_BYTES = 4 << 20,
    /** Changes of source or processor within the resend window | {count} | The oldest rows would be sent again as a
       later change has it */
    SHUNT_MAX_FORMER_RECIPES = 8,

    /* Section: Rejects */
    /** Rows of `SHOW REJECTS` | {count}, each with up to 1 KiB of values | The message says where to get them all */
    SHUNT_MAX_LISTED_REJECTS = 1000,
    /** Rejects that one listing looks through | {size} | Likewise */
    SHUNT_MAX_SEARCHED_REJECT_BYTES = 32 << 20,
    /** Attributes of devices that a pipe's rejects carry | {count} | One of the others may be sent again over a later
       value */
    SHUNT_MAX_REJECT_ATTRIBUTES = 262144,
    /** Series in a pipe's summary of rejects | {count} | The others share one row */
    SHUNT_MAX_REJECT_SERIES = 65536,
    /** Later writes that are remembered against a pipe's rejects | {count} | The pipe first clears out the rejects that
       they replace */
    SHUNT_MAX_TOMBSTONES = 262144,
    /** The patterns after `MATCHING` | {size}, with those of a `RESEND REJECTS` that is not done | 1107 */
    SHUNT_MAX_MATCHING_BYTES = 4096,

    /* Section: The gateway */
    /** A buffer that is kept for the next request | {size} | It is freed at once */
    SHUNT_MAX_KEPT_BUFFER_BYTES = 24 << 20,
    /** `--disk-limit` | At least {size} | It does not start */
    SHUNT_MIN_DISK_LIMIT = 16 << 20,
    /** `--frame-budget` | At least {size} | It does not start */
    SHUNT_MIN_FRAME_BUDGET = 1 << 20,
    /** Connections of IoTDB clients | {count}, or `--max-connections` | The oldest without a login is closed, or else
       the new one */
    SHUNT_DEFAULT_MAX_CLIENTS = 4096,
    /** A state file | {count} | The state is not saved, and the log says so */
    SHUNT_MAX_STATE_BYTES = 2147483647,
    /* Decoding can make a record far larger than its frame, and HTTP requests have no frame. */
    /** Requests that wait for room | {count} times `--frame-budget` | 606 at once */
    SHUNT_WAITING_BUDGETS = 4,
    /** Time to log in | {seconds} | The connection is closed */
    SHUNT_LOGIN_MS = 30000,
    /** Silence in the middle of a call | {seconds} | The connection is closed */
    SHUNT_SILENCE_MS = 60000,
    /** Different wrong passwords for a user: from one host, or from all until the first login | {count}, then one each
       5 s | 801, naming the wait */
    SHUNT_FREE_GUESSES = 5,
    /** Users | {count} | It does not start */
    SHUNT_MAX_USERS = 10000,
    /** A user's name | {count} | It does not start */
    SHUNT_MAX_USER_NAME_BYTES = 128,
    /** A writer's paths and databases | {size} in all, and up to 512 of them | It does not start */
    SHUNT_MAX_PLACES_BYTES = 32 << 10,
    /** Bodies of the HTTP requests that wait for a first login's hash | {size} | HTTP 503 */
    SHUNT_MAX_HELD_BODY_BYTES = 64 << 20,
    /** Rounds of a password's hash | {count} | It does not start */
    SHUNT_MAX_HASH_ROUNDS = 10000000,
};

#endif
