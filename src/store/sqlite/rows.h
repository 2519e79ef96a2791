/* Runs a plan's statements on rows, inside a transaction that the caller manages. */
#pragma once

#include "store/sqlite/feed.h"
#include "store/sqlite/writer.h"

typedef struct dv_sqlite_rows {
    const dv_sqlite_writer *writer;
    sqlite3 *db;
    dv_sql_shapes shapes;
    dv_sqlite_checks checks;
    dv_sqlite_feed feed;
    sqlite3_stmt *save, *undo, *release;
    bool warned_of_scans;
    /* About the row last refused. */
    GString *cause, *detail;
    bool broke_key; /* It broke a deferred foreign key. */
} dv_sqlite_rows;

typedef enum dv_sqlite_verdict {
    DV_SQLITE_APPLIED,
    DV_SQLITE_PASSED_OVER,
    DV_SQLITE_REFUSED, /* A trigger may have ended the transaction too. */
    DV_SQLITE_FAILED,  /* `err` is set. */
} dv_sqlite_verdict;

/* To be cleared whether or not it succeeds. */
bool dv_sqlite_rows_init(dv_sqlite_rows *rows, const dv_sqlite_writer *writer, dv_error *err);
void dv_sqlite_rows_clear(dv_sqlite_rows *rows);

/* With `check_keys`, refuses a row that leaves a deferred foreign key broken. */
dv_sqlite_verdict dv_sqlite_apply_one(dv_sqlite_rows *rows, const dv_cell *cells, bool check_keys,
                                      dv_error *err);
/* For a writer `in_bulk`. Applies the rows from *at that one statement can take, which may be
 * none, and moves *at past them. Returns false where it is not known which were applied. */
bool dv_sqlite_apply_many(dv_sqlite_rows *rows, const dv_row **at, const dv_row *end);

bool dv_sqlite_has_broken_keys(sqlite3 *db);
