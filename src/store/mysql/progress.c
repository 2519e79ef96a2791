#include "store/mysql/progress.h"

#include <mysqld_error.h>

#include "store/sql/progress.h"

#define MAX_LANES 256
#define CREATE_TABLE                                                                           \
    "CREATE TABLE IF NOT EXISTS %s (job VARBINARY(255) NOT NULL, lane INTEGER NOT NULL, mark " \
    "LONGBLOB NOT NULL, PRIMARY KEY (job, lane)) ENGINE = InnoDB"

static bool lacks_partitions(unsigned code)
{
    return code == ER_PARSE_ERROR || code == ER_FEATURE_DISABLED || code == ER_NOT_SUPPORTED_YET ||
           code == ER_OPTION_PREVENTS_STATEMENT || code == ER_CHECK_NOT_IMPLEMENTED;
}

/* A crash or a full disk can leave the table's file without the table, and no statement removes it.
 * A CREATE that then meets that file can leave MariaDB unable to recover from its next crash. So
 * where the server has partitions, the file gets a new name each time. */
bool dv_mysql_make_progress(const dv_mysql_writer *writer, MYSQL *db, dv_error *err)
{
    if (!writer->owns_progress ||
        dv_mysql_runf(db, err, CREATE_TABLE " PARTITION BY KEY (job) (PARTITION p%08x)",
                      writer->progress, g_random_int()))
        return true;
    return lacks_partitions(mysql_errno(db)) &&
           dv_mysql_runf(db, err, CREATE_TABLE, writer->progress);
}

static bool may_use_table(const dv_mysql_writer *writer, MYSQL *db, dv_error *err)
{
    const char *table = writer->progress;
    return dv_mysql_runf(db, err,
                         "INSERT INTO %s SELECT * FROM %s WHERE 0; UPDATE %s SET lane = 0 WHERE 0; "
                         "DELETE FROM %s WHERE 0",
                         table, table, table, table);
}

bool dv_mysql_open_progress(dv_mysql_writer *writer, const char *job, dv_error *err)
{
    dv_mysql *store = writer->store;
    dv_table table = {.keyspace = writer->plan->table->keyspace, .name = DV_SQL_PROGRESS_TABLE};
    if (!job || store->access != DV_ACCESS_WRITE || !writer->table->transactional ||
        !table.keyspace)
        return true;
    MYSQL *db = dv_mysql_session(store, err);
    if (!db)
        return false;
    g_autofree char *name = dv_mysql_table_name(&table), *string = dv_mysql_string(job);
    writer->progress = dv_arena_copy(&store->arena, dv_slice_of(name));
    writer->owns_progress = true;
    writer->owns_progress = dv_mysql_make_progress(writer, db, err);
    if ((writer->owns_progress || dv_mysql_is_denial(mysql_errno(db))) &&
        may_use_table(writer, db, err)) {
        writer->job = dv_arena_copy(&store->arena, dv_slice_of(string));
        return true;
    }
    /* Another job that ends may just have dropped it. */
    if (mysql_errno(db) == ER_NO_SUCH_TABLE && writer->owns_progress)
        return dv_mysql_open_progress(writer, job, err);
    if (mysql_errno(db) != ER_NO_SUCH_TABLE && !dv_mysql_is_denial(mysql_errno(db)))
        return dv_fail_within(err, "cannot keep progress in %s", name);
    dv_note(store->notes, DV_INFO,
            "This user cannot keep progress in %s, so a commit that is cut off leaves its rows in "
            "doubt",
            name);
    return true;
}

/* The lock keeps out another job's first mark. Where it is not to be had, the table stays. */
void dv_mysql_close_progress(dv_mysql_writer *writer)
{
    dv_error ignored;
    MYSQL *db = writer->owns_progress ? dv_mysql_session(writer->store, &ignored) : NULL;
    if (!db)
        return;
    g_autofree char *any = g_strdup_printf("SELECT 1 FROM %s LIMIT 1", writer->progress);
    uint64_t used;
    if (dv_mysql_ask_number(db, any, &used, &ignored) && !used &&
        dv_mysql_runf(db, &ignored, "SET lock_wait_timeout = 1; LOCK TABLES %s WRITE",
                      writer->progress) &&
        dv_mysql_ask_number(db, any, &used, &ignored) && !used)
        dv_mysql_runf(db, &ignored, "DROP TABLE %s", writer->progress);
    dv_mysql_run(db, "UNLOCK TABLES; SET lock_wait_timeout = DEFAULT", &ignored);
}

