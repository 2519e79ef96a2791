#include "store/mysql/writer.h"

#include "core/bounds.h"
#include "store/mysql/progress.h"
#include "store/mysql/statements.h"
#include "store/mysql/types.h"
#include "store/mysql/values.h"
#include "store/sql/statement.h"

#define MAX_RETRIES 10
#define KEY_RUN_BITS 12
#define LANE_MEMORY (2 * DV_MIB)

static void list_targets(dv_mysql_writer *writer)
{
    const dv_write_plan *plan = writer->plan;
    dv_arena *arena = &writer->store->arena;
    dv_mysql_target *next = dv_arena_new(arena, dv_mysql_target, plan->assignment_count + 1);
    writer->targets = next;
    writer->needs_utc = plan->table->query;
    for (size_t i = 0; i < plan->assignment_count; i++) {
        const dv_assignment *assignment = &plan->assignments[i];
        const dv_column *column = assignment->column;
        const dv_mysql_column *native = &writer->table->columns[column - plan->table->columns];
        bool is_key = plan->mode != DV_INSERT && dv_sql_is_key(plan, column);
        bool is_slot = assignment->value.kind == DV_TERM_SLOT;
        bool is_instant = column->type->code == DV_MYSQL_INSTANT;
        if (plan->mode == DV_DELETE && !is_key && !plan->table->query)
            continue;
        g_autofree char *name = dv_mysql_name(column->name);
        g_autofree char *constant = is_slot || assignment->value.argument_count > 0
                                        ? NULL
                                        : dv_mysql_term_text(&assignment->value);
        writer->needs_utc |= is_instant;
        writer->gives_ids |= native->auto_increment;
        *next++ = (dv_mysql_target){
            .name = dv_arena_copy(arena, dv_slice_of(name)),
            .column = column,
            .value = &assignment->value,
            .constant = constant ? dv_arena_copy(arena, dv_slice_of(constant)) : NULL,
            .is_key = is_key,
            .auto_increment = native->auto_increment,
            /* A trigger may fill a null in; in a TIMESTAMP it can become the present time. */
            .refuses_null = is_slot && native->not_null && !native->auto_increment &&
                            (!writer->table->has_triggers || is_instant),
            .checked = is_slot && dv_mysql_changes_silently(column->type)};
    }
}

static bool has_column(const size_t *columns, size_t count, size_t column)
{
    for (size_t i = 0; i < count; i++)
        if (columns[i] == column)
            return true;
    return false;
}

static bool is_key_index(const dv_write_plan *plan, const dv_mysql_index *index)
{
    bool same = !index->partial && index->count == plan->key_count;
    for (size_t i = 0; same && i < index->count; i++)
        same = has_column(plan->key, plan->key_count, index->columns[i]);
    return same;
}

static bool key_is_unique(const dv_mysql_writer *writer)
{
    for (size_t i = 0; i < writer->table->unique_count; i++)
        if (is_key_index(writer->plan, &writer->table->unique[i]))
            return true;
    return false;
}

/* Whether rows with different keys can affect each other. */
static bool rows_interact(const dv_mysql_writer *writer)
{
    const dv_write_plan *plan = writer->plan;
    const dv_mysql_table *table = writer->table;
    return plan->table->query || table->has_triggers || table->refers_to_itself ||
           ((plan->mode == DV_UPSERT || plan->mode == DV_UPDATE) &&
            table->unique_count > (size_t)key_is_unique(writer));
}

/* A primary key has no nulls, which match nothing, unless it numbers rows itself. */
static bool matches_on_only_key(const dv_mysql_writer *writer)
{
    const dv_table *table = writer->plan->table;
    for (size_t i = 0; i < table->key_count; i++)
        if (writer->table->columns[table->key[i]].auto_increment)
            return false;
    return writer->table->unique_count == 1 && table->key_count > 0 && key_is_unique(writer);
}

/* LOAD DATA makes up a value that is missing, and gives a function only text. */
static bool gives_plain_fields(const dv_mysql_writer *writer)
{
    const dv_write_plan *plan = writer->plan;
    bool has_field = false;
    for (size_t i = 0; i < plan->table->column_count; i++) {
        const dv_assignment *assignment = dv_sql_assignment(plan, i);
        if (assignment ? assignment->value.argument_count > 0 : plan->table->columns[i].required)
            return false;
        has_field |= assignment && assignment->value.kind == DV_TERM_SLOT;
    }
    return has_field && !writer->table->has_triggers;
}

static bool can_go_in_bulk(const dv_mysql_writer *writer)
{
    const dv_write_plan *plan = writer->plan;
    return writer->store->takes_bulk && (plan->mode == DV_INSERT || plan->mode == DV_UPSERT) &&
           !plan->table->query && writer->table->transactional && gives_plain_fields(writer);
}

