/* The native methods of io.shunt.pinot.Native, which documents them. Each wraps one or two calls of the public API.
 *
 * A handle is a pointer in a long. Text crosses as UTF-8 in a byte array, because JNI's own strings are not quite that;
 * on the way in it ends with a NUL. A function that fails leaves an exception pending, and its result means nothing. */
#ifndef SHUNT_JNI_GLUE_H
#define SHUNT_JNI_GLUE_H

#include <jni.h>

#include "shunt/route.h"

#define GLUE_COUNT(array) (sizeof(array) / sizeof(array)[0])

/* ISO C has no cast from a function to the void pointer that JNI wants. */
// clang-format off
#define GLUE_METHOD(name, signature, function) {(name), (signature), __extension__(void *)(function)}
// clang-format on

static inline void *glue_pointer(jlong handle)
{
    return (void *)(intptr_t)handle; // NOLINT(performance-no-int-to-ptr)
}

static inline jlong glue_handle(const void *pointer)
{
    return (jlong)(intptr_t)pointer;
}

/* Whether the status is SHUNT_OK. If not, throws a ShuntException, unless another exception is pending. */
bool glue_check(JNIEnv *env, shunt_status status, const shunt_error *err);

/* Throws as for SHUNT_ERR_NO_MEMORY. */
void glue_throw_no_memory(JNIEnv *env);

/* The array's contents, until they are given back. NULL for a null array, and after any failure. */
const char *glue_borrow(JNIEnv *env, jbyteArray array);
void glue_give_back(JNIEnv *env, jbyteArray array, const char *bytes);

/* Null for NULL. */
jbyteArray glue_text(JNIEnv *env, const char *text);

/* An int[][] of nulls. */
jobjectArray glue_new_lists(JNIEnv *env, size_t count);

/* Fills one of its places; an empty list stays null. False if that failed. */
bool glue_set_list(JNIEnv *env, jobjectArray lists, size_t index, shunt_id_list list);

/* Each file registers its own methods. */
bool glue_register_router(JNIEnv *env, jclass native);
bool glue_register_snapshot(JNIEnv *env, jclass native);
bool glue_register_route(JNIEnv *env, jclass native);
bool glue_register_loss(JNIEnv *env, jclass native);

#endif
