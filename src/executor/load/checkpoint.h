/* Where a load's marks are kept: with the rows where the store can do that, else in job.state. */
#pragma once

#include "executor/load/mark.h"
#include "executor/load/runs.h"
#include "store/store.h"

typedef enum dv_phase {
    DV_PHASE_RUNNING,
    DV_PHASE_WRITTEN, /* Every record is settled, but the run did not live to say so. */
    DV_PHASE_FINISHED,
    DV_PHASE_FORGOTTEN, /* It finished, but its rows may be gone. */
} dv_phase;

typedef struct dv_checkpoint {
    dv_state *state; /* NULL where no progress is kept. */
    const dv_store_driver *driver;
    dv_writer *writer;
    bool in_store, has_receipts;
    pthread_mutex_t lock;
    dv_phase phase;
    uint64_t load_id; /* As in dv_write. */
    dv_mark *marks;   /* One a lane. Each lane changes its own. */
    size_t lanes;
    dv_runs runs;
} dv_checkpoint;

/* Reads what the last run left, into a checkpoint whose members up to the lock are set. With
 * nothing left there are no lanes. */
bool dv_checkpoint_read(dv_checkpoint *checkpoint, dv_error *err);
void dv_checkpoint_clear(dv_checkpoint *checkpoint);
dv_tally dv_checkpoint_totals(const dv_checkpoint *checkpoint);

/* Forgets the last run. */
bool dv_checkpoint_restart(dv_checkpoint *checkpoint, size_t lanes, uint64_t shape, dv_error *err);
/* While no lane has a window. */
void dv_checkpoint_set_stride(dv_checkpoint *checkpoint, uint64_t stride);
/* Before the first write. Takes the rejects that it will read again out of the last run's files. */
bool dv_checkpoint_begin(dv_checkpoint *checkpoint, const char *log_directory, dv_error *err);
/* Makes a lane's mark last, if the store has not. From any thread. */
bool dv_checkpoint_save(dv_checkpoint *checkpoint, const dv_mark *mark, dv_error *err);
/* With receipts, before a commit: `next` follows `mark` if that transaction turns out committed. */
bool dv_checkpoint_propose(dv_checkpoint *checkpoint, const dv_mark *mark, const dv_mark *next,
                           const char *receipt, dv_error *err);
/* After a commit whose reply was lost: whether it happened, by the mark's text or the receipt. */
bool dv_checkpoint_holds(dv_checkpoint *checkpoint, const char *proof, bool *held, dv_error *err);
/* After a failure: keeps the settled rejects even if the store loses the marks that cover them. */
void dv_checkpoint_stop(dv_checkpoint *checkpoint);
/* After the last write: moves the marks out of the store. */
bool dv_checkpoint_end(dv_checkpoint *checkpoint, dv_error *err);

dv_phase dv_saved_phase(dv_state *state);
/* DV_PHASE_FINISHED is the last act of a load, after which the same command is a new one. */
bool dv_save_phase(dv_state *state, dv_phase phase, dv_error *err);
