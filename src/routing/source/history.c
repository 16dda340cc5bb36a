#include "routing/source/history.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "common/base/arena.h"
#include "common/base/text.h"
#include "common/json/scanner.h"
#include "routing/limits.h"
#include "routing/source/cluster.h"

/* The first three are in the order of shunt_question_kind. */
typedef enum member {
    ROUTE,
    STATUS,
    PARTITIONS,
    PUT,
    DELETE,
    FILE_NAME,
    DATABASE,
    AT,
    REQUEST_ID,
    VERSION,
    RECORD
} member;

static const char *const member_names[] = {"route", "status",   "partitions", "put",       "delete",
                                           "file",  "database", "at",         "requestId", SHUNT_HISTORY_VERSION_KEY,
                                           "record"};

typedef struct step {
    shunt_str text[SHUNT_COUNT(member_names)]; /* absent where the line has none; NUL-terminated but for the record */
    int64_t number[SHUNT_COUNT(member_names)];
} step;

typedef struct player {
    const shunt_replay *replay;
    shunt_cluster *cluster;
    shunt_arena arena; /* for one line */
    shunt_buf blob;
    int64_t clock_ms;
    bool written, pending; /* ever; since the last commit */
    bool past_the_end;     /* a line lies after --at */
    shunt_error *err;
} player;

static bool read_member(player *p, shunt_scanner *scanner, member which, step *out)
{
    int first = shunt_scanner_peek(scanner);
    const char *start = scanner->at;
    if (which == RECORD) {
        bool read = shunt_scanner_skip(scanner);
        out->text[RECORD] = (shunt_str){start, read ? (size_t)(scanner->at - start) : 0};
        return read;
    }
    bool is_number = which >= AT;
    shunt_str text = {0};
    if (first != '{' && first != '[' && !shunt_scanner_text(scanner, &text)) {
        return false;
    }
    if (first == 'n') {
        return true;
    }
    if (is_number && (text.ptr == NULL || !shunt_str_to_i64(text, &out->number[which]) || out->number[which] < 0)) {
        return shunt_scanner_fail(scanner, SHUNT_ERR_INVALID, "\"%s\" must be a whole number, 0 or more",
                                  member_names[which]);
    }
    if (!is_number && (first != '"' || (which != ROUTE && memchr(text.ptr, '\0', text.len) != NULL))) {
        return shunt_scanner_fail(scanner, SHUNT_ERR_INVALID, "\"%s\" must be a string", member_names[which]);
    }
    out->text[which] = shunt_arena_copy(&p->arena, text);
    return out->text[which].ptr != NULL || shunt_scanner_fail(scanner, SHUNT_ERR_NO_MEMORY, "out of memory");
}

static shunt_status read_step(player *p, shunt_str line, step *out)
{
    *out = (step){0};
    shunt_arena_reset(&p->arena);
    if (line.ptr[0] == '[' || shunt_str_is(line, "{")) {
        return shunt_fail(p->err, SHUNT_ERR_INVALID, "expected one JSON object on each line; %s makes that of %s",
                          line.ptr[0] == '[' ? "jq -c '.[]'" : "jq -c .",
                          line.ptr[0] == '[' ? "an array" : "indented JSON");
    }
    if (line.ptr[0] != '{') { /* which also keeps the scanner from taking the line for gzip */
        return shunt_fail(p->err, SHUNT_ERR_INVALID, "expected one JSON object on each line");
    }
    shunt_scanner scanner;
    shunt_scanner_init(&scanner, line.ptr, line.len, line.len, p->err);
    shunt_str key;
    for (bool more = shunt_scanner_document(&scanner); more && shunt_scanner_key(&scanner, &key);
         more = shunt_scanner_next(&scanner, '{')) {
        size_t which = 0;
        while (which < SHUNT_COUNT(member_names) && !shunt_str_is(key, member_names[which])) {
            which++;
        }
        if (which < SHUNT_COUNT(member_names)) {
            read_member(p, &scanner, (member)which, out);
        } else {
            shunt_scanner_skip(&scanner);
        }
    }
    return shunt_scanner_finish(&scanner);
}

