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

/* Borrows the value's bytes, and keeps its type: asking for another would change the value for all
 * who read it. Shards are hashes of these cells. */
static inline dv_cell dv_sqlite_cell(sqlite3_value *value)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        return dv_integer_cell(DV_INT, sqlite3_value_int64(value));
    case SQLITE_FLOAT:
        return dv_real_cell(DV_DOUBLE, sqlite3_value_double(value));
    case SQLITE_TEXT: {
        const char *text = (const char *)sqlite3_value_text(value);
        if (G_UNLIKELY(!text))
            g_error("out of memory");
        return dv_bytes_cell(DV_TEXT, text, (size_t)sqlite3_value_bytes(value));
    }
    case SQLITE_BLOB: {
        const char *bytes = sqlite3_value_blob(value);
        return dv_bytes_cell(DV_BLOB, bytes ? bytes : "", (size_t)sqlite3_value_bytes(value));
    }
    default:
        return (dv_cell){.tag = DV_NULL};
    }
}
