/* A user's statements: job.before, job.after and job.sql. */
#pragma once

#include "executor/context.h"
#include "job/run/journal.h"

/* Runs those of the setting at `path`, going on after any that an earlier try is known to have made
 * last. Keeps its progress in the journal's `entry`. Sets *ran if any ran. */
bool dv_run_statements(const dv_context *context, const char *path, dv_journal *journal,
                       cJSON *entry, bool *ran, dv_error *err);
