#include "store/sqlite/progress.h"

#include "store/sql/progress.h"

static bool has_progress_table(sqlite3 *db, int64_t *exists, dv_error *err)
{
    return dv_sqlite_ask(db, "SELECT 1 FROM sqlite_schema WHERE name = ?1", DV_SQL_PROGRESS_TABLE,
                         exists, err);
}

static bool select_mark(dv_sqlite_writer *writer, dv_error *err)
{
    sqlite3 *db = writer->store->db;
    int64_t exists = 0;
    if (!has_progress_table(db, &exists, err))
        return false;
    if (!exists)
        return true;
    g_autofree char *sql = dv_sql_read_marks(writer->job);
    g_autoptr(sqlite3_stmt) marks = dv_sqlite_prepare(db, sql, err);
    if (marks && sqlite3_step(marks) == SQLITE_ROW)
        writer->mark = g_strdup(dv_sqlite_text(marks, 0));
    return marks && dv_sqlite_finished(marks, err);
}

/* In one transaction, since another job that ends may drop the table at any other moment. */
bool dv_sqlite_read_mark(dv_sqlite_writer *writer, dv_error *err)
{
    sqlite3 *db = writer->store->db;
    g_clear_pointer(&writer->mark, g_free);
    if (!writer->job)
        return true;
    if (!dv_sqlite_run(db, "SAVEPOINT read_mark", err))
        return false;
    bool ok = select_mark(writer, err);
    return dv_sqlite_run(db, "RELEASE read_mark", ok ? err : &(dv_error){0}) && ok;
}

bool dv_sqlite_read_progress(dv_writer *base, GPtrArray *marks, dv_error *err)
{
    dv_sqlite_writer *writer = (dv_sqlite_writer *)base;
    if (!dv_sqlite_read_mark(writer, err))
        return false;
    if (writer->mark)
        g_ptr_array_add(marks, g_strdup(writer->mark));
    return true;
}

static bool delete_marks(dv_sqlite_writer *writer, dv_error *err)
{
    sqlite3 *db = writer->store->db;
    g_autofree char *deletion = dv_sql_delete_marks(writer->job);
    int64_t others;
    /* Another job may have dropped the table while this one waited for the lock. */
    return dv_sqlite_run(db, "BEGIN EXCLUSIVE;" DV_SQL_CREATE_PROGRESS, err) &&
           dv_sqlite_run(db, deletion, err) &&
           dv_sqlite_ask(db, DV_SQL_COUNT_PROGRESS, NULL, &others, err) &&
           dv_sqlite_run(db, others > 0 ? "COMMIT" : DV_SQL_DROP_PROGRESS "; COMMIT", err);
}

bool dv_sqlite_drop_progress(dv_writer *base, dv_error *err)
{
    dv_sqlite_writer *writer = (dv_sqlite_writer *)base;
    if (!dv_sqlite_read_mark(writer, err))
        return false;
    if (!writer->mark || writer->store->access != DV_ACCESS_WRITE)
        return true;
    if (!delete_marks(writer, err)) {
        dv_sqlite_roll_back(writer->store->db);
        return false;
    }
    g_clear_pointer(&writer->mark, g_free);
    return true;
}

static bool save_mark(dv_sqlite_writer *writer, const char *mark, dv_error *err)
{
    sqlite3 *db = writer->store->db;
    g_autofree char *move = dv_sql_move_mark(writer->job, 0, writer->mark, mark);
    if (!dv_sqlite_run(db, DV_SQL_CREATE_PROGRESS, err) || !dv_sqlite_run(db, move, err))
        return false;
    return sqlite3_changes(db) == 1 ||
           dv_fail(err, "another run of this job is writing to %s; let one of them finish",
                   writer->store->path);
}

bool dv_sqlite_commit_with(dv_sqlite_writer *writer, const char *mark, dv_error *err)
{
    sqlite3 *db = writer->store->db;
    if (mark && !save_mark(writer, mark, err))
        return false;
    if (!dv_sqlite_run(db, "COMMIT", err)) {
        if (sqlite3_errcode(db) == SQLITE_IOERR)
            err->fault = DV_UNKNOWN;
        return false;
    }
    if (mark) {
        g_free(writer->mark);
        writer->mark = g_strdup(mark);
    }
    return true;
}
