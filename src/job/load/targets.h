/* The tables that schema.tables or schema.controlFile names. */
#pragma once

#include "core/arena.h"
#include "executor/context.h"

/* What a load of just this table would run in. */
typedef struct dv_target {
    dv_notes notes; /* First. Passes each note on to the job's, with the table's name. */
    dv_notes *job_notes;
    const char *name;
    dv_context context; /* Its log directory is still to be made. */
    dv_load_outcome outcome;
} dv_target;

/* They live in the arena. NULL if the job has settings that do not go with several tables. */
dv_target *dv_list_targets(const dv_context *job, dv_arena *arena, size_t *count, dv_error *err);