static shunt_status check_step(const step *s, shunt_error *err)
{
    const char *action = NULL;
    for (member which = ROUTE; which <= DELETE; which++) {
        if (s->text[which].ptr != NULL && action != NULL) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "\"%s\" and \"%s\" need a line each", action,
                              member_names[which]);
        }
        action = s->text[which].ptr != NULL ? member_names[which] : action;
    }
    if (s->text[PUT].ptr != NULL && (s->text[RECORD].ptr == NULL) == (s->text[FILE_NAME].ptr == NULL)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "\"put\" needs either \"record\" or \"file\"");
    }
    const char *path = s->text[PUT].ptr != NULL ? s->text[PUT].ptr : s->text[DELETE].ptr;
    if (path != NULL && path[0] == '/') {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "%.200s: expected a path below the cluster, such as IDEALSTATES/t_OFFLINE", path);
    }
    if (s->number[VERSION] > 1) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "a history of version %" PRId64 " needs a newer shunt",
                          s->number[VERSION]);
    }
    return SHUNT_OK;
}

/* Publishes the writes so far, and fires the timers that are due. Before any write, that would spoil the cold start. */
static shunt_status publish(player *p)
{
    int64_t due = shunt_router_next_timer(shunt_cluster_router(p->cluster));
    if (!p->pending && (!p->written || due > shunt_cluster_now_ms(p->cluster))) {
        return SHUNT_OK;
    }
    p->pending = false;
    return shunt_cluster_commit(p->cluster, p->err);
}

static shunt_status move_clock(player *p, int64_t to_ms)
{
    if (to_ms < p->clock_ms) {
        return shunt_fail(p->err, SHUNT_ERR_INVALID, "\"at\" goes back, from %" PRId64 " to %" PRId64, p->clock_ms,
                          to_ms);
    }
    shunt_status status = to_ms > p->clock_ms && p->pending ? publish(p) : SHUNT_OK;
    p->clock_ms = to_ms;
    shunt_cluster_set_clock(p->cluster, to_ms);
    return status;
}

static shunt_status put_file(player *p, const char *znode, const char *name)
{
    if (!shunt_cluster_wants(p->cluster, znode)) {
        return SHUNT_OK;
    }
    const char *history = p->replay->path;
    const char *slash = name[0] != '/' ? strrchr(history, '/') : NULL;
    char file[PATH_MAX];
    if (snprintf(file, sizeof file, "%.*s%s", slash != NULL ? (int)(slash + 1 - history) : 0, history, name) >=
        PATH_MAX) {
        return shunt_fail(p->err, SHUNT_ERR_INVALID, "the file's name is too long");
    }
    shunt_error fault;
    shunt_status status = shunt_text_read(file, SHUNT_MAX_HISTORY_LINE_BYTES, &p->blob, &fault);
    if (status == SHUNT_ERR_TOO_BIG) {
        return shunt_cluster_put_unreadable(p->cluster, znode, fault.message, p->err);
    }
    if (status != SHUNT_OK) {
        return shunt_fail(p->err, status == SHUNT_ERR_IO ? SHUNT_ERR_INVALID : status, "%s", fault.message);
    }
    return shunt_cluster_put(p->cluster, znode, shunt_buf_str(&p->blob), p->err);
}

static shunt_status write_znode(player *p, const step *s)
{
    p->written = p->pending = true;
    if (s->text[DELETE].ptr != NULL) {
        return shunt_cluster_delete(p->cluster, s->text[DELETE].ptr, p->err);
    }
    if (s->text[RECORD].ptr != NULL) {
        return shunt_cluster_put(p->cluster, s->text[PUT].ptr, s->text[RECORD], p->err);
    }
    return put_file(p, s->text[PUT].ptr, s->text[FILE_NAME].ptr);
}

