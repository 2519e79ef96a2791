#include "store/sqlite/rows.h"

/* Rows passed in looking for one, from which the lack of an index is worth a warning. */
#define LONG_SCAN 2000

/* Those of one shape, each prepared when first needed. */
typedef struct statements {
    sqlite3_stmt *single[DV_DELETE + 1];
    sqlite3_stmt *fed;
} statements;

static void free_statements(void *data)
{
    statements *set = data;
    for (size_t i = 0; i < G_N_ELEMENTS(set->single); i++)
        sqlite3_finalize(set->single[i]);
    sqlite3_finalize(set->fed);
    g_free(set);
}

bool dv_sqlite_rows_init(dv_sqlite_rows *rows, const dv_sqlite_writer *writer, dv_error *err)
{
    const dv_write_plan *plan = writer->plan;
    sqlite3 *db = writer->store->db;
    *rows = (dv_sqlite_rows){
        .writer = writer,
        .db = db,
        .feed = {.shapes = &rows->shapes, .checks = &rows->checks},
        .cause = g_string_new(NULL),
        .detail = g_string_new(NULL),
    };
    dv_sql_shapes_init(&rows->shapes, plan, free_statements);
    dv_sqlite_checks_init(&rows->checks, plan);
    rows->save = dv_sqlite_prepare(db, "SAVEPOINT one_row", err);
    rows->undo = dv_sqlite_prepare(db, "ROLLBACK TO one_row", err);
    rows->release = dv_sqlite_prepare(db, "RELEASE one_row", err);
    return rows->save && rows->undo && rows->release && dv_sqlite_attach_feed(db, &rows->feed, err);
}

void dv_sqlite_rows_clear(dv_sqlite_rows *rows)
{
    dv_sql_shapes_clear(&rows->shapes);
    dv_sqlite_checks_clear(&rows->checks);
    sqlite3_finalize(rows->save);
    sqlite3_finalize(rows->undo);
    sqlite3_finalize(rows->release);
    dv_sqlite_detach_feed(rows->db);
    g_string_free(rows->cause, TRUE);
    g_string_free(rows->detail, TRUE);
}

bool dv_sqlite_has_broken_keys(sqlite3 *db)
{
    int broken = 0, most = 0;
    sqlite3_db_status(db, SQLITE_DBSTATUS_DEFERRED_FKS, &broken, &most, 0);
    return broken;
}

static dv_sql_shape *shape_of(dv_sqlite_rows *rows, const dv_cell *cells)
{
    dv_sql_shape *shape = dv_sql_shape_of(&rows->shapes, cells);
    if (!shape->statements)
        shape->statements = g_new0(statements, 1);
    return shape;
}

static dv_sqlite_verdict refuse(dv_sqlite_rows *rows, const char *cause, const char *detail)
{
    g_string_assign(rows->cause, cause);
    g_string_assign(rows->detail, detail);
    rows->broke_key = false;
    return DV_SQLITE_REFUSED;
}

static dv_sqlite_verdict refuse_slot(dv_sqlite_rows *rows, size_t slot, const char *reason)
{
    g_autofree char *cause =
        g_strdup_printf("column %s: %s", rows->writer->plan->slots[slot].name, reason);
    return refuse(rows, cause, "");
}

/* The constraints that OR FAIL governs. Their messages hold only names. */
static bool is_plain_constraint(int code)
{
    return code == SQLITE_CONSTRAINT_PRIMARYKEY || code == SQLITE_CONSTRAINT_UNIQUE ||
           code == SQLITE_CONSTRAINT_ROWID || code == SQLITE_CONSTRAINT_NOTNULL ||
           code == SQLITE_CONSTRAINT_CHECK;
}

static dv_sqlite_verdict judge_error(dv_sqlite_rows *rows, dv_error *err)
{
    int code = sqlite3_extended_errcode(rows->db);
    const char *message = sqlite3_errmsg(rows->db);
    if (is_plain_constraint(code) || code == SQLITE_CONSTRAINT_FOREIGNKEY ||
        code == SQLITE_CONSTRAINT_DATATYPE || code == SQLITE_MISMATCH || code == SQLITE_TOOBIG)
        return refuse(rows, message, "");
    if (code == SQLITE_CONSTRAINT_TRIGGER)
        return refuse(rows, "a trigger or a foreign key's action refused the row", message);
    if (code == SQLITE_ERROR || sqlite3_errcode(rows->db) == SQLITE_CONSTRAINT)
        return refuse(rows, "SQLite refused the row", message);
    dv_sqlite_fail(rows->db, err);
    return DV_SQLITE_FAILED;
}

static void bind_row(sqlite3_stmt *statement, const dv_write_plan *plan, const dv_cell *cells)
{
    if (plan->table->query) {
        for (size_t i = 0; i < plan->assignment_count; i++) {
            const dv_assignment *assignment = &plan->assignments[i];
            dv_sqlite_bind(statement, (int)(assignment->column - plan->table->columns) + 1,
                           &cells[assignment->value.slot]);
        }
        return;
    }
    int count = sqlite3_bind_parameter_count(statement);
    for (int i = 0; i < count; i++)
        dv_sqlite_bind(statement, i + 1, &cells[i]);
}

