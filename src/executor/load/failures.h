/* The records of some chunks that were not written, in source order. */
#pragma once

#include "executor/read/chunk.h"
#include "report/rejects.h"

typedef struct dv_failure {
    uint64_t record; /* First, so that dv_compare_records orders failures. */
    const dv_problem *problem;
} dv_failure;

/* Finds failed records in their chunk. It counts lines as it goes, so ask in source order. */
typedef struct dv_locator {
    const dv_chunk *chunk;
    size_t offset;
    uint64_t line;
} dv_locator;

dv_rejected dv_locate(dv_locator *locator, const dv_chunk *chunk, const dv_failure *failure);

/* Fails with the place of a record before the text. */
bool dv_fail_at_record(const dv_rejected *where, const char *text, dv_error *err);

/* Fails if one column fails in every record of a chunk, which is the job's fault, not the data's.
 */
bool dv_preflight(const dv_chunk *chunk, dv_error *err);