/* A question ends an update even if nobody listens, so that a history leads to one state however it is read. */
static shunt_status ask(player *p, const step *s, member which)
{
    shunt_status status = publish(p);
    if (status != SHUNT_OK || p->replay->ask == NULL) {
        return status;
    }
    shunt_question question = {(shunt_question_kind)which, s->text[which], s->text[REQUEST_ID].ptr != NULL,
                               (uint64_t)s->number[REQUEST_ID], s->text[DATABASE].ptr};
    return p->replay->ask(p->replay->context, p->cluster, &question, p->err);
}

static shunt_status play_line(player *p, shunt_str line)
{
    const shunt_cluster_options *options = shunt_cluster_get_options(p->cluster);
    step s;
    shunt_status status = read_step(p, line, &s);
    if (status == SHUNT_OK) {
        status = check_step(&s, p->err);
    }
    if (status == SHUNT_OK && s.text[AT].ptr != NULL) {
        p->past_the_end = options->has_at && s.number[AT] > options->at_ms;
        status = p->past_the_end ? SHUNT_OK : move_clock(p, s.number[AT]);
    }
    if (status != SHUNT_OK || p->past_the_end) {
        return status;
    }
    for (member which = ROUTE; which <= DELETE; which++) {
        if (s.text[which].ptr != NULL) {
            return which >= PUT ? write_znode(p, &s) : ask(p, &s, which);
        }
    }
    return SHUNT_OK;
}

static shunt_status play_lines(player *p, shunt_lines *lines)
{
    shunt_status status = SHUNT_OK;
    bool is_empty = true;
    shunt_str line;
    while (!p->past_the_end && (status = shunt_lines_next(lines, &line, p->err)) == SHUNT_OK && line.ptr != NULL) {
        shunt_cluster_progress(p->cluster, "reading the history", lines->bytes_read, lines->size);
        is_empty = false;
        status = play_line(p, line);
        if (status != SHUNT_OK) {
            shunt_error_wrap(p->err, "%s:%" PRIu64, lines->path, lines->number);
            break;
        }
    }
    return status == SHUNT_OK && is_empty
               ? shunt_fail(p->err, SHUNT_ERR_INVALID, "%s: the history is empty", lines->path)
               : status;
}

static shunt_status finish(player *p)
{
    const shunt_cluster_options *options = shunt_cluster_get_options(p->cluster);
    if (!p->written && p->replay->ask == NULL) {
        return shunt_fail(p->err, SHUNT_ERR_INVALID, "%s: %s", p->replay->path,
                          p->past_the_end ? "the history starts after --at" : "the history puts no znode");
    }
    if (options->has_at && p->clock_ms == 0) { /* a history without times is all of that moment */
        p->clock_ms = options->at_ms;
    }
    if (options->has_at && move_clock(p, options->at_ms) != SHUNT_OK) {
        return p->err->status;
    }
    return publish(p);
}

static shunt_status play(void *state, shunt_cluster *cluster, shunt_error *err)
{
    player p = {.replay = state, .cluster = cluster, .err = err};
    shunt_lines lines;
    shunt_status status = shunt_lines_open(&lines, p.replay->path, SHUNT_MAX_HISTORY_LINE_BYTES, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_cluster_set_clock(cluster, 0);
    bool played = play_lines(&p, &lines) == SHUNT_OK && finish(&p) == SHUNT_OK;
    shunt_lines_close(&lines);
    shunt_arena_fini(&p.arena);
    shunt_buf_fini(&p.blob);
    return played ? SHUNT_OK : err->status;
}

static shunt_status play_silently(void *state, shunt_cluster *cluster, shunt_error *err)
{
    return play(&(shunt_replay){.path = state}, cluster, err);
}

shunt_source shunt_history_source(const char *path)
{
    return (shunt_source){.load = play_silently, .state = (void *)path};
}

shunt_source shunt_replay_source(shunt_replay *replay)
{
    return (shunt_source){.load = play, .state = replay};
}
