#include "routing/source/redact_assignment.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#include "common/json/writer.h"
#include "routing/helix/assignment.h"

enum { PIECE_BYTES = 256 << 10, TEXT_BYTES_PER_SEGMENT = 64 << 10 };

typedef struct compressor {
    struct isal_zstream stream;
    uint8_t memory[ISAL_DEF_LVL1_DEFAULT];
} compressor;

typedef struct copy {
    shunt_scanner scanner;
    shunt_buf text; /* not yet compressed */
    compressor *gzip;
    shunt_buf *out;
} copy;

/* Moves the text to the output, but for its last byte until the end: that tells the JSON writer about the next comma.
 */
static void compress_text(copy *c, bool is_end)
{
    if (c->gzip == NULL && (c->gzip = malloc(sizeof *c->gzip)) != NULL) {
        isal_deflate_init(&c->gzip->stream);
        c->gzip->stream.gzip_flag = IGZIP_GZIP;
        c->gzip->stream.level = 1;
        c->gzip->stream.level_buf = c->gzip->memory;
        c->gzip->stream.level_buf_size = sizeof c->gzip->memory;
    }
    c->out->failed |= c->gzip == NULL || c->text.failed;
    if (c->out->failed) {
        return;
    }
    struct isal_zstream *stream = &c->gzip->stream;
    stream->next_in = (uint8_t *)c->text.data;
    stream->avail_in = (uint32_t)c->text.len - !is_end;
    stream->end_of_stream = is_end;
    while (is_end ? stream->internal_state.state != ZSTATE_END : stream->avail_in > 0) {
        stream->next_out = (uint8_t *)shunt_buf_reserve(c->out, PIECE_BYTES);
        stream->avail_out = PIECE_BYTES;
        if (stream->next_out == NULL || isal_deflate(stream) != COMP_OK) {
            c->out->failed = true;
            return;
        }
        c->out->len += PIECE_BYTES - stream->avail_out;
    }
    c->text.data[0] = c->text.data[c->text.len - 1];
    c->text.len = 1;
}

static void copy_simple_fields(copy *c)
{
    static const char *const kept[] = {"HELIX_ENABLED", "HYBRID_TABLE_TIME_BOUNDARY", "isTablePaused", "pauseState"};
    shunt_scanner *scanner = &c->scanner;
    shunt_str text;
    shunt_json_raw(&c->text, "simpleFields", "{");
    for (bool more = shunt_scanner_first(scanner, '{'); more && shunt_scanner_key(scanner, &text);
         more = shunt_scanner_next(scanner, '{')) {
        size_t i = 0;
        while (i < SHUNT_COUNT(kept) && !shunt_str_is(text, kept[i])) {
            i++;
        }
        if (!shunt_scanner_text(scanner, &text) || i == SHUNT_COUNT(kept)) {
            continue;
        }
        if (strcmp(kept[i], "pauseState") == 0 && text.ptr != NULL) {
            text = shunt_str_of(shunt_pause_state_is_paused(text) ? "{\"paused\":true}" : "{\"paused\":false}");
        }
        shunt_json_key(&c->text, kept[i]);
        shunt_json_value(&c->text, text);
    }
    shunt_buf_putc(&c->text, '}');
}

static void copy_replicas(copy *c)
{
    shunt_scanner *scanner = &c->scanner;
    bool is_null = shunt_scanner_peek(scanner) == 'n';
    shunt_str text;
    shunt_buf_puts(&c->text, is_null ? "null" : "{");
    for (bool more = shunt_scanner_first(scanner, '{'); more && shunt_scanner_key(scanner, &text);
         more = shunt_scanner_next(scanner, '{')) {
        shunt_json_member(&c->text, text);
        if (shunt_scanner_text(scanner, &text)) {
            shunt_json_value(&c->text, text);
        }
        if (c->text.len >= PIECE_BYTES) {
            compress_text(c, false);
        }
    }
    shunt_buf_puts(&c->text, is_null ? "" : "}");
}

static void allow_for_segment(shunt_scanner *scanner)
{
    scanner->max_bytes = SHUNT_MIN(scanner->max_bytes + TEXT_BYTES_PER_SEGMENT, (uint64_t)SHUNT_MAX_TEXT_GIB << 30);
}

static void copy_map_fields(copy *c)
{
    shunt_scanner *scanner = &c->scanner;
    shunt_str name;
    shunt_json_raw(&c->text, "mapFields", "{");
    for (bool more = shunt_scanner_first(scanner, '{'); more && !c->out->failed && shunt_scanner_key(scanner, &name);
         more = shunt_scanner_next(scanner, '{')) {
        allow_for_segment(scanner);
        shunt_json_member(&c->text, name);
        copy_replicas(c);
        if (c->text.len >= PIECE_BYTES) {
            compress_text(c, false);
        }
    }
    shunt_buf_putc(&c->text, '}');
}

/* Helix writes a list, mostly empty, for each segment of some ideal states. */
static void skip_list_fields(shunt_scanner *scanner)
{
    shunt_str name;
    for (bool more = shunt_scanner_first(scanner, '{'); more && shunt_scanner_key(scanner, &name);
         more = shunt_scanner_next(scanner, '{')) {
        allow_for_segment(scanner);
        shunt_scanner_skip(scanner);
    }
}

shunt_status shunt_redact_assignment(shunt_str name, shunt_str bytes, shunt_buf *out)
{
    copy c = {.out = out};
    shunt_scanner *scanner = &c.scanner;
    shunt_scanner_init(scanner, bytes.ptr, bytes.len, SHUNT_BASE_TEXT_BYTES, NULL);
    shunt_buf_putc(&c.text, '{');
    shunt_json_str(&c.text, "id", name);
    shunt_str key;
    for (bool more = shunt_scanner_document(scanner); more && shunt_scanner_key(scanner, &key);
         more = shunt_scanner_next(scanner, '{')) {
        if (shunt_str_is(key, "mapFields")) {
            copy_map_fields(&c);
        } else if (shunt_str_is(key, "simpleFields")) {
            copy_simple_fields(&c);
        } else if (shunt_str_is(key, "listFields")) {
            skip_list_fields(scanner);
        } else {
            shunt_scanner_skip(scanner);
        }
    }
    shunt_status status = shunt_scanner_finish(scanner);
    shunt_buf_putc(&c.text, '}');
    if (c.gzip != NULL) {
        compress_text(&c, true);
    } else {
        shunt_buf_append(out, c.text.data, c.text.len);
    }
    bool failed = out->failed || c.text.failed;
    free(c.gzip);
    shunt_buf_fini(&c.text);
    return failed ? SHUNT_ERR_NO_MEMORY : status;
}
