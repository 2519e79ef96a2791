/* The first half of the external sort: records become sorted runs in one file. */
#pragma once

#include "store/bulk.h"

/* Every `stride`th record of a run, from the first. They find a rank and weigh a range. */
typedef struct dv_rank_sample {
    uint64_t rank, offset;
} dv_rank_sample;

/* Its samples follow its records. */
typedef struct dv_sorted_run {
    uint64_t offset, size, samples, stride;
    uint32_t checksum; /* Known once it is written. */
} dv_sorted_run;

typedef struct dv_sorted {
    const dv_bulk *bulk;
    const dv_writer *writer;
    int fd;
    GArray *list; /* dv_sorted_run, in source order. */
    bool lost;
} dv_sorted;

static inline uint64_t dv_sorted_end(const dv_sorted_run *run)
{
    return run->offset + run->size + run->samples * sizeof(dv_rank_sample);
}

/* Opens the file, or makes it, and drops what lies beyond the runs that are listed. */
bool dv_sorted_open(dv_sorted *runs, dv_error *err);
bool dv_sorted_read(const dv_sorted *runs, void *bytes, size_t size, uint64_t offset,
                    dv_error *err);
bool dv_sorted_read_samples(const dv_sorted *runs, const dv_sorted_run *run, uint64_t first,
                            size_t count, dv_rank_sample *samples, dv_error *err);
/* Whether the file is there, and has the runs as they were written. */
bool dv_sorted_is_intact(const char *path, const GArray *list);
bool dv_sorted_fail_damaged(const dv_sorted *runs, dv_error *err);
bool dv_sorted_sync(dv_sorted *runs, dv_error *err);
/* Forgets the runs, and removes the file. */
void dv_sorted_remove(dv_sorted *runs);

/* One thread adds records, while others sort and write those that came before. */
typedef struct dv_sorter dv_sorter;

dv_sorter *dv_sorter_new(dv_sorted *runs, size_t threads, size_t memory);
void dv_sorter_free(dv_sorter *sorter);
/* After a failure, every later flush fails too. */
bool dv_sorter_add(dv_sorter *sorter, dv_slice records, dv_error *err);
/* Returns once all that was added is in the runs. */
bool dv_sorter_flush(dv_sorter *sorter, dv_error *err);
