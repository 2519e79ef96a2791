/* Growing bytes for per-row paths, where GString's calls cost too much. Zeroed is empty. */
#pragma once

#include "core/arena.h"

typedef struct dv_buffer {
    char *data;
    size_t size, capacity;
} dv_buffer;

void dv_buffer_grow(dv_buffer *buffer, size_t extra);
void dv_buffer_clear(dv_buffer *buffer);

/* Returns room for `extra` bytes at the end. The caller adds what it used to `size`. */
static inline char *dv_buffer_reserve(dv_buffer *buffer, size_t extra)
{
    if (G_UNLIKELY(extra > buffer->capacity - buffer->size || !buffer->data))
        dv_buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void dv_buffer_add(dv_buffer *buffer, const void *data, size_t size)
{
    if (size > 0)
        memcpy(dv_buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

static inline void dv_buffer_add_byte(dv_buffer *buffer, char byte)
{
    *dv_buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline void dv_buffer_add_text(dv_buffer *buffer, const char *text)
{
    dv_buffer_add(buffer, text, strlen(text));
}

static inline dv_slice dv_buffer_slice(const dv_buffer *buffer)
{
    return (dv_slice){buffer->data ? buffer->data : "", buffer->size};
}
