/* job.incremental = files: the files that a job has loaded, and those that it is loading. */
#pragma once

#include "executor/state.h"
#include "io/input.h"

/* Narrows the input to the files of an unfinished run, or else to those not yet loaded. Sets
 * *more if new files had to wait for that run. Fails if a loaded file has changed. */
bool dv_incremental_choose(dv_state *state, dv_input *input, bool *more, dv_error *err);
/* The chosen files are loaded. */
bool dv_incremental_finish(dv_state *state, dv_error *err);
