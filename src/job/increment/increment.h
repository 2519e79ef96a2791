/* job.incremental = column: an unload of the rows between the last run's edge and its own. */
#pragma once

#include "executor/context.h"
#include "executor/state.h"
#include "io/output/options.h"
#include "job/increment/sieve.h"

/* Zeroed at first. */
typedef struct dv_increment {
    dv_state *state; /* NULL for a job that is not incremental. */
    bool is_empty;   /* There is nothing new, so nothing is to be written. */
    dv_sieve sieve;  /* But for its scan, which the caller opens. */
    dv_cursor_plan plan;
    dv_edge last, next;
    dv_arena arena;
} dv_increment;

/* Narrows the plan to this run's rows, and turns a directory into this run's own. */
bool dv_increment_begin(dv_increment *self, const dv_context *context, dv_store *store,
                        dv_read_plan *plan, dv_output *output, dv_error *err);
/* Once all of its rows are written, moves the cursor. */
bool dv_increment_finish(dv_increment *self, dv_error *err);
void dv_increment_clear(dv_increment *self);
