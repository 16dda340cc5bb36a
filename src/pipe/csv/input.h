/* A text file in whatever encoding it was saved, read as UTF-8 through a window of bounded size, any number of times.
 */
#ifndef SHUNT_PIPE_CSV_INPUT_H
#define SHUNT_PIPE_CSV_INPUT_H

#include <iconv.h>
#include <stdio.h>

#include "common/base/buf.h"
#include "common/base/error.h"

typedef struct shunt_csv_input {
    bool assumed; /* it is read as UTF-8 only because nothing says otherwise */
    uint64_t size, bytes_read;

    FILE *file;
    long start; /* past any byte-order mark */
    bool converts, ended;
    iconv_t converter;
    size_t unit_bytes;
    shunt_buf raw, text;
    size_t at; /* in `text`; the reader moves it */
} shunt_csv_input;

/* A byte-order mark overrides `encoding`. With neither it is UTF-8. A pipe is
 * first copied to a temporary file. Call shunt_csv_input_close() even if it fails. Errors do not name the path. */
SHUNT_MUST_CHECK shunt_status shunt_csv_input_open(shunt_csv_input *input, const char *path, const char *encoding,
                                                   shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_csv_input_rewind(shunt_csv_input *input, shunt_error *err);

/* Gives the text from `at` on: more than `wanted` bytes, or else all that is left. Bytes that the encoding does not
 * have come out as bytes that are not UTF-8. */
SHUNT_MUST_CHECK shunt_status shunt_csv_input_peek(shunt_csv_input *input, size_t wanted, shunt_str *text,
                                                   shunt_error *err);

/* About how many of the file's bytes lie before `at`. */
static inline uint64_t shunt_csv_input_done(const shunt_csv_input *input)
{
    return input->bytes_read - SHUNT_MIN(input->bytes_read, (input->text.len - input->at) * input->unit_bytes);
}

void shunt_csv_input_close(shunt_csv_input *input);

#endif
