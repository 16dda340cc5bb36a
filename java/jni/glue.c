#include "glue.h"

#include <string.h>

/* Set once, while the library loads. */
static jclass exception_class, int_array_class;
static jmethodID exception_constructor;

static jclass keep_class(JNIEnv *env, const char *name)
{
    jclass found = (*env)->FindClass(env, name);
    return found != NULL ? (*env)->NewGlobalRef(env, found) : NULL;
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved)
{
    (void)reserved;
    JNIEnv *env;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8) != JNI_OK) {
        return JNI_ERR;
    }
    exception_class = keep_class(env, "io/shunt/pinot/ShuntException");
    exception_constructor =
        exception_class != NULL ? (*env)->GetMethodID(env, exception_class, "<init>", "(I[B)V") : NULL;
    int_array_class = exception_constructor != NULL ? keep_class(env, "[I") : NULL;
    jclass native = int_array_class != NULL ? (*env)->FindClass(env, "io/shunt/pinot/Native") : NULL;
    bool ready = native != NULL && glue_register_router(env, native) && glue_register_snapshot(env, native) &&
                 glue_register_route(env, native) && glue_register_loss(env, native);
    return ready ? JNI_VERSION_1_8 : JNI_ERR;
}

bool glue_check(JNIEnv *env, shunt_status status, const shunt_error *err)
{
    if (status == SHUNT_OK) {
        return true;
    }
    jbyteArray message = (*env)->ExceptionCheck(env) ? NULL : glue_text(env, err->message);
    jthrowable exception =
        message != NULL ? (*env)->NewObject(env, exception_class, exception_constructor, (jint)status, message) : NULL;
    if (exception != NULL) {
        (*env)->Throw(env, exception);
    }
    return false;
}

void glue_throw_no_memory(JNIEnv *env)
{
    glue_check(env, SHUNT_ERR_NO_MEMORY, &(shunt_error){SHUNT_ERR_NO_MEMORY, "out of memory"});
}

/* Not a critical section, which would hold up the collector for as long as an update takes. */
const char *glue_borrow(JNIEnv *env, jbyteArray array)
{
    if (array == NULL || (*env)->ExceptionCheck(env)) {
        return NULL;
    }
    const char *bytes = (const char *)(*env)->GetByteArrayElements(env, array, NULL);
    if (bytes == NULL) {
        glue_throw_no_memory(env);
    }
    return bytes;
}

void glue_give_back(JNIEnv *env, jbyteArray array, const char *bytes)
{
    if (bytes != NULL) {
        (*env)->ReleaseByteArrayElements(env, array, (jbyte *)bytes, JNI_ABORT);
    }
}

jbyteArray glue_text(JNIEnv *env, const char *text)
{
    if (text == NULL) {
        return NULL;
    }
    jsize len = (jsize)strlen(text);
    jbyteArray array = (*env)->NewByteArray(env, len);
    if (array != NULL) {
        (*env)->SetByteArrayRegion(env, array, 0, len, (const jbyte *)text);
    }
    return array;
}

jobjectArray glue_new_lists(JNIEnv *env, size_t count)
{
    return (*env)->NewObjectArray(env, (jsize)count, int_array_class, NULL);
}

bool glue_set_list(JNIEnv *env, jobjectArray lists, size_t index, shunt_id_list list)
{
    if (list.count == 0) {
        return true;
    }
    jintArray ids = (*env)->NewIntArray(env, (jsize)list.count);
    if (ids == NULL) {
        return false;
    }
    (*env)->SetIntArrayRegion(env, ids, 0, (jsize)list.count, (const jint *)list.ids);
    (*env)->SetObjectArrayElement(env, lists, (jsize)index, ids);
    (*env)->DeleteLocalRef(env, ids);
    return true;
}
