/* What one run of a load hands to the next through files that users pass on: checkpoint.csv and
 * log.rejects.file. */
#pragma once

#include "executor/load/load.h"
#include "job/load/sources.h"

/* Checks both settings. Leaves *replay NULL where there is none, and else for the caller to free.
 */
bool dv_take_over(const dv_sources *sources, dv_replay **replay, dv_error *err);

/* Whether the job's last run left this very file, which then says all that its marks do. */
bool dv_is_latest_checkpoint(const dv_checkpoint *checkpoint, const dv_replay *replay);
/* Whether a run has gone on by itself from where this file was left. */
bool dv_is_outdated_checkpoint(const dv_checkpoint *checkpoint, const dv_replay *replay);
/* Before the first write. */
void dv_outdate_checkpoint(dv_checkpoint *checkpoint, bool resumed);

/* After the last write, however the run ended. `rejected` counts the job's rejects, less the
 * replay's. The rejects are safe in the log directory, so a failure is only a warning. */
void dv_hand_over(const dv_loading *loading, const dv_replay *replay, uint64_t rejected);
