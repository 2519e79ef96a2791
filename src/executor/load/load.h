/* Takes chunks from a reader to a store, and accounts for every record. */
#pragma once

#include "executor/context.h"
#include "executor/load/checkpoint.h"
#include "executor/read/reader.h"
#include "report/rejects.h"

/* Which records are settled when a run ends: those before `reached`, but for the `unsettled`. */
typedef struct dv_standing {
    bool known;
    uint64_t reached;
    GArray *unsettled; /* uint64_t */
} dv_standing;

typedef struct dv_loading {
    const dv_context *context;
    dv_reader *reader;
    const dv_mapping *mapping;
    dv_throttle *throttle;
    dv_rejects *rejects;
    bool preflight;
    /* Not used by a dry run. */
    const dv_write_traits *traits;
    dv_checkpoint *checkpoint;
    dv_standing *standing;   /* Filled in, where it is not NULL. */
    uint64_t earlier_errors; /* Those that no mark counts. */
    size_t group;            /* Records that are written whole or rejected whole; 0 for none. */
    bool replaces;           /* As in the plan. */
} dv_loading;

/* Writes the records that the checkpoint's marks still want. */
bool dv_run_load(const dv_loading *loading, dv_error *err);
/* Converts every record and writes none. Fails at the end where a real run would have stopped. */
bool dv_run_dry(const dv_loading *loading, dv_error *err);
