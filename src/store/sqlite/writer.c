#include "store/sqlite/writer.h"

#include "core/bounds.h"
#include "store/sqlite/feed.h"
#include "store/sqlite/progress.h"
#include "store/sqlite/types.h"

/* Appended pages are written once, so they may as well stay within the processor's cache. */
#define APPEND_CACHE (DV_MIB / 2)
/* Rows in a transaction that each bad row may undo, so that it has to be written again. */
#define FRAGILE_WINDOW_ROWS 2048
#define MAX_RETRIES 2

/* An OR clause overrides the table's ON CONFLICT clauses, which would drop or replace rows
 * unseen. It overrides those in triggers too, so it is given only where it is needed. */
static const char *modifier_for(const dv_sqlite_writer *writer, bool fed)
{
    if (fed)
        return "OR FAIL";
    return writer->table->has_conflict_clauses ? "OR ABORT" : NULL;
}

sqlite3_stmt *dv_sqlite_prepare_write(const dv_sqlite_writer *writer, dv_write_mode mode,
                                      const bool *unset, bool fed, dv_error *err)
{
    const dv_write_plan *plan = writer->plan;
    if (plan->table->query)
        return dv_sqlite_prepare(writer->store->db, plan->table->query, err);
    g_autofree char *sql = dv_sql_statement_text(&(dv_sql_statement){
        .dialect = &dv_sqlite_dialect,
        .plan = plan,
        .mode = mode,
        .unset = unset,
        .modifier = modifier_for(writer, fed),
        .source = fed ? DV_SQLITE_FEED : NULL,
    });
    return dv_sqlite_prepare(writer->store->db, sql, err);
}

static sqlite3_stmt *prepare_deletion(dv_sqlite *store, const dv_table *table,
                                      const char *condition, dv_error *err)
{
    if (((const dv_sqlite_table *)table->native)->deletes_spread) {
        dv_fail(err,
                "deleting the rows of %s would change another table, by a foreign key's ON DELETE; "
                "use schema.mode = upsert",
                table->name);
        return NULL;
    }
    if (condition && ((const dv_sqlite_table *)table->native)->deletes_spread_within) {
        dv_sql_fail_for_own_key(err);
        return NULL;
    }
    g_autofree char *sql = dv_sql_deletion(&dv_sqlite_dialect, table, condition);
    sqlite3_stmt *deletion = dv_sqlite_prepare(store->db, sql, err);
    if (!deletion && condition)
        dv_fail_within(err, "schema.replaceWhere");
    return deletion;
}

bool dv_sqlite_delete_rows(dv_sqlite *store, const dv_table *table, const char *condition,
                           dv_error *err)
{
    g_autoptr(sqlite3_stmt) deletion = prepare_deletion(store, table, condition, err);
    if (!deletion)
        return false;
    sqlite3_step(deletion);
    return dv_sqlite_finished(deletion, err) ||
           dv_fail_within(err, "cannot delete the rows of %s", table->name);
}

static bool check_statement(const dv_sqlite_writer *writer, dv_error *err)
{
    const dv_write_plan *plan = writer->plan;
    for (size_t i = 0; plan->table->query && i < plan->assignment_count; i++)
        if (plan->assignments[i].value.kind != DV_TERM_SLOT)
            return dv_fail(err, "with schema.query, put constants and functions in the query, "
                                "and not in schema.mapping");
    if (writer->table->imagined)
        return true;
    if (plan->replaces) {
        g_autoptr(sqlite3_stmt) deletion =
            prepare_deletion(writer->store, plan->table, plan->replace_where, err);
        if (!deletion)
            return false;
    }
    g_autoptr(sqlite3_stmt) statement =
        dv_sqlite_prepare_write(writer, plan->mode, NULL, false, err);
    if (statement)
        return true;
    if (strstr(err->text, "ON CONFLICT clause does not match"))
        dv_sql_fail_for_index(err);
    return dv_fail_within(err, "cannot write to %s", plan->table->name);
}

static void choose_method(dv_sqlite_writer *writer)
{
    const dv_sqlite_table *table = writer->table;
    const dv_write_plan *plan = writer->plan;
    bool changes_rows = plan->mode != DV_INSERT && plan->mode != DV_IGNORE;
    bool cascades = changes_rows && table->referred_to;
    bool is_query = plan->table->query;
    writer->defers_keys = is_query || (table->schema_defers_keys &&
                                       (table->refers || cascades || table->has_triggers));
    /* Keys that the deletion breaks stay broken until their rows are back: only the commit can
     * tell. */
    if (plan->replaces && table->referred_to)
        writer->defers_keys = false;
    writer->undoes_rows =
        is_query || table->has_triggers || (cascades && table->schema_has_triggers);
    writer->in_bulk = table->ordinary && !writer->undoes_rows && !table->refers && !cascades &&
                      (plan->mode == DV_INSERT || plan->mode == DV_UPSERT);
}

