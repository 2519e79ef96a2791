/* What a run tells people and programs: its log directory, progress, summary and exit code. */
#pragma once

#include "config/settings.h"
#include "core/error.h"
#include "core/ledger.h"
#include "core/notes.h"

/* In a load's log directory: its progress in DSBulk's format. */
#define DV_CHECKPOINT_FILE "checkpoint.csv"

#define DV_OUT_OF_MEMORY                                                                        \
    "davit: out of memory; lower executor.maxMemory or executor.threads, or allow the process " \
    "more\n"

typedef struct dv_report dv_report;

typedef enum dv_exit {
    DV_EXIT_CLEAN = 0,
    DV_EXIT_REJECTS = 1,
    DV_EXIT_TOO_MANY_ERRORS = 2,
    DV_EXIT_FAILED = 3,
    DV_EXIT_INTERRUPTED = 4,
    DV_EXIT_INTERNAL = 5,
    DV_EXIT_IN_DOUBT = 8,
} dv_exit;

/* `log.*` and `monitoring.*`. */
extern const dv_section dv_log_section, dv_monitoring_section;

/* Makes a new directory for this run in log.directory, and starts showing progress. With `json`,
 * the summary is also printed on standard output. */
dv_report *dv_report_open(const dv_settings *settings, const char *command, bool json,
                          dv_error *err);
dv_notes *dv_report_notes(dv_report *report);
dv_ledger *dv_report_ledger(dv_report *report);
const char *dv_report_directory(const dv_report *report);
/* Has dv_report_close call `act` once the summary is out, as near to the exit as can be. */
void dv_report_after_summary(dv_report *report, bool (*act)(void *data, dv_error *err), void *data);
/* Prints the summary, frees the report and returns the exit code. `failure` may be NULL. */
dv_exit dv_report_close(dv_report *report, const dv_error *failure);

/* The same for a command that was refused before it had a report, with the wording and exit codes
 * of `manner`. That and `command` may be NULL. */
dv_exit dv_report_refusal(const dv_settings *manner, const char *command, bool json,
                          const dv_error *failure);
