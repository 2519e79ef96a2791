#include "core/arena.h"

#include <stdarg.h>

#include "core/bounds.h"

struct dv_arena_block {
    dv_arena_block *older;
    size_t size;
    char bytes[];
};

void dv_arena_grow(dv_arena *arena, size_t size)
{
    size = MAX(size, CLAMP(arena->held, 4 * DV_KIB, DV_MIB));
    dv_arena_block *block = g_malloc(sizeof *block + size + DV_PADDING);
    block->older = arena->blocks;
    block->size = size;
    *arena = (dv_arena){block->bytes, size, arena->held + size, block};
}

char *dv_arena_copy(dv_arena *arena, dv_slice slice)
{
    char *copy = dv_arena_alloc(arena, slice.size + 1);
    if (slice.size > 0)
        memcpy(copy, slice.data, slice.size);
    copy[slice.size] = '\0';
    return copy;
}

char *dv_arena_printf(dv_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    char *copy = dv_arena_copy(arena, dv_slice_of(text));
    g_free(text);
    return copy;
}

static void free_blocks(dv_arena_block *block)
{
    while (block) {
        dv_arena_block *older = block->older;
        g_free(block);
        block = older;
    }
}

void dv_arena_reset(dv_arena *arena)
{
    dv_arena_block *newest = arena->blocks;
    if (!newest)
        return;
    free_blocks(newest->older);
    newest->older = NULL;
    *arena = (dv_arena){newest->bytes, newest->size, newest->size, newest};
}

void dv_arena_clear(dv_arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (dv_arena){0};
}
