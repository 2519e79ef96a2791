/* Writes what became of each record of a load in DSBulk's checkpoint format, which
 * executor/read/replay.h reads. */
#pragma once

#include "executor/load/load.h"

typedef struct dv_positions {
    const GArray *stretches; /* The reader's. */
    const dv_replay *replay; /* May be NULL. */
    const dv_standing *standing;
    /* Where the rejects of the job's runs are, NULL-ended, and how many they are. */
    const char *const *log_directories;
    uint64_t rejected;
} dv_positions;

/* The file appears whole or not at all. */
bool dv_write_positions(const dv_positions *positions, const char *path, dv_error *err);
