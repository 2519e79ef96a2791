/* One connection's rows as batches. */
#pragma once

#include "store/sqlite/ranges.h"

/* What the cursors of a scan share. */
typedef struct dv_sqlite_reading {
    const dv_read_plan *plan;
    const dv_type **types;
    int *results;      /* For each term, its place among the results of a user's query. */
    const char *rowid; /* Its name, where the table is read in ranges. */
    dv_numbering numbering;
    size_t batch_rows;
} dv_sqlite_reading;

bool dv_sqlite_reading_init(dv_sqlite_reading *reading, const dv_read_plan *plan, dv_arena *arena,
                            dv_error *err);

dv_cursor *dv_sqlite_new_cursor(sqlite3 *db, const dv_sqlite_reading *reading, void *owner,
                                dv_error *err);
/* Gives back the connection, and the owner unless `owner` is NULL. */
sqlite3 *dv_sqlite_free_cursor(dv_cursor *base, void **owner);

bool dv_sqlite_seek(dv_cursor *base, const char *range, dv_error *err);
bool dv_sqlite_fetch(dv_cursor *base, dv_batch *batch, dv_error *err);
char *dv_sqlite_rest(dv_cursor *base, const dv_batch *batch, size_t row);
