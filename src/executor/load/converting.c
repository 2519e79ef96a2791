#include "executor/load/converting.h"

dv_chunk *dv_chunk_for(const dv_loadings *all, size_t table, dv_chunk *chunk)
{
    while (++table < all->count)
        chunk = chunk->twin;
    return chunk;
}

static bool bind(dv_chunk *chunk, const void *data, dv_error *err)
{
    const dv_loadings *all = data;
    for (size_t i = all->count; i-- > 0; chunk = chunk->twin) {
        if (!dv_chunk_bind(chunk, all->tables[i].mapping, err))
            return dv_fail_for_table(err, all->tables[i].name);
        if (i > 0)
            dv_chunk_add_twin(chunk);
    }
    return true;
}

static void convert(dv_chunk *chunk, const void *data)
{
    (void)data;
    dv_chunk_convert(chunk);
    for (dv_chunk *twin = chunk->twin; twin; twin = twin->twin) {
        dv_chunk_convert(twin);
        chunk->borrowed += sizeof *twin + dv_batch_memory(&twin->batch);
    }
}

dv_work dv_converting(const dv_loadings *all, size_t memory)
{
    return (dv_work){.reader = all->tables->reader,
                     .threads = dv_thread_count(all->tables->context->settings),
                     .memory = memory,
                     .admit = bind,
                     .process = convert,
                     .data = all};
}
