/* Connections to the database file, and SQLite's errors as davit's. A connection belongs to one
 * thread at a time. */
#pragma once

#include <sqlite3.h>

#include "store/sql/text.h"
#include "store/store.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

extern const dv_sql_dialect dv_sqlite_dialect;

typedef struct dv_sqlite {
    dv_store base;
    const char *path;
    dv_access access;
    dv_notes *notes;
    int64_t busy_timeout;  /* In microseconds. */
    const char *separator; /* Between a keyspace and a table in a name; NULL to drop the first. */
    sqlite3 *db;
    bool missing;   /* There is no file yet, and `db` is an empty database in memory. */
    int descriptor; /* For writeback, or -1. Closing it would release SQLite's locks. */
    dv_arena arena;
} dv_sqlite;

sqlite3 *dv_sqlite_connect(dv_sqlite *store, dv_error *err);
/* Makes the file if it is missing. Call it before anything that writes. */
bool dv_sqlite_make_file(dv_sqlite *store, dv_error *err);
/* Lets a request to stop end the connection's long statements, or no longer. */
void dv_sqlite_set_interruptible(sqlite3 *db, bool interruptible);

/* Fails with the connection's last error. */
bool dv_sqlite_fail(sqlite3 *db, dv_error *err);
bool dv_sqlite_run(sqlite3 *db, const char *statements, dv_error *err);
/* Refuses text that is not exactly one statement. */
sqlite3_stmt *dv_sqlite_prepare(sqlite3 *db, const char *sql, dv_error *err);
/* Prepares, and binds `argument` to ?1. */
sqlite3_stmt *dv_sqlite_prepare_with(sqlite3 *db, const char *sql, const char *argument,
                                     dv_error *err);
/* After the last step of a loop over rows: fails unless that step reached the end. */
bool dv_sqlite_finished(sqlite3_stmt *statement, dv_error *err);
/* The first value of the first row, or 0 with no row. `argument` is ?1, or NULL. */
bool dv_sqlite_ask(sqlite3 *db, const char *sql, const char *argument, int64_t *answer,
                   dv_error *err);
bool dv_sqlite_is_in_wal_mode(sqlite3 *db, bool *wal, dv_error *err);
/* Does nothing outside a transaction. */
void dv_sqlite_roll_back(sqlite3 *db);

/* Empty for null. */
static inline const char *dv_sqlite_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}
