/* Counts and fails the allocations that shunt's own code makes on the calling thread. */
#ifndef TESTS_SUPPORT_FAILING_MALLOC_H
#define TESTS_SUPPORT_FAILING_MALLOC_H

#include <stdbool.h>
#include <stddef.h>

/* Calls of malloc, calloc and realloc so far. */
size_t allocations_made(void);

/* Makes the Nth allocation from now fail, counting from 1. */
void fail_allocation(size_t nth);

/* Cancels fail_allocation(), and says whether that allocation was reached. */
bool stop_failing_allocations(void);

#endif
