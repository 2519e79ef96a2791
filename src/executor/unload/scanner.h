/* Reads a scan's ranges on several threads, and hands the batches to a consumer's outlets. All
 * batches of a range go to one outlet, in order. */
#pragma once

#include "core/ledger.h"
#include "store/store.h"

typedef struct dv_parcel {
    dv_batch batch; /* With no rows at the end of its range. */
    size_t range;
    /* Set where the rest of the range cannot be read; only after DV_TRANSIENT may others be. */
    const dv_error *failure;
    char *rest; /* With `positions`: what is left of the range after this batch. */
    void *work; /* The consumer's own: zeroed at first, then kept between batches. */
} dv_parcel;

typedef struct dv_consumer {
    void *self;
    size_t work_size;
    /* On any thread, for a parcel with rows. Returns the memory that its `work` then holds. */
    size_t (*prepare)(void *self, dv_parcel *parcel);
    /* One call at a time for each outlet. Failing ends the scan. */
    bool (*take)(void *self, size_t outlet, const dv_parcel *parcel, dv_error *err);
    void (*clear_work)(void *work);
} dv_consumer;

typedef enum dv_positions {
    DV_NO_POSITIONS,
    DV_BATCH_POSITIONS,
    DV_ROW_POSITIONS, /* A cursor then waits until its batch has been taken. */
} dv_positions;

typedef struct dv_scan_job {
    const dv_store_driver *driver;
    dv_scan *scan;
    dv_ledger *ledger;         /* Is told what the threads wait for. */
    pthread_mutex_t *opening;  /* Held to open or close cursors where jobs share a scan. */
    const char *const *ranges; /* NULL-ended. */
    size_t cursors, threads;
    size_t outlets; /* No more than cursors. */
    bool ordered;   /* One outlet, which gets the ranges in order. */
    dv_positions positions;
    size_t memory; /* For batches that wait their turn. */
} dv_scan_job;

/* Ends early, with DV_INTERRUPTED, when a stop is requested. */
bool dv_run_scan(const dv_scan_job *job, const dv_consumer *consumer, dv_error *err);
/* Within `take`: keeps the rows, and leaves another batch in their place. */
void dv_parcel_swap(const dv_parcel *parcel, dv_batch *batch);
/* Within `take`, with DV_ROW_POSITIONS: the range left after a row. The caller frees it. */
char *dv_parcel_rest_after(const dv_parcel *parcel, size_t row);
