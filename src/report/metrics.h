/* Sends a run's measures wherever `monitoring.*` asks. Once the run has begun, a failure to do so
 * is only a warning. */
#pragma once

#include "core/error.h"
#include "core/notes.h"
#include "report/measures.h"

typedef struct dv_metrics dv_metrics;

/* Borrows `directory`, the run's own. */
dv_metrics *dv_metrics_open(const dv_settings *settings, const dv_measured *run,
                            const char *directory, dv_notes *notes, dv_error *err);
/* Does nothing until the next report is due. */
void dv_metrics_tick(dv_metrics *metrics, int64_t now);
/* Reports the last figures. Accepts NULL. */
void dv_metrics_close(dv_metrics *metrics, bool clean, double seconds);