static void warn_of_scans(dv_sqlite_rows *rows, sqlite3_stmt *statement)
{
    if (rows->warned_of_scans ||
        sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_FULLSCAN_STEP, 1) < LONG_SCAN)
        return;
    rows->warned_of_scans = true;
    dv_note(rows->writer->store->notes, DV_WARNING,
            "SQLite reads a whole table for each row; index the columns that rows are matched on");
}

static dv_sqlite_verdict run_single(dv_sqlite_rows *rows, const dv_sql_shape *shape,
                                    dv_write_mode mode, const dv_cell *cells, dv_error *err)
{
    const dv_sqlite_writer *writer = rows->writer;
    sqlite3_stmt **statement = &((statements *)shape->statements)->single[mode];
    if (!*statement)
        *statement = dv_sqlite_prepare_write(writer, mode, shape->unset, false, err);
    if (!*statement)
        return DV_SQLITE_FAILED;
    bind_row(*statement, writer->plan, cells);
    int64_t before = sqlite3_total_changes64(rows->db);
    while (sqlite3_step(*statement) == SQLITE_ROW)
        continue;
    if (sqlite3_reset(*statement) != SQLITE_OK)
        return judge_error(rows, err);
    warn_of_scans(rows, *statement);
    /* A view changes only through its triggers, which sqlite3_changes does not count. */
    bool changed = writer->table->ordinary ? sqlite3_changes(rows->db) > 0
                                           : sqlite3_total_changes64(rows->db) > before;
    return changed ? DV_SQLITE_APPLIED : DV_SQLITE_PASSED_OVER;
}

/* ON CONFLICT would hold a row that exists to the constraints of a new one, though its unset
 * columns have values. So an upsert is an update first. */
static dv_sqlite_verdict run_mode(dv_sqlite_rows *rows, const dv_cell *cells, dv_error *err)
{
    const dv_write_plan *plan = rows->writer->plan;
    const dv_sql_shape *shape = shape_of(rows, cells);
    if (plan->mode != DV_UPSERT || plan->table->query)
        return run_single(rows, shape, plan->mode, cells, err);
    dv_sqlite_verdict verdict = run_single(rows, shape, DV_UPDATE, cells, err);
    return verdict == DV_SQLITE_PASSED_OVER ? run_single(rows, shape, DV_INSERT, cells, err)
                                            : verdict;
}

static bool run(sqlite3_stmt *statement, dv_error *err)
{
    sqlite3_step(statement);
    return dv_sqlite_finished(statement, err);
}

static dv_sqlite_verdict run_in_savepoint(dv_sqlite_rows *rows, const dv_cell *cells,
                                          bool check_keys, dv_error *err)
{
    if (!run(rows->save, err))
        return DV_SQLITE_FAILED;
    dv_sqlite_verdict verdict = run_mode(rows, cells, err);
    if (verdict == DV_SQLITE_FAILED || sqlite3_get_autocommit(rows->db))
        return verdict;
    if (verdict != DV_SQLITE_REFUSED && check_keys && dv_sqlite_has_broken_keys(rows->db)) {
        verdict = refuse(rows, "FOREIGN KEY constraint failed", "");
        rows->broke_key = true;
    }
    if ((verdict == DV_SQLITE_REFUSED && !run(rows->undo, err)) || !run(rows->release, err))
        return DV_SQLITE_FAILED;
    return verdict;
}

dv_sqlite_verdict dv_sqlite_apply_one(dv_sqlite_rows *rows, const dv_cell *cells, bool check_keys,
                                      dv_error *err)
{
    size_t slot;
    const char *reason = dv_sqlite_check_row(&rows->checks, cells, &slot);
    if (reason)
        return refuse_slot(rows, slot, reason);
    if (rows->writer->undoes_rows || check_keys)
        return run_in_savepoint(rows, cells, check_keys, err);
    return run_mode(rows, cells, err);
}

bool dv_sqlite_apply_many(dv_sqlite_rows *rows, const dv_row **at, const dv_row *end)
{
    const dv_row *first = *at;
    size_t slot;
    if (dv_sqlite_check_row(&rows->checks, first->cells, &slot))
        return true;
    const dv_sql_shape *shape = shape_of(rows, first->cells);
    const dv_write_plan *plan = rows->writer->plan;
    statements *set = shape->statements;
    if (!set->fed) {
        if (!dv_sql_has_values(&(dv_sql_statement){.plan = plan, .unset = shape->unset}))
            return true;
        dv_error err;
        set->fed = dv_sqlite_prepare_write(rows->writer, plan->mode, shape->unset, true, &err);
        if (!set->fed)
            return false;
    }
    rows->feed.at = first;
    rows->feed.end = end;
    rows->feed.shape = shape;
    sqlite3_step(set->fed);
    bool stopped_cleanly = sqlite3_reset(set->fed) == SQLITE_OK ||
                           is_plain_constraint(sqlite3_extended_errcode(rows->db));
    *at = rows->feed.at;
    return stopped_cleanly && sqlite3_changes64(rows->db) == *at - first;
}
