/* The one native method of the tests: how many bytes malloc has given out in this process. */
#include <jni.h>
#include <malloc.h>

JNIEXPORT jlong JNICALL Java_shunt_oracle_Memory_mallocInUse(JNIEnv *env, jclass class);

JNIEXPORT jlong JNICALL Java_shunt_oracle_Memory_mallocInUse(JNIEnv *env, jclass class)
{
    (void)env, (void)class;
    struct mallinfo2 info = mallinfo2();
    return (jlong)(info.uordblks + info.hblkhd);
}
