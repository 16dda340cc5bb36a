/* The stated limits of what both halves share. tools/limits prints docs/limits.md from this table, and says how a row
 * is written. */
#ifndef SHUNT_COMMON_BASE_LIMITS_H
#define SHUNT_COMMON_BASE_LIMITS_H

enum {
    /* Section: A Pinot cluster */
    /** The name of a time zone | {count} | An unknown zone */
    SHUNT_MAX_ZONE_NAME_BYTES = 64,
    /** Nesting of a znode's unknown members | {count} levels | Unreadable */
    SHUNT_MAX_JSON_DEPTH = 200,
    /** A JSON string with escapes | {size} | Unreadable */
    SHUNT_MAX_JSON_STRING = 64 << 20,
    /** A JSON number | {count} | Unreadable */
    SHUNT_MAX_JSON_NUMBER = 1000,

    /* Section: Routing commands */
    /** A file that holds a password or token | {size} | Refused */
    SHUNT_MAX_SECRET_BYTES = 64 << 10,
    /** A controller's or broker's answer | {size} | Refused */
    SHUNT_HTTP_MAX_ANSWER_BYTES = 1 << 30,

    /* Section: Both daemons */
    /** The request line and headers | {size} | 400, not in JSON */
    SHUNT_HTTP_MAX_HEADER_BYTES = 64 << 10,
    /** Parts of a path | {count} | 400 */
    SHUNT_HTTP_MAX_PATH_PARTS = 16,
    /** Query parameters | {count} | 400; name many servers by `tag` or `pool` */
    SHUNT_HTTP_MAX_PARAMETERS = 4096,
    /** Connections | {count}, or `--max-connections` | The one that has waited longest for a request is closed */
    SHUNT_HTTP_MAX_CONNECTIONS = 256,
    /** A body sent to `shunt serve` | {size}, or `--max-body-bytes` | 413, not in JSON */
    SHUNT_DEFAULT_MAX_BODY_BYTES = 2 << 20,
    /* evhttp holds a whole request before anyone can check its login, so all connections share this room. */
    /** Requests on their way in, together | {count} times the largest | The connection that has been sending longest is
       closed */
    SHUNT_HTTP_LARGEST_REQUESTS_HELD = 4,
    /** Time to send a request, or to take more of an answer | {seconds}, or `--idle-timeout` | The connection is closed
     */
    SHUNT_HTTP_IDLE_MS = 60000,

    /* Section: Inserts */
    /** Nesting of a REST insert's JSON | {count} levels | HTTP 400 */
    SHUNT_MAX_BODY_DEPTH = SHUNT_MAX_JSON_DEPTH,

    /* Section: The gateway */
    /** An entry of a settings file | {size} | It does not start */
    SHUNT_MAX_SETTING_BYTES = 1 << 20,
};

#endif
