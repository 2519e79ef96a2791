#include "core/batch.h"

/* Batches of one input differ a little; the slack saves growing for each. */
static void *make_room(void *array, size_t *capacity, size_t count, size_t item_size)
{
    if (array && count <= *capacity)
        return array;
    g_free(array);
    *capacity = count + count / 32 + 1;
    return g_malloc_n(*capacity, item_size);
}

void dv_batch_shape(dv_batch *batch, size_t width, size_t count)
{
    batch->cells = make_room(batch->cells, &batch->cell_capacity, width * count, sizeof(dv_cell));
    batch->records = make_room(batch->records, &batch->record_capacity, count, sizeof(dv_record));
    memset(batch->records, 0, count * sizeof(dv_record));
    batch->width = width;
    batch->count = count;
    batch->problems = 0;
}

void dv_batch_reject(dv_batch *batch, size_t row, dv_stage stage, const char *column,
                     const char *cause)
{
    if (batch->records[row].problem)
        return;
    dv_problem *problem = dv_arena_new(&batch->arena, dv_problem, 1);
    *problem = (dv_problem){stage, column, dv_arena_copy(&batch->arena, dv_slice_of(cause)), NULL};
    batch->records[row].problem = problem;
    batch->problems++;
}

size_t dv_batch_memory(const dv_batch *batch)
{
    return batch->bytes.capacity + batch->arena.held + batch->cell_capacity * sizeof(dv_cell) +
           batch->record_capacity * sizeof(dv_record);
}

void dv_batch_reset(dv_batch *batch)
{
    dv_arena_reset(&batch->arena);
    batch->bytes.size = 0;
    batch->count = 0;
    batch->problems = 0;
}

void dv_batch_clear(dv_batch *batch)
{
    dv_buffer_clear(&batch->bytes);
    dv_arena_clear(&batch->arena);
    g_free(batch->cells);
    g_free(batch->records);
    *batch = (dv_batch){0};
}
