/* Memory that is freed all at once. A zeroed arena is ready for use. Not thread-safe. */
#pragma once

#include <glib.h>

#include "core/slice.h"

/* Bytes that can be read past the end of any arena allocation or dv_buffer, for word loads. */
#define DV_PADDING 64

typedef struct dv_arena_block dv_arena_block;

typedef struct dv_arena {
    char *next;
    size_t room;
    size_t held; /* Bytes in all blocks. */
    dv_arena_block *blocks;
} dv_arena;

void dv_arena_grow(dv_arena *arena, size_t size);

/* Aligned to 8 bytes, not zeroed, never NULL. */
static inline void *dv_arena_alloc(dv_arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (G_UNLIKELY(size >= arena->room))
        dv_arena_grow(arena, size);
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

/* `count` zeroed values of `type`. */
#define dv_arena_new(arena, type, count) \
    ((type *)memset(dv_arena_alloc(arena, sizeof(type) * (count)), 0, sizeof(type) * (count)))

/* A NUL-terminated copy. */
char *dv_arena_copy(dv_arena *arena, dv_slice slice);
char *dv_arena_printf(dv_arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Forgets every allocation, and keeps the newest block for the next ones. */
void dv_arena_reset(dv_arena *arena);
void dv_arena_clear(dv_arena *arena);
