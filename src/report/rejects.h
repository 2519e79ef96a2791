/* Rejected records: kept as they were in STAGE.bad, explained in STAGE-errors.log, and summed up
 * by cause. One thread uses it at a time. */
#pragma once

#include <cjson/cJSON.h>

#include "connector/connector.h"
#include "report/error_limit.h"
#include "report/reject_copy.h"

typedef struct dv_rejects dv_rejects;

/* The last two are what connector.csv.mode makes of a record. They have files of their own. */
typedef enum dv_fate {
    DV_FATE_REJECTED,
    DV_FATE_DROPPED,
    DV_FATE_NULLED,
    DV_FATE_COUNT,
} dv_fate;

typedef struct dv_rejected {
    const dv_problem *problem;
    const char *source;    /* A file, or the range of an unload. */
    uint64_t record, line; /* From 1; 0 where unknown. */
    /* The rest is only for a record from a file. */
    uint64_t number; /* In the whole input, from 0. */
    dv_slice text;
    const dv_source *file;
    const dv_envelope *envelope;
    bool textual;
    dv_fate fate;
} dv_rejected;

/* Files are made in `directory` when first needed. */
dv_rejects *dv_rejects_new(const dv_settings *settings, const char *directory, dv_notes *notes);
/* From now on, what is durable is in this copy too, which may be NULL. Borrows it. */
void dv_rejects_copy_to(dv_rejects *rejects, dv_reject_copy *copy);
/* Undoes what was not kept, tells the causes and frees it. */
bool dv_rejects_close(dv_rejects *rejects, dv_error *err);

bool dv_rejects_add(dv_rejects *rejects, const dv_rejected *rejected, dv_error *err);
/* Adds a line of report/results.h to the lane's file. */
bool dv_rejects_add_result(dv_rejects *rejects, size_t lane, dv_slice line, dv_error *err);
/* Counts it among the causes, and writes nothing. */
void dv_rejects_count(dv_rejects *rejects, const dv_rejected *rejected);
/* Makes what was added durable. */
bool dv_rejects_sync(dv_rejects *rejects, dv_error *err);
/* What was added stays, or is taken back out. */
void dv_rejects_keep(dv_rejects *rejects);
bool dv_rejects_undo(dv_rejects *rejects, dv_error *err);

bool dv_is_reject_file(const char *name);
/* The names of those in a directory, to be freed. One that is gone has none. */
char **dv_reject_files(const char *directory, dv_error *err);
/* An object of each file's size by name, to be saved with the progress that it belongs to. */
cJSON *dv_rejects_sizes(const dv_rejects *rejects);
/* Cuts the files that a killed run left back to these sizes, since their later records are about
 * to be read again. A file that has no size is removed. */
bool dv_rejects_cut(const char *directory, const cJSON *sizes, dv_error *err);
