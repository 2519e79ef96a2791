/* job.incremental = files: the files that a job has loaded, and those that it is loading. */
#pragma once

#include "executor/context.h"
#include "executor/state.h"
#include "io/input.h"

/* Narrows the input to the files of an unfinished run, or else to those not yet loaded. Sets
 * *more if new files had to wait for that run. Fails if a loaded file has changed. */
bool dv_incremental_choose(dv_state *state, dv_input *input, bool *more, dv_error *err);
/* Carries the totals of an earlier try that loaded its files but did not live to say so. */
void dv_incremental_recall(dv_state *state, const dv_context *context);
/* The chosen files are loaded. What the ledger has gained since `start` is saved with them. */
bool dv_incremental_finish(dv_state *state, const dv_context *context, const dv_tally *start,
                           dv_error *err);
/* Takes the state, and forgets those totals once they have been reported. */
void dv_incremental_leave(dv_state *state, const dv_context *context);
