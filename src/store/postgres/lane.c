#include "store/postgres/lane.h"

#include "store/postgres/batches.h"
#include "store/postgres/progress.h"
#include "store/postgres/receipts.h"
#include "store/postgres/sequences.h"
#include "store/sql/statement.h"

#define NO_JOINS "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;"

typedef struct pg_lane {
    dv_pg_writer *writer;
    size_t index;
    dv_pg_batcher batcher;
    bool in_transaction;
    dv_pg_marks marks;
    dv_cell furthest[]; /* For each sequence. */
} pg_lane;

dv_lane *dv_pg_open_lane(dv_writer *base, size_t index, G_GNUC_UNUSED dv_error *err)
{
    dv_pg_writer *writer = (dv_pg_writer *)base;
    pg_lane *lane = g_malloc0(sizeof *lane + writer->sequences->len * sizeof(dv_cell));
    lane->writer = writer;
    lane->index = index;
    dv_pg_batcher_init(&lane->batcher, writer);
    pthread_mutex_lock(&writer->lock);
    lane->marks.known = g_strdup(g_hash_table_lookup(writer->marks, GSIZE_TO_POINTER(index)));
    pthread_mutex_unlock(&writer->lock);
    return (dv_lane *)lane;
}

/* For a few thousand keys the planner may hash the whole table, again in each statement. */
static bool should_probe(const dv_pg_writer *writer)
{
    const dv_write_plan *plan = writer->plan;
    const dv_table *table = plan->table;
    bool probes =
        !dv_sql_inserts(plan) && writer->method == DV_PG_BY_ARRAYS && table->key_count > 0;
    for (size_t i = 0; probes && i < table->key_count; i++)
        probes = dv_sql_is_key(plan, &table->columns[table->key[i]]);
    return probes;
}

/* The other methods tell the server what types they send. */
static bool check_copied_types(const pg_lane *lane, dv_error *err)
{
    const dv_write_plan *plan = lane->writer->plan;
    g_autoptr(GString) sql = g_string_new("SELECT ");
    g_autofree const dv_type **types = g_new(const dv_type *, plan->assignment_count);
    for (size_t i = 0; i < plan->assignment_count; i++) {
        g_string_append(sql, i > 0 ? ", " : "");
        dv_sql_add_name(sql, &dv_pg_dialect, plan->assignments[i].column->name);
        types[i] = plan->assignments[i].column->type;
    }
    g_string_append_printf(sql, " FROM %s", lane->writer->table->sql);
    return dv_pg_check_types(lane->batcher.sender.db, sql->str, types, err);
}

/* Constraints are checked with each statement, so that a bad row is found alone and a commit
 * waits for no other lane. A replacement needs those deferred that can be. */
static bool begin(pg_lane *lane, dv_error *err)
{
    dv_pg_sender *sender = &lane->batcher.sender;
    if (lane->in_transaction)
        return true;
    memset(lane->furthest, 0, lane->writer->sequences->len * sizeof(dv_cell));
    sender->must_undo = false;
    g_autofree char *sql = g_strdup_printf(
        "BEGIN; SET CONSTRAINTS ALL %s; %s SELECT pg_current_xact_id();" DV_PG_SAVEPOINT,
        lane->writer->plan->replaces ? "DEFERRED" : "IMMEDIATE",
        should_probe(lane->writer) ? NO_JOINS : "");
    lane->in_transaction = dv_pg_connect(lane->writer->store, &sender->db, err) &&
                           dv_pg_do(sender->db, sql, err) &&
                           (lane->writer->method != DV_PG_BY_COPY || check_copied_types(lane, err));
    return lane->in_transaction;
}

bool dv_pg_write(dv_lane *base, dv_write *write, dv_error *err)
{
    pg_lane *lane = (pg_lane *)base;
    if (!begin(lane, err) || !dv_pg_write_rows(&lane->batcher, write, err))
        return dv_fail_within(err, "cannot write to %s", lane->writer->plan->table->name);
    dv_pg_watch_sequences(lane->writer, write, lane->furthest);
    return true;
}

/* Unlike TRUNCATE, this lets readers go on seeing the old rows. The lock keeps out writers, whose
 * rows the DELETE would not see. */
bool dv_pg_clear(dv_lane *base, dv_error *err)
{
    pg_lane *lane = (pg_lane *)base;
    const char *table = lane->writer->table->sql, *condition = lane->writer->plan->replace_where;
    g_autofree char *lock = g_strdup_printf("LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE", table);
    g_autofree char *deletion =
        dv_sql_deletion(&dv_pg_dialect, lane->writer->plan->table, condition);
    bool locked = begin(lane, err) && dv_pg_do(lane->batcher.sender.db, lock, err);
    g_autoptr(PGresult) deleted =
        locked ? dv_pg_ask(lane->batcher.sender.db, deletion, NULL, err) : NULL;
    return deleted || dv_fail_within(err, "schema.replace%s", condition ? "Where" : "");
}

char *dv_pg_receipt(dv_lane *base, dv_error *err)
{
    pg_lane *lane = (pg_lane *)base;
    return begin(lane, err) ? dv_pg_make_receipt(lane->writer, lane->batcher.sender.db, err) : NULL;
}

bool dv_pg_commit(dv_lane *base, const char *mark, dv_error *err)
{
    pg_lane *lane = (pg_lane *)base;
    if (!begin(lane, err))
        return false;
    PGconn *db = lane->batcher.sender.db;
    if (!dv_pg_move_sequences(lane->writer, db, lane->furthest, err) ||
        (mark && !dv_pg_save_mark(lane->writer, db, lane->index, &lane->marks, mark, err)))
        return false;
    lane->in_transaction = false;
    g_autoptr(PGresult) result = dv_pg_run(db, "COMMIT", err);
    if (!result) {
        err->fault = PQtransactionStatus(db) == PQTRANS_IDLE ? err->fault : DV_UNKNOWN;
        return dv_fail_within(err, "cannot commit");
    }
    if (strcmp(PQcmdStatus(result), "COMMIT") != 0)
        return dv_fail_as(err, DV_INTERNAL, "a transaction that had failed was to be committed");
    g_free(lane->marks.known);
    lane->marks.known = g_steal_pointer(&lane->marks.unanswered);
    return true;
}

void dv_pg_rollback(dv_lane *base)
{
    pg_lane *lane = (pg_lane *)base;
    dv_pg_roll_back(&lane->batcher.sender.db);
    lane->in_transaction = false;
}

void dv_pg_close_lane(dv_lane *base)
{
    pg_lane *lane = (pg_lane *)base;
    dv_pg_batcher_clear(&lane->batcher);
    g_free(lane->marks.known);
    g_free(lane->marks.unanswered);
    g_free(lane);
}
