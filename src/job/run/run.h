/* One run of a job, from its settings to its exit code. */
#pragma once

#include "config/layers.h"
#include "report/report.h"

/* `command` is as in job.command, or NULL for what the job says. `manner` is as for
 * dv_report_refusal. */
dv_exit dv_run_job(dv_layers *layers, const char *command, bool json, const dv_settings *manner);
