/* Matches the rows of one partition, and writes those that have no equal as CSV. */
#pragma once

#include "executor/verify/compare.h"
#include "executor/verify/spill.h"

typedef struct dv_differences dv_differences;

/* A row as it is set aside. Its text follows its columns. */
typedef struct dv_trace {
    uint64_t key, row; /* Hashes. */
    /* How many more times the source has it than the target. */
    int64_t surplus;
    uint32_t size, text_size;
    uint64_t columns[]; /* A hash of each value; an expiry itself. */
} dv_trace;

dv_differences *dv_differences_new(const dv_comparison *comparison, dv_error *err);
/* Accepts NULL. */
bool dv_differences_close(dv_differences *self, dv_error *err);

/* Appends a row as a line of CSV. From any thread. */
void dv_differences_render(const dv_differences *self, size_t side, dv_cell *cells, dv_buffer *out);
/* Adds to the verdict's missing, extra and different. */
bool dv_differences_find(dv_differences *self, dv_spill *spill, size_t partition,
                         dv_verdict *verdict, dv_error *err);
