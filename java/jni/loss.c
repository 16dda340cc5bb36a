/* Native.findLoss() */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "glue.h"
#include "shunt/advice.h"

static jbyteArray describe(JNIEnv *env, const shunt_query_explanation *part)
{
    while (part != NULL && part->loss == NULL) {
        part = part->next;
    }
    if (part == NULL) {
        return NULL;
    }
    const char *instead = part->loss->instead;
    char *text;
    if (asprintf(&text, "%s: %s%s%s%s", shunt_table_name(part->table), part->loss->text,
                 instead != NULL ? " Write instead: WHERE " : "", instead != NULL ? instead : "",
                 instead != NULL ? "." : "") < 0) {
        glue_throw_no_memory(env);
        return NULL;
    }
    jbyteArray bytes = glue_text(env, text);
    free(text);
    return bytes;
}

static jbyteArray find_loss(JNIEnv *env, jclass class, jlong snapshot, jbyteArray sql_bytes, jbyteArray database_bytes,
                            jlong now_ms)
{
    (void)class;
    const char *sql = glue_borrow(env, sql_bytes), *database = glue_borrow(env, database_bytes);
    shunt_route_options options = {.size = sizeof options, .now_ms = now_ms, .database = database};
    shunt_error err;
    shunt_advice *advice = NULL;
    const shunt_query_explanation *parts;
    bool explained =
        sql != NULL && database != NULL && glue_check(env, shunt_advice_new(&advice, &err), &err) &&
        glue_check(env,
                   shunt_explain_query(advice, glue_pointer(snapshot), sql, strlen(sql), &options, NULL, &parts, &err),
                   &err);
    jbyteArray text = explained ? describe(env, parts) : NULL;
    shunt_advice_free(advice);
    glue_give_back(env, database_bytes, database);
    glue_give_back(env, sql_bytes, sql);
    return text;
}

bool glue_register_loss(JNIEnv *env, jclass native)
{
    static const JNINativeMethod methods[] = {GLUE_METHOD("findLoss", "(J[B[BJ)[B", find_loss)};
    return (*env)->RegisterNatives(env, native, methods, GLUE_COUNT(methods)) == JNI_OK;
}