/* Whether the input gives every column of a unique index, so that a second copy is refused. */
static bool fills_unique_index(const dv_sqlite_writer *writer)
{
    return dv_sql_slots_fill(writer->plan, writer->table->unique, writer->table->unique_width);
}

/* Sorting is safe where rows meet only in one unique index, and rows that are equal there are
 * equal for the sort too. A default, such as the next rowid, is a key that the sort cannot see. */
static bool can_sort(const dv_sqlite_writer *writer)
{
    const dv_sqlite_table *table = writer->table;
    const dv_write_plan *plan = writer->plan;
    bool matches = plan->mode != DV_INSERT;
    bool inserts = dv_sql_inserts(plan);
    if (!table->ordinary || writer->undoes_rows || table->refers_to_itself ||
        table->unique_count != 1 || !table->unique_is_binary || !fills_unique_index(writer) ||
        (matches && (table->referred_to || plan->key_count != table->unique_width)))
        return false;
    for (size_t i = 0; i < table->unique_width; i++) {
        const dv_column *column = &plan->table->columns[table->unique[i]];
        if (column->type->kind == DV_KIND_ANY || (inserts && column->has_default) ||
            (matches && !dv_sql_is_key(plan, column)))
            return false;
    }
    return true;
}

/* Not where a row's fate can hang on other rows. */
static bool is_repeatable(const dv_sqlite_writer *writer)
{
    const dv_sqlite_table *table = writer->table;
    return dv_sql_is_idempotent(writer->plan) && table->ordinary && !writer->undoes_rows &&
           !table->refers_to_itself && table->unique_count <= 1;
}

static dv_write_traits choose_traits(dv_sqlite_writer *writer, size_t memory)
{
    const dv_sqlite_table *table = writer->table;
    const dv_write_plan *plan = writer->plan;
    dv_write_traits traits = {
        .lanes = 1,
        .transactional = true,
        .keeps_progress = writer->job,
        .repeatable = is_repeatable(writer),
        .adds_copies =
            plan->table->query || (plan->mode == DV_INSERT && !fills_unique_index(writer)),
        .window_rows = writer->undoes_rows && table->schema_rolls_back ? FRAGILE_WINDOW_ROWS : 0,
        .max_retries = MAX_RETRIES,
    };
    bool only_appends = writer->in_bulk && !table->has_indexes &&
                        !(table->key_is_rowid && dv_sql_assignment(plan, plan->table->key[0]));
    if (can_sort(writer)) {
        writer->key = g_new(size_t, table->unique_width);
        for (size_t i = 0; i < table->unique_width; i++)
            writer->key[i] = *dv_sql_slot_of(plan, table->unique[i]);
        traits.key = writer->key;
        traits.key_count = table->unique_width;
        traits.order = DV_KEY_ORDER;
        writer->cache = memory / 8;
    } else {
        writer->cache = only_appends ? APPEND_CACHE : memory / 4;
    }
    traits.memory = writer->cache + writer->cache / 8;
    return traits;
}

dv_writer *dv_sqlite_open_writer(dv_store *base, dv_write_plan *plan, const char *job,
                                 size_t memory, dv_write_traits *traits, dv_error *err)
{
    dv_sqlite *store = (dv_sqlite *)base;
    for (size_t i = 0; i < plan->slot_count; i++)
        if (!plan->slots[i].type)
            plan->slots[i].type = dv_sqlite_type("", false, &store->arena);
    dv_sqlite_writer *writer = g_new(dv_sqlite_writer, 1);
    *writer = (dv_sqlite_writer){
        .store = store, .plan = plan, .table = plan->table->native, .job = g_strdup(job)};
    choose_method(writer);
    if (!dv_sql_check_plan(plan, err) || !check_statement(writer, err) ||
        !dv_sqlite_read_mark(writer, err)) {
        dv_sqlite_close_writer((dv_writer *)writer);
        return NULL;
    }
    *traits = choose_traits(writer, memory);
    return (dv_writer *)writer;
}

void dv_sqlite_close_writer(dv_writer *base)
{
    dv_sqlite_writer *writer = (dv_sqlite_writer *)base;
    if (!writer)
        return;
    g_free(writer->key);
    g_free(writer->job);
    g_free(writer->mark);
    g_free(writer);
}
