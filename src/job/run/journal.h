/* How far a run of several parts has come, so that the same command goes on from there. */
#pragma once

#include "executor/state.h"
#include "job/run/steps.h"

typedef struct dv_journal {
    dv_state *state; /* NULL for a dry run, and for a job with nothing to remember. */
    cJSON *unsaved;  /* Stands in for its document then. */
    bool resumed;
} dv_journal;

/* Reads the job, with the run's id and date as they were at its first start. Fails if the job has
 * problems. Close the journal even so. */
bool dv_journal_open(dv_journal *journal, dv_layers *layers, const char *command, dv_job *job,
                     dv_error *err);
void dv_journal_close(dv_journal *journal);

/* What is remembered of the whole run; change it in place, and save. */
cJSON *dv_journal_run(dv_journal *journal);
/* The same of the step at `index`. If that has changed, it and the later ones are forgotten. */
cJSON *dv_journal_step(dv_journal *journal, size_t index, const dv_step *step);
void dv_journal_forget_steps(dv_journal *journal);
bool dv_journal_save(dv_journal *journal, dv_error *err);
/* The next run is a new one. */
bool dv_journal_end(dv_journal *journal, dv_error *err);

/* Reads the job with the id and date of a run that starts now. */
bool dv_read_new_job(dv_layers *layers, const char *command, cJSON *run, dv_job *job,
                     dv_error *err);