static dv_mysql_method choose_method(const dv_mysql_writer *writer)
{
    const dv_write_plan *plan = writer->plan;
    if (writer->store->plain)
        return DV_MYSQL_LIST;
    if (plan->table->query || !writer->table->transactional)
        return DV_MYSQL_SINGLY;
    if (plan->mode == DV_INSERT && writer->store->takes_streams && gives_plain_fields(writer))
        return DV_MYSQL_STREAM;
    if (dv_sql_inserts(plan))
        return DV_MYSQL_LIST;
    return key_is_unique(writer) && !rows_interact(writer) && !writer->store->logs_statements
               ? DV_MYSQL_JOIN
               : DV_MYSQL_SINGLY;
}

/* Whether any two rows that meet in the table have equal cells for this column. */
static bool separates_rows(const dv_mysql_writer *writer, size_t column)
{
    const dv_write_plan *plan = writer->plan;
    const dv_mysql_table *table = writer->table;
    if (!dv_sql_slot_of(plan, column) || !table->columns[column].compares_exactly ||
        (plan->table->columns[column].has_default && !table->columns[column].auto_increment) ||
        (plan->mode != DV_INSERT && !has_column(plan->key, plan->key_count, column)))
        return false;
    for (size_t i = 0; dv_sql_inserts(plan) && i < table->unique_count; i++)
        if (!has_column(table->unique[i].columns, table->unique[i].count, column))
            return false;
    return true;
}

/* Neighbouring keys share a lane, so that lanes do not meet on pages that are filled in order. */
static bool hash_run(const dv_writer *base, const dv_cell *cells, uint64_t *hash)
{
    const dv_cell *key = &cells[((const dv_mysql_writer *)base)->key_slot];
    dv_cell run = dv_integer_cell(DV_INT, key->tag == DV_INT ? key->integer >> KEY_RUN_BITS : 0);
    *hash = dv_cell_hash(&run, 0);
    return key->tag == DV_INT;
}

/* Rows that can meet must share a lane. Where no column tells which those are, there is one. */
static void deal_rows(dv_mysql_writer *writer, dv_write_traits *traits)
{
    const dv_write_plan *plan = writer->plan;
    const dv_mysql_table *table = writer->table;
    traits->lanes = 1;
    if (rows_interact(writer) || !table->transactional)
        return;
    for (size_t i = 0; dv_sql_inserts(plan) && i < plan->table->column_count; i++)
        if (table->columns[i].auto_increment && !dv_sql_assignment(plan, i))
            return;
    dv_mysql_index index = {(size_t *)plan->key, plan->key_count, false};
    if (plan->mode == DV_INSERT)
        index = table->unique_count > 0 ? table->unique[0] : (dv_mysql_index){0};
    size_t *key = dv_arena_new(&writer->store->arena, size_t, index.count);
    for (size_t i = 0; i < index.count; i++)
        if (separates_rows(writer, index.columns[i]))
            key[traits->key_count++] = *dv_sql_slot_of(plan, index.columns[i]);
    traits->key = key;
    if (traits->key_count == 1 && index.count == 1 &&
        plan->slots[key[0]].type->kind == DV_KIND_INTEGER) {
        writer->key_slot = key[0];
        traits->hash_key = hash_run;
        traits->writer = (dv_writer *)writer;
    }
    if (traits->key_count > 0 || (plan->mode == DV_INSERT && table->unique_count == 0))
        traits->lanes = writer->store->max_connections;
}

/* Whether the input gives all of a unique index, so that a second copy is refused. */
static bool fills_unique_index(const dv_mysql_writer *writer)
{
    for (size_t i = 0; i < writer->table->unique_count; i++) {
        const dv_mysql_index *index = &writer->table->unique[i];
        if (!index->partial && dv_sql_slots_fill(writer->plan, index->columns, index->count))
            return true;
    }
    return false;
}

/* The server looks at names, functions and privileges, and runs nothing. */
static bool check_statements(const dv_mysql_writer *writer, MYSQL *db, dv_error *err)
{
    const dv_write_plan *plan = writer->plan;
    if (mysql_select_db(db, plan->table->keyspace))
        return dv_mysql_fail(db, err);
    g_autofree char *clearing =
        plan->replaces ? dv_sql_deletion(&dv_mysql_dialect, plan->table, plan->replace_where)
                       : NULL;
    g_autoptr(MYSQL_STMT) first = clearing ? dv_mysql_prepare(db, clearing, err) : NULL;
    if (clearing && !first)
        return dv_fail(err, "cannot replace rows of %s: %s", plan->table->name, err->text);

    g_autofree dv_cell *cells = g_new(dv_cell, plan->slot_count + 1);
    for (size_t i = 0; i < plan->slot_count; i++)
        cells[i] = (dv_cell){.tag = DV_NULL};
    dv_buffer sql = {0};
    dv_mysql_add_single(&sql, writer, cells);
    dv_buffer_add_byte(&sql, '\0');
    g_autoptr(MYSQL_STMT) second = dv_mysql_prepare(db, sql.data, err);
    dv_buffer_clear(&sql);
    return second || dv_fail(err, "cannot write to %s: %s", plan->table->name, err->text);
}

