#include "executor/load/converting.h"

static bool bind(dv_chunk *chunk, const void *mapping, dv_error *err)
{
    return dv_chunk_bind(chunk, mapping, err);
}

static void convert(dv_chunk *chunk, const void *mapping)
{
    (void)mapping;
    dv_chunk_convert(chunk);
}

dv_work dv_converting(const dv_loading *loading, size_t memory)
{
    return (dv_work){.reader = loading->reader,
                     .threads = dv_thread_count(loading->context->settings),
                     .memory = memory,
                     .admit = bind,
                     .process = convert,
                     .data = loading->mapping};
}
