#include "store/sqlite/connection.h"

#include <pthread.h>

#include "core/stop.h"

#define BUSY_PAUSE_US 5000
#define STEPS_BETWEEN_STOP_CHECKS 100000

const dv_sql_dialect dv_sqlite_dialect = {
    .name_quote = '"',
    .parameter = '?',
    .blob_open = "X'",
    .now = "strftime('%Y-%m-%dT%H:%M:%fZ', 'now')",
    .rounds_numerals = true,
};

/* Memory statistics put one lock around every allocation of every connection. */
static void configure_library(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

static int wait_while_busy(void *data, int pauses)
{
    const dv_sqlite *store = data;
    dv_error stopped;
    return (int64_t)pauses * BUSY_PAUSE_US < store->busy_timeout &&
           dv_pause(BUSY_PAUSE_US, &stopped);
}

static sqlite3 *connect_to(dv_sqlite *store, const char *path, int flags, dv_error *err)
{
    static pthread_once_t configured = PTHREAD_ONCE_INIT;
    pthread_once(&configured, configure_library);

    /* A reader too opens the file for writing where it may, as only so can it roll back the
     * journal of a killed run. EXTRA makes a commit last through a loss of power. */
    const char *setup = store->access == DV_ACCESS_WRITE
                            ? "PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA"
                            : "PRAGMA query_only = ON";
    sqlite3 *db = NULL;
    flags |= SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &db, flags, NULL) != SQLITE_OK) {
        dv_fail(err, "cannot open the SQLite database %s: %s", path,
                g_strerror(sqlite3_system_errno(db)));
    } else {
        sqlite3_busy_handler(db, wait_while_busy, store);
        if (dv_sqlite_run(db, setup, err))
            return db;
    }
    sqlite3_close(db);
    return NULL;
}

sqlite3 *dv_sqlite_connect(dv_sqlite *store, dv_error *err)
{
    return connect_to(store, store->missing ? ":memory:" : store->path, 0, err);
}

bool dv_sqlite_make_file(dv_sqlite *store, dv_error *err)
{
    if (!store->missing || store->access != DV_ACCESS_WRITE)
        return true;
    sqlite3 *db = connect_to(store, store->path, SQLITE_OPEN_CREATE, err);
    if (!db)
        return false;
    sqlite3_close(store->db);
    store->db = db;
    store->missing = false;
    return dv_sqlite_run(db, "PRAGMA page_size = 16384", err);
}

static int should_stop(G_GNUC_UNUSED void *data)
{
    return dv_stop_requested();
}

void dv_sqlite_set_interruptible(sqlite3 *db, bool interruptible)
{
    sqlite3_progress_handler(db, STEPS_BETWEEN_STOP_CHECKS, interruptible ? should_stop : NULL,
                             NULL);
}

bool dv_sqlite_fail(sqlite3 *db, dv_error *err)
{
    const char *path = sqlite3_db_filename(db, "main");
    const char *message = sqlite3_errmsg(db);
    switch (sqlite3_errcode(db)) {
    case SQLITE_INTERRUPT:
    case SQLITE_BUSY:
        return dv_keep_going(err) &&
               dv_fail_as(err, DV_TRANSIENT,
                          "%s is locked by another connection; end its transaction, or raise "
                          "store.sqlite.busyTimeout (a copy within one file needs WAL mode)",
                          path);
    case SQLITE_NOTADB:
        return dv_fail(err, "%s is not a SQLite database; check store.url", path);
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
        return dv_fail(err, "%s: %s; check the permissions of the file and its directory", path,
                       message);
    case SQLITE_IOERR:
        return sqlite3_system_errno(db)
                   ? dv_fail(err, "%s: %s: %s", path, message, g_strerror(sqlite3_system_errno(db)))
                   : dv_fail(err, "%s: %s", path, message);
    case SQLITE_FULL:
    case SQLITE_CORRUPT:
        return dv_fail(err, "%s: %s", path, message);
    default:
        return dv_fail(err, "SQLite: %s", message);
    }
}

bool dv_sqlite_run(sqlite3 *db, const char *statements, dv_error *err)
{
    return sqlite3_exec(db, statements, NULL, NULL, NULL) == SQLITE_OK || dv_sqlite_fail(db, err);
}

sqlite3_stmt *dv_sqlite_prepare(sqlite3 *db, const char *sql, dv_error *err)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    g_autoptr(sqlite3_stmt) second = NULL;
    const char *rest = NULL;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, &rest) != SQLITE_OK) {
        dv_sqlite_fail(db, err);
        return NULL;
    }
    if (!statement ||
        (*rest && (sqlite3_prepare_v2(db, rest, -1, &second, NULL) != SQLITE_OK || second))) {
        dv_fail(err, "expected exactly one SQL statement");
        return NULL;
    }
    return g_steal_pointer(&statement);
}

sqlite3_stmt *dv_sqlite_prepare_with(sqlite3 *db, const char *sql, const char *argument,
                                     dv_error *err)
{
    sqlite3_stmt *statement = dv_sqlite_prepare(db, sql, err);
    if (statement && argument)
        sqlite3_bind_text(statement, 1, argument, -1, SQLITE_STATIC);
    return statement;
}

bool dv_sqlite_finished(sqlite3_stmt *statement, dv_error *err)
{
    return sqlite3_reset(statement) == SQLITE_OK ||
           dv_sqlite_fail(sqlite3_db_handle(statement), err);
}

bool dv_sqlite_ask(sqlite3 *db, const char *sql, const char *argument, int64_t *answer,
                   dv_error *err)
{
    g_autoptr(sqlite3_stmt) statement = dv_sqlite_prepare_with(db, sql, argument, err);
    if (!statement)
        return false;
    *answer = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    return dv_sqlite_finished(statement, err);
}

bool dv_sqlite_is_in_wal_mode(sqlite3 *db, bool *wal, dv_error *err)
{
    int64_t answer = 0;
    bool known = dv_sqlite_ask(db, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", NULL,
                               &answer, err);
    *wal = answer;
    return known;
}

void dv_sqlite_roll_back(sqlite3 *db)
{
    if (!sqlite3_get_autocommit(db))
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
}
