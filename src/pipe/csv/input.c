#include "pipe/csv/input.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/base/text.h"

enum { STEP = 64 * 1024 };

/* Keeps the last `keep` bytes, and reads more after them. */
static shunt_status read_more(shunt_csv_input *input, size_t keep, shunt_error *err)
{
    shunt_buf *raw = &input->raw;
    if (keep > 0) {
        memmove(raw->data, raw->data + raw->len - keep, keep);
    }
    raw->len = keep;
    char *to = shunt_buf_reserve(raw, STEP);
    if (to == NULL) {
        return shunt_fail_memory(err);
    }
    size_t got = fread(to, 1, STEP, input->file);
    raw->len += got;
    input->bytes_read += got;
    input->ended = got < STEP;
    return ferror(input->file) ? shunt_fail_errno(err, "reading") : SHUNT_OK;
}

static shunt_status spool(shunt_csv_input *input, shunt_error *err)
{
    FILE *copy = tmpfile();
    if (copy == NULL) {
        return shunt_fail_errno(err, "making a temporary copy");
    }
    shunt_status status = SHUNT_OK;
    while (status == SHUNT_OK && !input->ended) {
        status = read_more(input, 0, err);
        if (status == SHUNT_OK &&
            (fwrite(input->raw.data, 1, input->raw.len, copy) < input->raw.len || fflush(copy) != 0)) {
            status = shunt_fail_errno(err, "making a temporary copy");
        }
    }
    fclose(input->file);
    input->file = copy;
    input->size = input->bytes_read;
    return status;
}

static shunt_status refuse_other_formats(shunt_str head, shunt_error *err)
{
    if (shunt_str_strip_prefix(&head, "PK\x03\x04") || shunt_str_strip_prefix(&head, "\xd0\xcf\x11\xe0")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "this is a workbook or a zip archive; save the sheet as CSV");
    }
    if (shunt_str_strip_prefix(&head, "\x1f\x8b")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "this is compressed with gzip; unpack it, or pipe it through zcat");
    }
    return SHUNT_OK;
}

static shunt_status choose_encoding(shunt_csv_input *input, const char *name, shunt_error *err)
{
    size_t before = input->raw.len;
    shunt_encoding marked = shunt_text_take_mark(&input->raw);
    input->start = (long)(before - input->raw.len);
    input->unit_bytes = marked == SHUNT_ENCODING_UTF8 ? 1 : 2;
    if (marked != SHUNT_ENCODING_UTF8) {
        name = marked == SHUNT_ENCODING_UTF16LE ? "UTF-16LE" : "UTF-16BE";
    } else if (input->start > 0) {
        name = NULL;
    }
    input->assumed = name == NULL && input->start == 0;
    if (name != NULL) {
        input->converter = iconv_open("UTF-8", name);
        input->converts = (intptr_t)input->converter != -1;
        if (!input->converts) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "this system has no encoding %s; `iconv -l` lists those it has",
                              name);
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_csv_input_open(shunt_csv_input *input, const char *path, const char *encoding, shunt_error *err)
{
    *input = (shunt_csv_input){.file = fopen(path, "rbe")};
    struct stat about;
    if (input->file == NULL || fstat(fileno(input->file), &about) != 0) {
        return shunt_fail_errno(err, "opening");
    }
    input->size = (uint64_t)about.st_size;
    if ((!S_ISREG(about.st_mode) && spool(input, err) != SHUNT_OK) || shunt_csv_input_rewind(input, err) != SHUNT_OK ||
        read_more(input, 0, err) != SHUNT_OK) {
        return SHUNT_ERR_IO;
    }
    if (refuse_other_formats(shunt_buf_str(&input->raw), err) != SHUNT_OK ||
        choose_encoding(input, encoding, err) != SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    return shunt_csv_input_rewind(input, err);
}

shunt_status shunt_csv_input_rewind(shunt_csv_input *input, shunt_error *err)
{
    input->raw.len = input->text.len = input->at = 0;
    input->bytes_read = (uint64_t)input->start;
    input->ended = false;
    if (input->converts) {
        iconv(input->converter, NULL, NULL, NULL, NULL);
    }
    return fseek(input->file, input->start, SEEK_SET) == 0 ? SHUNT_OK : shunt_fail_errno(err, "reading");
}

/* Moves the whole characters of `raw` to `text`. */
static void convert(shunt_csv_input *input)
{
    char *from = input->raw.data;
    size_t left = input->raw.len;
    while (left > 0 && shunt_buf_reserve(&input->text, STEP) != NULL) {
        char *to = input->text.data + input->text.len;
        size_t room = STEP;
        int cause = iconv(input->converter, &from, &left, &to, &room) == (size_t)-1 ? errno : 0;
        input->text.len += STEP - room;
        if (cause == EINVAL && !input->ended) {
            break;
        }
        if (cause != 0 && cause != E2BIG) {
            size_t bad = SHUNT_MIN(input->unit_bytes, left);
            shunt_buf_putc(&input->text, '\xff');
            from += bad;
            left -= bad;
        }
    }
    memmove(input->raw.data, from, left);
    input->raw.len = left;
}

shunt_status shunt_csv_input_peek(shunt_csv_input *input, size_t wanted, shunt_str *text, shunt_error *err)
{
    shunt_buf *window = &input->text;
    if (window->len - input->at <= wanted && input->at > wanted) {
        window->len -= input->at;
        memmove(window->data, window->data + input->at, window->len);
        input->at = 0;
    }
    while (window->len - input->at <= wanted && !input->ended && !window->failed) {
        shunt_status status = read_more(input, input->converts ? input->raw.len : 0, err);
        if (status != SHUNT_OK) {
            return status;
        }
        if (input->converts) {
            convert(input);
        } else {
            shunt_buf_append(window, input->raw.data, input->raw.len);
        }
    }
    *text = (shunt_str){shunt_buf_str(window).ptr + input->at, window->len - input->at};
    return window->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

void shunt_csv_input_close(shunt_csv_input *input)
{
    if (input->file != NULL) {
        fclose(input->file);
    }
    if (input->converts) {
        iconv_close(input->converter);
    }
    shunt_buf_fini(&input->raw);
    shunt_buf_fini(&input->text);
}