static bool read_marks(dv_mysql_writer *writer, GPtrArray *marks, dv_error *err)
{
    MYSQL *db = dv_mysql_session(writer->store, err);
    if (!db)
        return false;
    /* A locking read waits for a commit that is still on its way. */
    g_autoptr(MYSQL_RES) result =
        dv_mysql_ask(db, err, "SELECT mark, lane FROM %s WHERE job = %s LOCK IN SHARE MODE",
                     writer->progress, writer->job);
    if (!result)
        return mysql_errno(db) == ER_NO_SUCH_TABLE ||
               dv_fail_within(err, "cannot read the job's progress");
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));) {
        g_ptr_array_add(marks, g_strdup(row[0]));
        uint64_t lane = g_ascii_strtoull(row[1], NULL, 10);
        if (writer->started || lane >= MAX_LANES)
            continue;
        g_ptr_array_set_size(writer->marks, (int)MAX(writer->marks->len, lane + 1));
        g_free(writer->marks->pdata[lane]);
        writer->marks->pdata[lane] = g_strdup(row[0]);
    }
    return true;
}

bool dv_mysql_read_progress(dv_writer *base, GPtrArray *marks, dv_error *err)
{
    dv_mysql_writer *writer = (dv_mysql_writer *)base;
    pthread_mutex_lock(&writer->store->lock);
    bool ok = read_marks(writer, marks, err);
    pthread_mutex_unlock(&writer->store->lock);
    return ok;
}

bool dv_mysql_drop_progress(dv_writer *base, dv_error *err)
{
    dv_mysql_writer *writer = (dv_mysql_writer *)base;
    g_ptr_array_set_size(writer->marks, 0);
    MYSQL *db = dv_mysql_session(writer->store, err);
    return db && (dv_mysql_runf(db, err, "DELETE FROM %s WHERE job = %s", writer->progress,
                                writer->job) ||
                  mysql_errno(db) == ER_NO_SUCH_TABLE);
}

static bool settle_doubt(const dv_mysql_writer *writer, MYSQL *db, dv_mysql_mark *own,
                         dv_error *err)
{
    g_autoptr(MYSQL_RES) result =
        dv_mysql_ask(db, err, "SELECT mark FROM %s WHERE job = %s AND lane = %zu FOR UPDATE",
                     writer->progress, writer->job, own->lane);
    if (!result)
        return false;
    MYSQL_ROW row = mysql_fetch_row(result);
    if (row && strcmp(row[0], own->doubted) == 0) {
        g_free(own->saved);
        own->saved = g_steal_pointer(&own->doubted);
    }
    g_clear_pointer(&own->doubted, g_free);
    return true;
}

static bool write_mark(const dv_mysql_writer *writer, MYSQL *db, const dv_mysql_mark *own,
                       const char *mark, dv_error *err)
{
    g_autofree char *next = dv_mysql_string(mark);
    if (!own->saved)
        return dv_mysql_runf(db, err, "INSERT INTO %s (job, lane, mark) VALUES (%s, %zu, %s)",
                             writer->progress, writer->job, own->lane, next);
    g_autofree char *previous = dv_mysql_string(own->saved);
    return dv_mysql_runf(db, err,
                         "UPDATE %s SET mark = %s WHERE job = %s AND lane = %zu AND mark = %s",
                         writer->progress, next, writer->job, own->lane, previous) &&
           (dv_mysql_rows_matched(db) == 1 || dv_reject(err, "moved"));
}

bool dv_mysql_move_mark(const dv_mysql_writer *writer, MYSQL *db, dv_mysql_mark *own,
                        const char *mark, dv_error *err)
{
    if ((!own->doubted || settle_doubt(writer, db, own, err)) &&
        write_mark(writer, db, own, mark, err))
        return true;
    if (err->fault == DV_BAD_ROW)
        return dv_fail(err, "another run of this job is writing to the table; let one finish");
    if (mysql_errno(db) == ER_NO_SUCH_TABLE && writer->owns_progress && !own->saved)
        return dv_fail_as(err, DV_TRANSIENT, "a job that ended took %s with it", writer->progress);
    return dv_fail_within(err, "cannot save the job's progress");
}
