/* Compares two inputs by value, in any order. One pass over each sums the hashes of its rows in
 * buckets. Only if some sums differ does a second pass set those buckets' rows aside on disk. */
#pragma once

#include "executor/context.h"
#include "executor/read/reader.h"

enum {
    DV_SOURCE_SIDE,
    DV_TARGET_SIDE,
    DV_SIDES
};

typedef struct dv_side {
    /* Starts a pass from the first row. */
    dv_reader *(*read)(void *input, dv_error *err);
    void *input;
    /* A row's cells come through the mapping, or where that is NULL, the projection. */
    const dv_mapping *mapping;
    dv_projection projection;
    const dv_column *columns;       /* Of each compared column. */
    size_t *lacking, lacking_count; /* Slots that the first records gave no field for. */
} dv_side;

typedef struct dv_compared {
    size_t cell[DV_SIDES]; /* Its place in each side's rows. */
    bool in_key, is_expiry;
} dv_compared;

typedef struct dv_comparison {
    const dv_context *context;
    dv_codec *codec;
    dv_side sides[DV_SIDES];
    const dv_compared *compared;
    size_t width;
    size_t memory; /* For the rows of one partition. */
} dv_comparison;

typedef struct dv_verdict {
    uint64_t equal, missing, extra, different;
    uint64_t unreadable; /* Records that are in the reject files. */
} dv_verdict;

bool dv_compare(const dv_comparison *comparison, dv_verdict *verdict, dv_error *err);
