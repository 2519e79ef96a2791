#include "executor/bulk/files.h"

#include <stdatomic.h>

#include "core/bounds.h"
#include "core/stop.h"
#include "core/thread.h"
#include "executor/bulk/merge.h"

#define SMALLEST_SHARE (16 * DV_MIB) /* Less is not worth a thread and a file of its own. */
#define THREAD_MEMORY (4 * DV_MIB)
#define SMALLEST_READ (4 * DV_KIB)
#define LARGEST_READ (64 * DV_KIB)

enum {
    RECORDS_PER_LOOK = 4096,
    SMALLEST_RECORD = 24,
    /* A store keeps a byte or two for each partition of a file, so this many bytes of records for
     * each of a thread's memory leave it half. */
    FILE_BYTES_PER_BYTE = 8,
};

typedef struct writing {
    const dv_sorted *runs;
    GArray *spans;
    size_t buffer_size;
    uint64_t file_size;
    atomic_size_t next, written;
    _Atomic uint64_t merged; /* Bytes of records. */
    atomic_bool failed;
    dv_error failure; /* Set by whoever set `failed`. */
} writing;

static bool fill(writing *all, dv_bulk_file *file, dv_merge *merge, const dv_bulk_record *record,
                 dv_error *err)
{
    const dv_bulk_calls *calls = all->runs->bulk->calls;
    uint64_t bytes = 0;
    for (uint64_t count = 0; record; count++) {
        if (count % RECORDS_PER_LOOK == 0 && (all->failed || !dv_keep_going(err)))
            return false;
        bytes += record->size;
        if (!calls->add(file, record, err) || !dv_merge_next(merge, &record, err))
            return false;
    }
    all->merged += bytes;
    return calls->finish_file(file, err);
}

static bool write_span(writing *all, size_t index, dv_error *err)
{
    const dv_sorted *runs = all->runs;
    const dv_bulk_record *first = NULL;
    uint64_t most;
    dv_merge *merge = dv_merge_open(runs, g_array_index(all->spans, dv_rank_span, index),
                                    all->buffer_size, &most, err);
    bool ok = merge && dv_merge_next(merge, &first, err);
    if (first) {
        /* What makes a file larger than it should be is one partition. */
        most = MIN(most, all->file_size / SMALLEST_RECORD);
        dv_bulk_file *file = runs->bulk->calls->open_file(runs->writer, index, most, err);
        ok = file && fill(all, file, merge, first, err);
        if (file)
            runs->bulk->calls->close_file(file);
        all->written++;
    }
    dv_merge_close(merge);
    return ok;
}

static void *write_spans(void *argument)
{
    writing *all = argument;
    dv_error err;
    for (size_t index; !all->failed && (index = all->next++) < all->spans->len;)
        if (!write_span(all, index, &err) && !atomic_exchange(&all->failed, true))
            all->failure = err;
    return NULL;
}

bool dv_write_files(const dv_sorted *runs, size_t threads, size_t memory, size_t *count,
                    dv_error *err)
{
    size_t run_count = MAX(runs->list->len, 1);
    uint64_t bytes = 0;
    for (size_t i = 0; i < runs->list->len; i++)
        bytes += g_array_index(runs->list, dv_sorted_run, i).size;
    threads = CLAMP(memory / 2 / (THREAD_MEMORY + run_count * SMALLEST_READ), 1, threads);
    size_t share = memory / threads;
    uint64_t size = MIN(MAX(bytes / threads + bytes / 64, SMALLEST_SHARE),
                        MIN(runs->bulk->file_size, share * FILE_BYTES_PER_BYTE));
    g_autoptr(GArray) spans = dv_cut_spans(runs, size, memory / 2, err);
    if (!spans)
        return false;
    writing all = {runs, spans, CLAMP(share / 4 / run_count, SMALLEST_READ, LARGEST_READ),
                   .file_size = size};
    threads = MIN(threads, spans->len);
    g_autofree pthread_t *started = g_new(pthread_t, threads);
    for (size_t i = 0; i < threads; i++)
        started[i] = dv_thread_start(write_spans, &all);
    for (size_t i = 0; i < threads; i++)
        pthread_join(started[i], NULL);
    if (all.failed)
        *err = all.failure;
    *count = all.written;
    return !all.failed && (all.merged == bytes || dv_sorted_fail_damaged(runs, err));
}
