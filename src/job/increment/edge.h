/* The rows at the greatest value of a cursor column. More can get that value after a run has read
 * it, so the next run reads the value again, and needs to know which rows it has had. */
#pragma once

#include "core/json.h"
#include "job/increment/cursor.h"

typedef struct dv_edge {
    dv_cell value;  /* Unset where there is no edge. */
    uint64_t mark;  /* dv_cursor_hash of a row that has the value; 0 if it is not known. */
    GArray *hashes; /* dv_row_hash of each row, ascending. NULL where there is no edge. */
} dv_edge;

/* Finds the edge of the rows from `last` on; it stays unset if there are none. Fails if some row
 * could never be taken. */
bool dv_find_edge(dv_store *store, const dv_cursor_plan *self, const dv_edge *last, dv_edge *edge,
                  dv_arena *arena, dv_error *err);
/* Marks in `met` one of the edge's rows that has this hash and no mark yet, if there is one. */
bool dv_edge_claim(const dv_edge *edge, atomic_bool *met, uint64_t hash);
/* Turns the hashes of a plan that read `columns` into this plan's, by reading the rows again.
 * Clears *done if none of them can be told any longer. */
bool dv_edge_rehash(dv_store *store, const dv_cursor_plan *self, const char *const *columns,
                    dv_edge *edge, bool *done, dv_arena *arena, dv_error *err);
/* Whether `edge` has a row that `last` has not. */
bool dv_edge_is_new(const dv_edge *edge, const dv_edge *last);

cJSON *dv_edge_to_json(const dv_edge *edge);
/* NULL gives no edge. Returns false if it is damaged. */
bool dv_edge_from_json(const cJSON *object, dv_edge *edge, dv_arena *arena);
void dv_edge_clear(dv_edge *edge);
