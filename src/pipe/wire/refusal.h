/* What IoTDB's answers mean to someone who forwards. Threads: any. */
#ifndef SHUNT_PIPE_WIRE_REFUSAL_H
#define SHUNT_PIPE_WIRE_REFUSAL_H

#include "pipe/model/code.h"
#include "pipe/model/value.h"

typedef struct shunt_reply_status {
    int code; /* a shunt_code, or one of the many others that IoTDB has */
    shunt_str message;
    bool retry;
} shunt_reply_status;

/* From the most hopeful to the least. */
typedef enum shunt_judgement {
    SHUNT_ACCEPTED,
    SHUNT_PASSING,  /* the target cannot take writes just now */
    SHUNT_DOUBTFUL, /* the code is given both for a bad row and for a sick target */
    SHUNT_FINAL     /* it blames the data, so the same again cannot help */
} shunt_judgement;

/* A status that wraps another in its text is judged by the inner one. */
shunt_judgement shunt_judge(const shunt_reply_status *status);

/* A series that has another type than the value that was sent. */
typedef struct shunt_mismatch {
    shunt_str series, name, sentence; /* the name is the series' last node */
    shunt_type registered, sent;
} shunt_mismatch;

/* Appends a sentence that the next function reads. */
void shunt_mismatch_write(shunt_buf *out, shunt_str series, shunt_type registered, shunt_type sent);

/* Takes the next one that a message names off its front. */
bool shunt_mismatch_next(shunt_str *message, shunt_mismatch *out);

#endif
