#include "pipe/wire/refusal.h"

#include "common/base/scan.h"
#include "pipe/model/path.h"

/* Moves past the first place where the words stand. *before is what it passed over. */
static bool skip_past(shunt_str *text, const char *words, shunt_str *before)
{
    const char *found = text->len > 0 ? memmem(text->ptr, text->len, words, strlen(words)) : NULL;
    if (found != NULL) {
        *before = (shunt_str){text->ptr, (size_t)(found - text->ptr)};
        shunt_scan_skip(text, before->len + strlen(words));
    }
    return found != NULL;
}

static shunt_judgement judge_code(int code)
{
    enum {
        VIEW = 560,
        PATH_AMONG_MEASUREMENTS = 516,
        DATABASE_CONFLICT = 529,
        READ_ONLY = 600,
        NOT_READY = 602,
        QUOTA = 1302
    };
    switch (code) {
    case SHUNT_CODE_OK:
        return SHUNT_ACCEPTED;
    case READ_ONLY:
    case NOT_READY:
    case SHUNT_CODE_WRITE_REJECTED:
        return SHUNT_PASSING;
    case SHUNT_CODE_BAD_PARAMETER:
    case SHUNT_CODE_OUT_OF_TTL:
    case SHUNT_CODE_ALIGNMENT:
    case SHUNT_CODE_TYPE_MISMATCH:
    case SHUNT_CODE_NO_SUCH_TABLE:
    case SHUNT_CODE_CATEGORY:
    case SHUNT_CODE_NO_SUCH_COLUMN:
    case SHUNT_CODE_SYNTAX:
    case SHUNT_CODE_SEMANTIC:
    case PATH_AMONG_MEASUREMENTS:
    case DATABASE_CONFLICT:
    case VIEW:
    case QUOTA:
        return SHUNT_FINAL;
    default:
        return code >= SHUNT_CODE_DATABASE_EXISTS && code <= SHUNT_CODE_ILLEGAL_PATH ? SHUNT_FINAL : SHUNT_DOUBTFUL;
    }
}

shunt_judgement shunt_judge(const shunt_reply_status *status)
{
    shunt_judgement judgement = judge_code(status->code);
    if (judgement == SHUNT_ACCEPTED || status->retry) {
        return SHUNT_MIN(judgement, SHUNT_PASSING);
    }
    /* A type conflict quotes the value, which is the user's text and may look like anything. */
    shunt_str rest = status->message, before;
    if (skip_past(&rest, "is not consistent", &before)) {
        rest = before;
    }
    for (int inner; skip_past(&rest, "TSStatus(code:", &before) && shunt_scan_digits(&rest, 3, 4, &inner);) {
        judgement =
            inner == SHUNT_CODE_OK || inner == SHUNT_CODE_SEVERAL ? judgement : SHUNT_MIN(judgement, judge_code(inner));
    }
    return judgement;
}

bool shunt_mismatch_next(shunt_str *message, shunt_mismatch *out)
{
    static const char opening[] = "data type of ";
    shunt_str skipped, registered, sent;
    while (skip_past(message, opening, &skipped) &&
           skip_past(message, " is not consistent, registered type ", &out->series) &&
           skip_past(message, ", inserting type ", &registered) && skip_past(message, ",", &sent)) {
        const char *start = out->series.ptr - strlen(opening);
        out->sentence = (shunt_str){start, (size_t)(sent.ptr + sent.len - start)};
        for (shunt_str rest = out->series, node; shunt_path_split(&rest, '.', &node);) {
            out->name = node;
        }
        if (shunt_type_parse(registered, &out->registered) && shunt_type_parse(sent, &out->sent)) {
            return true;
        }
    }
    return false;
}

void shunt_mismatch_write(shunt_buf *out, shunt_str series, shunt_type registered, shunt_type sent)
{
    shunt_buf_printf(out, "data type of %.*s is not consistent, registered type %s, inserting type %s, ",
                     (int)series.len, series.ptr, shunt_type_name(registered), shunt_type_name(sent));
}
