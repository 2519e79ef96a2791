/* Rows, rate, share done and time left, shown by a thread of its own. */
#pragma once

#include "core/ledger.h"
#include "report/log.h"

typedef struct dv_progress dv_progress;

/* Returns NULL where the settings want no progress. */
dv_progress *dv_progress_start(const dv_settings *settings, dv_ledger *ledger, dv_log *log);
/* Accepts NULL. */
void dv_progress_stop(dv_progress *progress);
