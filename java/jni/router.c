/* The writer's calls. */
#include <string.h>

#include "glue.h"

typedef struct java_reader {
    JNIEnv *env;
    jobject reader;
} java_reader;

static jmethodID read_method; /* set while the library loads */

/* The names in one array, each with its NUL. */
static jbyteArray join(JNIEnv *env, const char *const *names, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += strlen(names[i]) + 1;
    }
    if (size > INT32_MAX) {
        glue_check(env, SHUNT_ERR_TOO_BIG, &(shunt_error){.message = "the segments' names exceed 2 GiB"});
        return NULL;
    }
    jbyteArray joined = (*env)->NewByteArray(env, (jsize)size);
    for (size_t i = 0, at = 0; joined != NULL && i < count; i++) {
        size_t len = strlen(names[i]) + 1;
        (*env)->SetByteArrayRegion(env, joined, (jsize)at, (jsize)len, (const jbyte *)names[i]);
        at += len;
    }
    return joined;
}

/* An exception stays pending through the rest of the commit, which makes no call into Java. */
static shunt_status read_metadata(void *context, shunt_router *router, const char *table, const char *const *segments,
                                  size_t count, shunt_error *err)
{
    (void)router, (void)err;
    const java_reader *java = context;
    JNIEnv *env = java->env;
    jbyteArray name = glue_text(env, table);
    jbyteArray names = name != NULL ? join(env, segments, count) : NULL;
    if (names != NULL) {
        (*env)->CallVoidMethod(env, java->reader, read_method, name, names);
    }
    bool failed = (*env)->ExceptionCheck(env);
    (*env)->DeleteLocalRef(env, names);
    (*env)->DeleteLocalRef(env, name);
    return failed ? SHUNT_ERR_IO : SHUNT_OK;
}

static jlong new_router(JNIEnv *env, jclass class)
{
    (void)class;
    shunt_error err;
    shunt_router *router;
    if (!glue_check(env, shunt_router_new(&router, &err), &err)) {
        return 0;
    }
    shunt_router_set_metadata_reader(router, read_metadata, NULL); /* each commit brings its own context */
    return glue_handle(router);
}

static void free_router(JNIEnv *env, jclass class, jlong router)
{
    (void)env, (void)class;
    shunt_router_free(glue_pointer(router));
}

static void set(JNIEnv *env, jclass class, jlong router, jbyteArray key_array, jbyteArray value_array)
{
    (void)class;
    shunt_error err;
    const char *key = glue_borrow(env, key_array);
    const char *value = glue_borrow(env, value_array);
    if (key != NULL && value != NULL) {
        glue_check(env, shunt_router_set(glue_pointer(router), key, value, &err), &err);
    }
    glue_give_back(env, value_array, value);
    glue_give_back(env, key_array, key);
}

static void put(JNIEnv *env, jclass class, jlong router, jbyteArray path_array, jbyteArray bytes_array)
{
    (void)class;
    shunt_error err;
    const char *path = glue_borrow(env, path_array);
    const char *bytes = glue_borrow(env, bytes_array);
    if (path != NULL && bytes != NULL) {
        size_t len = (size_t)(*env)->GetArrayLength(env, bytes_array);
        glue_check(env, shunt_router_put(glue_pointer(router), path, bytes, len, &err), &err);
    } else if (path != NULL && bytes_array == NULL) {
        glue_check(env, shunt_router_delete(glue_pointer(router), path, &err), &err);
    }
    glue_give_back(env, bytes_array, bytes);
    glue_give_back(env, path_array, path);
}

static void exclude(JNIEnv *env, jclass class, jlong router, jbyteArray server_array, jboolean excluded)
{
    (void)class;
    shunt_error err;
    const char *server = glue_borrow(env, server_array);
    if (server != NULL) {
        glue_check(env, shunt_router_exclude(glue_pointer(router), server, excluded, &err), &err);
    }
    glue_give_back(env, server_array, server);
}

static void commit(JNIEnv *env, jclass class, jlong handle, jlong now_ms, jobject reader)
{
    (void)class;
    shunt_error err;
    shunt_router *router = glue_pointer(handle);
    java_reader context = {env, reader};
    shunt_router_set_metadata_reader(router, read_metadata, &context);
    glue_check(env, shunt_router_commit(router, now_ms, &err), &err);
    shunt_router_set_metadata_reader(router, read_metadata, NULL);
}

static void forget_time(JNIEnv *env, jclass class, jlong router)
{
    (void)env, (void)class;
    shunt_router_forget_time(glue_pointer(router));
}

bool glue_register_router(JNIEnv *env, jclass native)
{
    static const JNINativeMethod methods[] = {
        GLUE_METHOD("newRouter", "()J", new_router),
        GLUE_METHOD("freeRouter", "(J)V", free_router),
        GLUE_METHOD("set", "(J[B[B)V", set),
        GLUE_METHOD("put", "(J[B[B)V", put),
        GLUE_METHOD("exclude", "(J[BZ)V", exclude),
        GLUE_METHOD("commit", "(JJLio/shunt/pinot/Native$MetadataReader;)V", commit),
        GLUE_METHOD("forgetTime", "(J)V", forget_time),
    };
    jclass reader = (*env)->FindClass(env, "io/shunt/pinot/Native$MetadataReader");
    read_method = reader != NULL ? (*env)->GetMethodID(env, reader, "read", "([B[B)V") : NULL;
    return read_method != NULL && (*env)->RegisterNatives(env, native, methods, GLUE_COUNT(methods)) == JNI_OK;
}
