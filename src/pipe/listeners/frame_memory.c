#include "pipe/listeners/frame_memory.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/clock.h"

shunt_frame_class shunt_frame_class_of(const shunt_frame_memory *memory, size_t capacity)
{
    if (capacity <= SHUNT_MODEST_BUFFER_BYTES) {
        return SHUNT_FRAME_MODEST;
    }
    return capacity <= memory->budget / 2 ? SHUNT_FRAME_ORDINARY : SHUNT_FRAME_HUGE;
}

static bool is_huge(const shunt_frame_memory *memory, size_t capacity)
{
    return shunt_frame_class_of(memory, capacity) == SHUNT_FRAME_HUGE;
}

size_t shunt_frame_charge(const shunt_frame_memory *memory, size_t capacity)
{
    return capacity > SHUNT_FREE_BUFFER_BYTES && !is_huge(memory, capacity) ? capacity : 0;
}

static void release(shunt_frame_memory *memory, const shunt_frame_buffer *buffer)
{
    bool is_mapped = buffer->capacity >= SHUNT_MAPPED_BYTES, is_repeated = memory->had_mapped;
    memory->had_mapped |= is_mapped;
    if (is_mapped && is_repeated && buffer->capacity <= SHUNT_MAX_KEPT_BUFFER_BYTES && memory->spare == NULL) {
        memory->spare = buffer->bytes;
    } else {
        free(buffer->bytes);
    }
}

/* Like realloc() of the buffer's bytes. */
static char *grow(shunt_frame_memory *memory, const shunt_frame_buffer *buffer, size_t capacity)
{
    if (capacity < SHUNT_MAPPED_BYTES || memory->spare == NULL) {
        return realloc(buffer->bytes, capacity);
    }
    char *bytes = realloc(memory->spare, capacity);
    if (bytes != NULL) {
        memory->spare = NULL;
        memcpy(bytes, buffer->bytes, buffer->len);
        free(buffer->bytes);
    }
    return bytes;
}

bool shunt_frame_resize(shunt_frame_memory *memory, shunt_frame_buffer *buffer, size_t capacity)
{
    char *bytes = NULL;
    if (capacity == 0) {
        release(memory, buffer);
    } else if ((bytes = grow(memory, buffer, capacity)) == NULL) {
        return false;
    }
    memory->charged += shunt_frame_charge(memory, capacity) - shunt_frame_charge(memory, buffer->capacity);
    memory->huge_frames += (size_t)is_huge(memory, capacity) - is_huge(memory, buffer->capacity);
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    buffer->charged_ms = capacity > SHUNT_FREE_BUFFER_BYTES ? shunt_clock_steady_ms() : 0;
    return true;
}

void shunt_frame_memory_rest(shunt_frame_memory *memory)
{
    memory->had_mapped = memory->spare != NULL;
    free(memory->spare);
    memory->spare = NULL;
}
