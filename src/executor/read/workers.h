/* Threads that take turns at a reader and work on its chunks while those are in their cache. One
 * other thread takes the chunks back in source order. */
#pragma once

#include "executor/read/reader.h"

typedef struct dv_workers dv_workers;

typedef struct dv_work {
    dv_reader *reader;
    size_t threads;
    size_t memory; /* Reading waits while the chunks not yet released hold more. */
    /* In source order. May be NULL. */
    bool (*admit)(dv_chunk *chunk, const void *data, dv_error *err);
    /* In parallel. */
    void (*process)(dv_chunk *chunk, const void *data);
    const void *data;
} dv_work;

dv_workers *dv_workers_start(const dv_work *work);
/* Every chunk that was taken must have been released. */
void dv_workers_stop(dv_workers *workers);

/* Waits until `deadline` for the next chunk. An error, or a request to stop, comes after all the
 * chunks that were read before it. */
dv_read dv_workers_take(dv_workers *workers, int64_t deadline, dv_chunk **chunk, dv_error *err);
/* From any thread. */
void dv_workers_release(dv_workers *workers, dv_chunk *chunk);

/* Gives each chunk in turn to `use`, until the input ends or something fails. */
bool dv_workers_run(const dv_work *work, bool (*use)(dv_chunk *chunk, void *data, dv_error *err),
                    void *data, dv_error *err);