/* A table's key to itself does harm only where some of its rows are to stay. */
static bool check_deletion(const dv_write_plan *plan, MYSQL *db, dv_error *err)
{
    g_autofree char *database = dv_mysql_string(plan->table->keyspace);
    g_autofree char *name = dv_mysql_string(plan->table->name);
    g_autoptr(MYSQL_RES) children = dv_mysql_ask(
        db, err,
        "SELECT table_name FROM information_schema.referential_constraints WHERE "
        "unique_constraint_schema = %s AND referenced_table_name = %s AND delete_rule NOT IN "
        "('RESTRICT', 'NO ACTION') AND (%d OR constraint_schema <> unique_constraint_schema OR "
        "table_name <> referenced_table_name)",
        database, name, plan->replace_where != NULL);
    MYSQL_ROW child = children ? mysql_fetch_row(children) : NULL;
    if (child)
        return dv_fail(err,
                       "replacing rows would also change others in %s, by its foreign key's ON "
                       "DELETE; schema.mode = upsert keeps the rows that it refers to",
                       child[0]);
    return children != NULL;
}

static bool check_plan(const dv_mysql_writer *writer, dv_error *err)
{
    const dv_write_plan *plan = writer->plan;
    if (writer->store->plain)
        return (plan->mode == DV_INSERT && !plan->table->query && !plan->replaces) ||
               dv_fail(err, "store.mysql.plain only inserts; leave out schema.mode, schema.query "
                            "and schema.replace");
    for (size_t i = 0; plan->table->query && i < plan->table->column_count; i++)
        if (!dv_sql_assignment(plan, i))
            return dv_fail(err, "no field fills the parameter %s of schema.query",
                           plan->table->columns[i].name);
    if (plan->table->query || writer->table->imagined)
        return true;
    if (plan->replaces && !writer->table->transactional)
        return dv_fail(err,
                       "the engine of %s has no transactions to replace rows in; schema.truncate "
                       "empties the table before the load instead",
                       plan->table->name);
    if ((plan->mode == DV_UPSERT || plan->mode == DV_IGNORE) && !key_is_unique(writer))
        return dv_sql_fail_for_index(err);
    MYSQL *db = dv_mysql_session(writer->store, err);
    return db && check_statements(writer, db, err) &&
           (!plan->replaces || check_deletion(plan, db, err));
}

dv_writer *dv_mysql_open_writer(dv_store *base, dv_write_plan *plan, const char *job,
                                G_GNUC_UNUSED size_t memory, dv_write_traits *traits, dv_error *err)
{
    dv_mysql *store = (dv_mysql *)base;
    if (!dv_sql_check_plan(plan, err))
        return NULL;
    for (size_t i = 0; i < plan->slot_count; i++)
        if (!plan->slots[i].type)
            plan->slots[i].type = dv_plain_type(DV_KIND_ANY);
    g_autofree char *name = dv_mysql_table_name(plan->table);
    dv_mysql_writer *writer = g_new(dv_mysql_writer, 1);
    *writer = (dv_mysql_writer){.store = store,
                                .plan = plan,
                                .table = plan->table->native,
                                .name = dv_arena_copy(&store->arena, dv_slice_of(name)),
                                .marks = g_ptr_array_new_with_free_func(g_free),
                                .turn = PTHREAD_MUTEX_INITIALIZER};
    list_targets(writer);
    writer->method = choose_method(writer);
    writer->tries_bulk = can_go_in_bulk(writer);
    writer->guards_key = writer->table->unique_count > 1;
    if (!check_plan(writer, err) || !dv_mysql_open_progress(writer, job, err)) {
        dv_mysql_close_writer((dv_writer *)writer);
        return NULL;
    }
    *traits = (dv_write_traits){.transactional = writer->table->transactional,
                                .keeps_progress = writer->job != NULL,
                                .adds_copies = plan->table->query || (plan->mode == DV_INSERT &&
                                                                      !fills_unique_index(writer)),
                                .max_retries = MAX_RETRIES};
    deal_rows(writer, traits);
    traits->adds_copies |= traits->hash_key && dv_sql_inserts(plan);
    traits->repeatable = dv_sql_is_idempotent(plan) && traits->transactional &&
                         !writer->table->is_view && !rows_interact(writer) &&
                         matches_on_only_key(writer);
    traits->memory = traits->lanes * LANE_MEMORY;
    return (dv_writer *)writer;
}

void dv_mysql_close_writer(dv_writer *base)
{
    dv_mysql_writer *writer = (dv_mysql_writer *)base;
    if (!writer)
        return;
    dv_mysql_close_progress(writer);
    g_ptr_array_unref(writer->marks);
    g_free(writer);
}
