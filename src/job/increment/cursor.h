/* The rows of an incremental read: where they have the cursor, and their hashes. */
#pragma once

#include "store/store.h"

/* A plan, and where its rows have the cursor. */
typedef struct dv_cursor_plan {
    dv_read_plan plan;
    const dv_column *column;
    size_t term;
    bool in_document; /* The term is a whole document. */
    uint64_t *seeds;  /* Of each term. */
} dv_cursor_plan;

bool dv_cursor_plan_init(dv_cursor_plan *self, const dv_read_plan *plan, const char *cursor,
                         dv_arena *arena, dv_error *err);
/* Saved progress depends on these. A column that is added changes no row's that is null in it. */
uint64_t dv_row_hash(const dv_cursor_plan *self, const dv_cell *row);
uint64_t dv_cursor_hash(const dv_cursor_plan *self, const dv_cell *row);
/* Unlike dv_cell_hash, it tells fractions apart; 0 for no value. */
uint64_t dv_exact_hash(const dv_cell *cell, uint64_t seed);

/* The plan with the `columns` of an earlier one added, and seeds for those alone. Returns false if
 * the table has lost one of them. */
bool dv_cursor_plan_former(const dv_cursor_plan *self, const char *const *columns,
                           dv_cursor_plan *former, dv_arena *arena);
