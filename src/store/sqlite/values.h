/* Cells as SQLite's values, and the values that it would not keep as they are. */
#pragma once

#include "store/sqlite/connection.h"

/* The slots of a plan whose types do not rule out every such value. */
typedef struct dv_sqlite_checks {
    const dv_write_plan *plan;
    size_t *slots;
    size_t count;
    size_t *key; /* Those that rows are matched on, where a null would match nothing. */
    size_t key_count;
    const char *negative_zero; /* The name of a slot that had one, which SQLite keeps as 0. */
} dv_sqlite_checks;

void dv_sqlite_checks_init(dv_sqlite_checks *checks, const dv_write_plan *plan);
void dv_sqlite_checks_clear(dv_sqlite_checks *checks);
/* NULL for a row that SQLite will keep; else why not, with *slot set. */
const char *dv_sqlite_check_row(dv_sqlite_checks *checks, const dv_cell *cells, size_t *slot);

/* Whether the text is a number in JSON's syntax. */
bool dv_sqlite_is_numeral(dv_slice text);

/* These borrow the cell's bytes. An unset cell is null. */
void dv_sqlite_bind(sqlite3_stmt *statement, int parameter, const dv_cell *cell);
void dv_sqlite_result(sqlite3_context *context, const dv_cell *cell);
