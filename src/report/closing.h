/* The lines that end a run's messages. */
#pragma once

#include "report/log.h"
#include "report/report.h"

typedef struct dv_closing {
    const char *directory, *command;
    dv_exit code;
    const dv_error *failure; /* May be NULL. */
    dv_tally totals;
    uint64_t carried; /* Records that earlier runs read. */
    double seconds;
    bool reads, dry_run;
    const char *pace; /* May be NULL. */
} dv_closing;

/* log.wording. */
bool dv_speaks_as_dsbulk(const dv_settings *settings);
void dv_tell_closing(const dv_closing *closing, dv_log *log);
