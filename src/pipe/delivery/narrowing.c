#include "pipe/delivery/narrowing.h"

enum { LARGE_ROW_BYTES = 16 << 10 };

bool shunt_set_aside(shunt_batch *batch, shunt_piece *piece, const shunt_reply_status *refusal,
                     shunt_judgement judgement)
{
    piece->state = SHUNT_PIECE_REFUSED;
    piece->reason = shunt_batch_keep_reason(
        batch,
        (shunt_reason){.code = refusal->code, .message = refusal->message, .may_pass = judgement == SHUNT_DOUBTFUL});
    return piece->reason != NULL;
}

static shunt_narrowed narrow_piece(shunt_lessons *lessons, shunt_batch *batch, shunt_piece *piece,
                                   const shunt_reply_status *refusal, shunt_judgement judgement)
{
    const shunt_entry *entry = &piece->entry;
    if (refusal->code == SHUNT_CODE_ALIGNMENT && !piece->was_realigned) {
        piece->was_realigned = true;
        piece->entry.aligned = !entry->aligned;
        shunt_lessons_learn_alignment(lessons, entry->device, entry->aligned);
        return SHUNT_NARROWED_TAUGHT;
    }
    bool blames_time = refusal->code == SHUNT_CODE_OUT_OF_TTL || refusal->code == SHUNT_CODE_SEMANTIC;
    bool has_columns = refusal->code != SHUNT_CODE_OUT_OF_TTL && entry->names.count > 1;
    if (entry->rows > 1 && (blames_time || (judgement == SHUNT_DOUBTFUL && !has_columns))) {
        return shunt_batch_split_rows(batch, piece) ? SHUNT_NARROWED_HALVED : SHUNT_NARROWED_NO_MEMORY;
    }
    if (has_columns) {
        return shunt_batch_split_columns(batch, piece, entry->names.count / 2, entry->names.count)
                   ? SHUNT_NARROWED_HALVED
                   : SHUNT_NARROWED_NO_MEMORY;
    }
    if (!shunt_set_aside(batch, piece, refusal, judgement)) {
        return SHUNT_NARROWED_NO_MEMORY;
    }
    /* Untyped text, and a large value, are refused for what they are, which says nothing about the next. */
    bool is_about_value = judgement == SHUNT_DOUBTFUL ? entry->values.len > LARGE_ROW_BYTES
                                                      : blames_time || entry->form == SHUNT_FORM_LOOSE_ROW;
    return !is_about_value && shunt_lessons_learn(lessons, entry, piece->reason) ? SHUNT_NARROWED_SUSPECT
                                                                                 : SHUNT_NARROWED_SET_ASIDE;
}

shunt_narrowed shunt_narrow(shunt_lessons *lessons, shunt_batch *batch, shunt_piece *first, size_t count,
                            const shunt_reply_status *refusal, shunt_judgement judgement)
{
    if (judgement == SHUNT_FINAL) {
        shunt_lessons_learn_message(lessons, refusal);
    }
    bool changed = false;
    const shunt_piece *second = first->next;
    size_t left = count;
    for (shunt_piece *piece = first, *next; left > 0 && piece != NULL; piece = next) {
        next = piece->next;
        if (piece->state == SHUNT_PIECE_PENDING) {
            left--;
            if (!shunt_lessons_apply(lessons, batch, piece, &changed)) {
                return SHUNT_NARROWED_NO_MEMORY;
            }
        }
    }
    if (changed) {
        bool is_settled = count == 1 && first->state == SHUNT_PIECE_REFUSED && first->next == second;
        return is_settled ? SHUNT_NARROWED_SET_ASIDE : SHUNT_NARROWED_TAUGHT;
    }
    return count > 1 ? SHUNT_NARROWED_NOTHING : narrow_piece(lessons, batch, first, refusal, judgement);
}
