#include "store/postgres/progress.h"

#include "store/sql/progress.h"

/* Held from before a mark is saved until its commit, so that a reader waits for a commit that is
 * under way, and the table is made and dropped by one at a time. The key spells "davit". */
static const char lock_statement[] = "SET LOCAL idle_in_transaction_session_timeout = '30s';"
                                     "SELECT pg_advisory_xact_lock(x'6461766974'::bigint);"
                                     "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class "
                                     "WHERE oid = to_regclass('" DV_SQL_PROGRESS_TABLE "')";

typedef struct progress_table {
    bool exists, owned;
} progress_table;

static bool lock_table(PGconn *db, progress_table *table, dv_error *err)
{
    g_autoptr(PGresult) row = dv_pg_run(db, lock_statement, err);
    table->exists = PQntuples(row) > 0;
    table->owned = table->exists && dv_pg_is_true(row, 0, 0);
    return row != NULL;
}

static bool read_marks(const dv_pg_writer *writer, PGconn *db, GHashTable *marks, dv_error *err)
{
    g_autofree char *sql = dv_sql_read_marks(writer->job);
    g_autoptr(PGresult) rows = dv_pg_run(db, sql, err);
    for (int i = 0; i < PQntuples(rows); i++)
        g_hash_table_insert(marks, GSIZE_TO_POINTER(dv_pg_integer(rows, i, 1)),
                            g_strdup(PQgetvalue(rows, i, 0)));
    return rows != NULL;
}

static bool delete_marks(const dv_pg_writer *writer, bool owned, dv_error *err)
{
    PGconn *db = writer->store->db;
    g_autofree char *deletion = dv_sql_delete_marks(writer->job);
    g_autoptr(PGresult) others =
        dv_pg_do(db, deletion, err) ? dv_pg_run(db, DV_SQL_COUNT_PROGRESS, err) : NULL;
    return others &&
           (!owned || dv_pg_integer(others, 0, 0) > 0 || dv_pg_do(db, DV_SQL_DROP_PROGRESS, err));
}

static bool visit_table(dv_pg_writer *writer, bool dropping, dv_error *err)
{
    dv_pg *store = writer->store;
    progress_table table;
    g_hash_table_remove_all(writer->marks);
    if (dv_pg_connect(store, &store->db, err) && dv_pg_do(store->db, "BEGIN", err) &&
        lock_table(store->db, &table, err) &&
        (!table.exists || (dropping ? delete_marks(writer, table.owned, err)
                                    : read_marks(writer, store->db, writer->marks, err))) &&
        dv_pg_do(store->db, "COMMIT", err))
        return true;
    dv_pg_roll_back(&store->db);
    return dv_fail_within(err, "cannot use " DV_SQL_PROGRESS_TABLE " (job.state)");
}

static void add_copy(G_GNUC_UNUSED void *lane, void *mark, void *marks)
{
    g_ptr_array_add(marks, g_strdup(mark));
}

bool dv_pg_read_progress(dv_writer *base, GPtrArray *marks, dv_error *err)
{
    dv_pg_writer *writer = (dv_pg_writer *)base;
    pthread_mutex_lock(&writer->lock);
    bool ok = visit_table(writer, false, err);
    g_hash_table_foreach(writer->marks, add_copy, marks);
    pthread_mutex_unlock(&writer->lock);
    return ok;
}

bool dv_pg_drop_progress(dv_writer *base, dv_error *err)
{
    dv_pg_writer *writer = (dv_pg_writer *)base;
    return writer->store->access != DV_ACCESS_WRITE || visit_table(writer, true, err);
}

bool dv_pg_save_mark(const dv_pg_writer *writer, PGconn *db, size_t lane, dv_pg_marks *marks,
                     const char *mark, dv_error *err)
{
    g_autoptr(GHashTable) all = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    progress_table table;
    if (!lock_table(db, &table, err) || !(table.exists ? read_marks(writer, db, all, err)
                                                       : dv_pg_do(db, DV_SQL_CREATE_PROGRESS, err)))
        return dv_fail_within(err, "cannot use " DV_SQL_PROGRESS_TABLE " (job.state)");
    const char *saved = g_hash_table_lookup(all, GSIZE_TO_POINTER(lane));
    if (g_strcmp0(saved, marks->known) != 0 && (!saved || g_strcmp0(saved, marks->unanswered) != 0))
        return dv_fail(err, "another run of this job is writing to %s; let one of them finish",
                       writer->store->base.name);
    g_free(marks->known);
    g_free(marks->unanswered);
    *marks = (dv_pg_marks){g_strdup(saved), g_strdup(mark)};
    g_autofree char *move = dv_sql_move_mark(writer->job, lane, saved, mark);
    return dv_pg_do(db, move, err);
}
