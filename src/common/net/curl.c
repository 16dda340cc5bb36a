#include "common/net/curl.h"

#include <dlfcn.h>
#include <pthread.h>

struct shunt_curl_calls shunt_curl;
static shunt_error fault;

static void load(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (library == NULL) {
        shunt_error_set(&fault, SHUNT_ERR_UNAVAILABLE, "%s; install libcurl", dlerror());
        return;
    }
#define FIND(name) *(void **)&shunt_curl.name = dlsym(library, "curl_" #name);
    SHUNT_CURL_CALLS(FIND)
#undef FIND
}

shunt_status shunt_curl_load(shunt_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return fault.status == SHUNT_OK ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s", fault.message);
}
