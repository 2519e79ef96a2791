/* A job as the list of things that it does. */
#pragma once

#include "config/render.h"

/* `job.*` and `run.*`: commands, steps, statements and expectations. */
extern const dv_section dv_run_section;

typedef struct dv_step {
    const char *name;    /* NULL in a job without steps. */
    const char *command; /* As in job.command, or sql; NULL where the job does not say. */
    const dv_settings *settings;
    bool has_before, has_after; /* Of its own, not the whole job's. */
} dv_step;

typedef struct dv_job {
    const dv_settings *root;
    dv_step *steps;
    size_t count;
    bool uses_run; /* It refers to ${davit.run.id} or ${davit.run.date}. */
} dv_job;

/* Resolves and checks every step; problems go to the layers' findings. `command` is the command
 * line's, or NULL to take the job's. The job lives as long as the layers. */
bool dv_read_job(dv_layers *layers, const char *command, const char *run_id, const char *run_date,
                 dv_job *job, dv_error *err);
/* The job's settings as one tree, from which it can be run again. */
dv_value *dv_job_tree(dv_layers *layers, const dv_job *job, dv_extent extent);
/* A digest of what the step does and to what, and if `shaped` of the settings that shape rows. The
 * caller frees it. */
char *dv_step_fingerprint(const dv_step *step, bool shaped);
