/* The line that shows rows, rate, share done and time left. */
#pragma once

#include "core/ledger.h"
#include "report/log.h"

typedef struct dv_progress {
    bool shown, live;
    int64_t expected;               /* Rows; 0 or less where the user has not said. */
    int64_t started, interval, due; /* Monotonic microseconds. */
} dv_progress;

dv_progress dv_progress_of(const dv_settings *settings, bool reads, const dv_log *log, int64_t now);
/* Does nothing until the next line is due. */
void dv_progress_show(dv_progress *progress, dv_ledger *ledger, dv_log *log, int64_t now);
