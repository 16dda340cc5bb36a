/* Statuses and errors, shared by every part of libshunt. */
#ifndef SHUNT_ERROR_H
#define SHUNT_ERROR_H

#if defined(__GNUC__)
#define SHUNT_API __attribute__((visibility("default")))
#define SHUNT_MUST_CHECK __attribute__((warn_unused_result))
#else
#define SHUNT_API
#define SHUNT_MUST_CHECK
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** The kind of a failure, for the program. Values never change; later versions may add more. */
typedef enum shunt_status {
    SHUNT_OK = 0,
    SHUNT_ERR_NO_MEMORY = 1,
    SHUNT_ERR_INVALID = 2,     /**< An argument, setting or statement is wrong. */
    SHUNT_ERR_CORRUPT = 3,     /**< Stored or received bytes are not in their format. */
    SHUNT_ERR_TRUNCATED = 4,   /**< The bytes end too early. */
    SHUNT_ERR_TOO_BIG = 5,     /**< A stated limit was passed. */
    SHUNT_ERR_UNSUPPORTED = 6, /**< Valid, but not something that shunt does. */
    SHUNT_ERR_NOT_FOUND = 7,
    SHUNT_ERR_EXISTS = 8,
    SHUNT_ERR_NOT_READY = 9,
    SHUNT_ERR_UNAVAILABLE = 10, /**< It exists but cannot be used now: a disabled table, a peer that is down. */
    SHUNT_ERR_DENIED = 11,
    SHUNT_ERR_IO = 12
} shunt_status;

/** The cause of a failure, for a person. Every function that takes one accepts NULL, and fills it only on failure. */
typedef struct shunt_error {
    shunt_status status;
    char message[508];
} shunt_error;

/** A short lower-case name, such as "too big". Threads: any. */
SHUNT_API const char *shunt_status_name(shunt_status status);

/** The version of the library, such as "0.2.0". Threads: any. */
SHUNT_API const char *shunt_version(void);

#ifdef __cplusplus
}
#endif

#endif
