/* Text files as people save them: UTF-8 with or without a byte-order mark, or UTF-16 as PowerShell writes it.
 *
 * UTF-16 without a mark is recognised by the NUL beside its first character, which must then be ASCII. Everything
 * else, gzip included, passes through unchanged. */
#ifndef SHUNT_COMMON_BASE_TEXT_H
#define SHUNT_COMMON_BASE_TEXT_H

#include "common/base/buf.h"
#include "common/base/error.h"

/* Like shunt_file_read(), but leaves UTF-8 without a mark. */
SHUNT_MUST_CHECK shunt_status shunt_text_read(const char *path, size_t max_bytes, shunt_buf *out, shunt_error *err);

/* Reads a file that holds one line, such as a password or a token, without its line ending. Errors never quote it. */
SHUNT_MUST_CHECK shunt_status shunt_secret_read(const char *path, shunt_buf *out, shunt_error *err);

typedef enum shunt_encoding {
    SHUNT_ENCODING_UNKNOWN,
    SHUNT_ENCODING_UTF8,
    SHUNT_ENCODING_UTF16LE,
    SHUNT_ENCODING_UTF16BE
} shunt_encoding;

/* Tells the encoding from the first bytes of a file, and removes a mark. */
shunt_encoding shunt_text_take_mark(shunt_buf *raw);

/* Moves the whole characters of `raw` to `out`, as UTF-8. Once the file has `ended`, half a character becomes U+FFFD.
 */
void shunt_text_decode(shunt_encoding encoding, shunt_buf *raw, bool ended, shunt_buf *out);

/* Reads a file or pipe line by line, in memory that follows its longest line. */
typedef struct shunt_lines {
    uint64_t number;     /* of the line last given, from 1 */
    uint64_t bytes_read; /* for progress */
    uint64_t size;       /* 0 for a pipe */

    const char *path;
    int fd;
    size_t max_line_bytes;
    shunt_encoding encoding;
    shunt_buf raw, text; /* read but not yet decoded; decoded */
    size_t at;           /* where the next line starts in `text` */
    bool ended;
} shunt_lines;

/* Borrows the path. Call shunt_lines_close() only after success. */
SHUNT_MUST_CHECK shunt_status shunt_lines_open(shunt_lines *lines, const char *path, size_t max_line_bytes,
                                               shunt_error *err);

/* The next line that is not blank, trimmed, and valid until the next call; absent at the end. Errors name the path. */
SHUNT_MUST_CHECK shunt_status shunt_lines_next(shunt_lines *lines, shunt_str *line, shunt_error *err);

void shunt_lines_close(shunt_lines *lines);

#endif
