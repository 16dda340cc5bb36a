#include "support/failing_malloc.h"

static _Thread_local size_t made, failing;

size_t allocations_made(void)
{
    return made;
}

void fail_allocation(size_t nth)
{
    failing = made + nth;
}

bool stop_failing_allocations(void)
{
    bool reached = failing != 0 && made >= failing;
    failing = 0;
    return reached;
}

/* The linker's --wrap option fixes these names. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *old, size_t size);

void *__wrap_malloc(size_t size)
{
    return ++made == failing ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return ++made == failing ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return ++made == failing ? NULL : __real_realloc(old, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
