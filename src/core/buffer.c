#include "core/buffer.h"

void dv_buffer_grow(dv_buffer *buffer, size_t extra)
{
    buffer->capacity = MAX(buffer->size + extra, buffer->capacity + buffer->capacity / 2 + 64);
    buffer->data = g_realloc(buffer->data, buffer->capacity + DV_PADDING);
}

void dv_buffer_clear(dv_buffer *buffer)
{
    g_free(buffer->data);
    *buffer = (dv_buffer){0};
}
