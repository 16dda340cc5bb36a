/* IoTDB's status codes. What answers a client returns one of these, with the cause in a shunt_error. */
#ifndef SHUNT_PIPE_MODEL_CODE_H
#define SHUNT_PIPE_MODEL_CODE_H

#include "common/base/error.h"

typedef enum shunt_code {
    SHUNT_CODE_OK = 200,
    SHUNT_CODE_BAD_PROTOCOL = 201,
    SHUNT_CODE_BAD_DIALECT = 205,
    SHUNT_CODE_UNSUPPORTED = 300,
    SHUNT_CODE_FAILED = 301,
    SHUNT_CODE_SEVERAL = 302,
    SHUNT_CODE_BAD_PARAMETER = 303,
    SHUNT_CODE_INTERNAL = 305,
    SHUNT_CODE_REDIRECT = 400,
    SHUNT_CODE_NO_SUCH_DATABASE = 500,
    SHUNT_CODE_DATABASE_EXISTS = 501,
    SHUNT_CODE_SERIES_EXISTS = 503,
    SHUNT_CODE_PATH_EXISTS = 506,
    SHUNT_CODE_METADATA = 507,
    SHUNT_CODE_NO_SUCH_PATH = 508,
    SHUNT_CODE_ILLEGAL_PATH = 509,
    SHUNT_CODE_NO_SUCH_TABLE = 550,
    SHUNT_CODE_TABLE_EXISTS = 551,
    SHUNT_CODE_COLUMN_EXISTS = 552,
    SHUNT_CODE_WRITE_REJECTED = 606,
    SHUNT_CODE_OUT_OF_TTL = 607,
    SHUNT_CODE_ALIGNMENT = 609,
    SHUNT_CODE_TYPE_MISMATCH = 614,
    SHUNT_CODE_CATEGORY = 615,
    SHUNT_CODE_NO_SUCH_COLUMN = 616,
    SHUNT_CODE_SYNTAX = 700,
    SHUNT_CODE_SEMANTIC = 701,
    SHUNT_CODE_BAD_ZONE = 703,
    SHUNT_CODE_NO_LOGIN = 800,
    SHUNT_CODE_WRONG_PASSWORD = 801,
    SHUNT_CODE_NOT_LOGGED_IN = 802,
    SHUNT_CODE_NO_PERMISSION = 803,
    SHUNT_CODE_PIPE = 1107,
    SHUNT_CODE_NO_SUCH_PIPE = 1806
} shunt_code;

/* Fills err and yields `code`. */
#define shunt_refuse(err, code, ...) (shunt_error_set((err), SHUNT_ERR_INVALID, __VA_ARGS__), (code))

static inline SHUNT_MUST_CHECK shunt_code shunt_refuse_memory(shunt_error *err)
{
    shunt_error_set(err, SHUNT_ERR_NO_MEMORY, "out of memory");
    return SHUNT_CODE_INTERNAL;
}

#endif
