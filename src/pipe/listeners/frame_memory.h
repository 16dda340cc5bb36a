/* The buffers of frames that are on their way in, and the budget that they share.
 *
 * Invariant: `charged` is the sum of the charges of all buffers. Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_FRAME_MEMORY_H
#define SHUNT_PIPE_LISTENERS_FRAME_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "pipe/limits.h"

/* From this size on the allocator maps a block by itself, since in the heap it would leave a hole as large. */
enum { SHUNT_MAPPED_BYTES = 4 << 20 };

/* The largest buffer that is free of charge, and the largest that is modest. */
enum { SHUNT_FREE_BUFFER_BYTES = SHUNT_SMALL_FRAME_BYTES + 4, SHUNT_MODEST_BUFFER_BYTES = 256 << 10 };

/* Frames wait only behind others of their size. */
typedef enum shunt_frame_class {
    SHUNT_FRAME_MODEST,   /* has the whole budget */
    SHUNT_FRAME_ORDINARY, /* leaves a quarter of it to those */
    SHUNT_FRAME_HUGE,     /* is outside the budget, but only one at a time */
    SHUNT_FRAME_CLASSES
} shunt_frame_class;

/* Zero it, and set `budget`. */
typedef struct shunt_frame_memory {
    size_t budget, charged, huge_frames;
    char *spare;     /* the memory of the last mapped frame; the next one then takes no page faults */
    bool had_mapped; /* lately; a lone one leaves no spare, as the pipes and the catalogue now need the memory */
} shunt_frame_memory;

/* Zero-initialised, it is empty. */
typedef struct shunt_frame_buffer {
    char *bytes;
    size_t len, capacity;
    int64_t charged_ms; /* when it got its size; 0 if that is free of charge */
} shunt_frame_buffer;

shunt_frame_class shunt_frame_class_of(const shunt_frame_memory *memory, size_t capacity);
size_t shunt_frame_charge(const shunt_frame_memory *memory, size_t capacity);

/* Whatever the budget says. A capacity of 0 frees it. False if memory ran out. */
bool shunt_frame_resize(shunt_frame_memory *memory, shunt_frame_buffer *buffer, size_t capacity);

/* Frees the spare. */
void shunt_frame_memory_rest(shunt_frame_memory *memory);

#endif
