/* A thread that watches a run: it reports progress, notices a stall, sees what sets the pace, and
 * asks the run to stop at job.timeout. */
#pragma once

#include "report/log.h"
#include "report/metrics.h"

typedef struct dv_watch dv_watch;

typedef struct dv_watched {
    bool timed_out;
    const char *pace; /* Such as "the database"; NULL for a run too short to tell. */
} dv_watched;

/* job.timeout. */
extern const dv_section dv_timeout_section;

dv_watch *dv_watch_start(const dv_settings *settings, const dv_measured *measured,
                         dv_metrics *metrics, dv_log *log);
/* Accepts NULL. */
dv_watched dv_watch_stop(dv_watch *watch);
