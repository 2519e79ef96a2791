#include "store/sql/statement.h"

const dv_assignment *dv_sql_assignment(const dv_write_plan *plan, size_t column)
{
    for (size_t i = 0; i < plan->assignment_count; i++)
        if (plan->assignments[i].column == &plan->table->columns[column])
            return &plan->assignments[i];
    return NULL;
}

const size_t *dv_sql_slot_of(const dv_write_plan *plan, size_t column)
{
    const dv_assignment *assignment = dv_sql_assignment(plan, column);
    return assignment && assignment->value.kind == DV_TERM_SLOT ? &assignment->value.slot : NULL;
}

bool dv_sql_slots_fill(const dv_write_plan *plan, const size_t *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!dv_sql_slot_of(plan, columns[i]))
            return false;
    return count > 0;
}

bool dv_sql_inserts(const dv_write_plan *plan)
{
    return plan->mode != DV_UPDATE && plan->mode != DV_DELETE;
}

bool dv_sql_is_key(const dv_write_plan *plan, const dv_column *column)
{
    for (size_t i = 0; i < plan->key_count; i++)
        if (&plan->table->columns[plan->key[i]] == column)
            return true;
    return false;
}

bool dv_sql_check_plan(const dv_write_plan *plan, dv_error *err)
{
    for (size_t i = 0; i < plan->assignment_count; i++)
        if (plan->assignments[i].write_time || plan->assignments[i].ttl)
            return dv_fail(err, "this database has no write times or TTLs; take them out of "
                                "schema.mapping and the other schema settings");
    if (plan->mode == DV_INSERT || plan->table->query)
        return true;
    if (plan->key_count == 0)
        return dv_fail(err,
                       "table %s has no primary key for schema.mode to match rows on; "
                       "name the columns in schema.key",
                       plan->table->name);
    for (size_t i = 0; i < plan->key_count; i++)
        if (!dv_sql_assignment(plan, plan->key[i]))
            return dv_fail(err,
                           "schema.mode matches rows on column %s, which no field fills; "
                           "add it to schema.mapping, or change schema.key",
                           plan->table->columns[plan->key[i]].name);
    return true;
}

static bool has_value(const dv_sql_statement *statement, const dv_assignment *assignment)
{
    const dv_term *value = &assignment->value;
    return value->kind != DV_TERM_SLOT || !statement->unset || !statement->unset[value->slot];
}

bool dv_sql_has_values(const dv_sql_statement *statement)
{
    for (size_t i = 0; i < statement->plan->assignment_count; i++)
        if (has_value(statement, &statement->plan->assignments[i]))
            return true;
    return false;
}

/* The table, called `t` so that no name of a user's can hide it. */
static void add_target(GString *sql, const dv_sql_statement *statement)
{
    dv_sql_add_table(sql, statement->dialect, statement->plan->table);
    g_string_append(sql, " AS t");
}

static void add_insert(GString *sql, const dv_sql_statement *statement)
{
    const dv_write_plan *plan = statement->plan;
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new(NULL);
    for (size_t i = 0; i < plan->assignment_count; i++) {
        const dv_assignment *assignment = &plan->assignments[i];
        if (!has_value(statement, assignment))
            continue;
        if (names->len > 0) {
            g_string_append(names, ", ");
            g_string_append(values, ", ");
        }
        dv_sql_add_name(names, statement->dialect, assignment->column->name);
        dv_sql_add_term(values, statement->dialect, &assignment->value, statement->source);
    }
    g_string_append_printf(sql, "INSERT %s INTO ", statement->modifier ? statement->modifier : "");
    add_target(sql, statement);
    if (names->len == 0) {
        g_string_append(sql, " DEFAULT VALUES");
        return;
    }
    g_string_append_printf(sql, " (%s) %s", names->str,
                           statement->overrides_identity ? "OVERRIDING SYSTEM VALUE " : "");
    if (statement->source) /* Without the WHERE, ON CONFLICT would read as part of a join. */
        g_string_append_printf(sql, "SELECT %s FROM %s WHERE 1 = 1", values->str,
                               statement->source);
    else
        g_string_append_printf(sql, "VALUES (%s)", values->str);
}

static void add_copy(GString *sql, const dv_sql_dialect *dialect, const char *name,
                     const char *from)
{
    dv_sql_add_name(sql, dialect, name);
    g_string_append_printf(sql, " = %s.", from);
    dv_sql_add_name(sql, dialect, name);
}

static void add_equation(GString *sql, const dv_sql_statement *statement,
                         const dv_assignment *assignment)
{
    dv_sql_add_name(sql, statement->dialect, assignment->column->name);
    g_string_append(sql, " = ");
    dv_sql_add_term(sql, statement->dialect, &assignment->value, statement->source);
}

/* A second assignment to the column sets it. */
static bool is_matched_on(const dv_write_plan *plan, const dv_assignment *assignment)
{
    return dv_sql_is_key(plan, assignment->column) &&
           dv_sql_assignment(plan, (size_t)(assignment->column - plan->table->columns)) ==
               assignment;
}

static void add_changes(GString *sql, const dv_sql_statement *statement)
{
    const dv_write_plan *plan = statement->plan;
    g_string_append(sql, " SET ");
    size_t start = sql->len;
    for (size_t i = 0; i < plan->assignment_count; i++) {
        const dv_assignment *assignment = &plan->assignments[i];
        if (!has_value(statement, assignment) || is_matched_on(plan, assignment))
            continue;
        g_string_append(sql, sql->len > start ? ", " : "");
        if (statement->mode == DV_UPSERT)
            add_copy(sql, statement->dialect, assignment->column->name, "excluded");
        else
            add_equation(sql, statement, assignment);
    }
    /* A row with nothing but its key still counts as matched. */
    if (sql->len == start)
        add_copy(sql, statement->dialect, plan->table->columns[plan->key[0]].name, "t");
}

static void add_match(GString *sql, const dv_sql_statement *statement)
{
    const dv_write_plan *plan = statement->plan;
    if (statement->source)
        g_string_append_printf(sql, " %s %s", statement->mode == DV_DELETE ? "USING" : "FROM",
                               statement->source);
    for (size_t i = 0; i < plan->key_count; i++) {
        g_string_append(sql, i == 0 ? " WHERE t." : " AND t.");
        add_equation(sql, statement, dv_sql_assignment(plan, plan->key[i]));
    }
}

static void add_conflict_clause(GString *sql, const dv_sql_statement *statement)
{
    const dv_write_plan *plan = statement->plan;
    g_string_append(sql, " ON CONFLICT (");
    dv_sql_add_columns(sql, statement->dialect, plan->table, plan->key, plan->key_count);
    g_string_append(sql, statement->mode == DV_IGNORE ? ") DO NOTHING" : ") DO UPDATE");
    if (statement->mode == DV_UPSERT)
        add_changes(sql, statement);
}

char *dv_sql_statement_text(const dv_sql_statement *statement)
{
    GString *sql = g_string_new(NULL);
    switch (statement->mode) {
    case DV_INSERT:
    case DV_UPSERT:
    case DV_IGNORE:
        add_insert(sql, statement);
        if (statement->mode != DV_INSERT && dv_sql_has_values(statement))
            add_conflict_clause(sql, statement);
        break;
    case DV_UPDATE:
        g_string_append_printf(sql, "UPDATE %s ", statement->modifier ? statement->modifier : "");
        add_target(sql, statement);
        add_changes(sql, statement);
        add_match(sql, statement);
        break;
    case DV_DELETE:
        g_string_append(sql, "DELETE FROM ");
        add_target(sql, statement);
        add_match(sql, statement);
        break;
    }
    return g_string_free(sql, FALSE);
}

/* A function can give another value. */
bool dv_sql_is_idempotent(const dv_write_plan *plan)
{
    for (size_t i = 0; i < plan->assignment_count; i++)
        if (plan->assignments[i].value.kind == DV_TERM_CALL)
            return false;
    return plan->mode != DV_INSERT && !plan->table->query;
}

char *dv_sql_deletion(const dv_sql_dialect *dialect, const dv_table *table, const char *condition)
{
    GString *sql = g_string_new("DELETE FROM ");
    dv_sql_add_table(sql, dialect, table);
    if (condition)
        g_string_append_printf(sql, " WHERE (%s\n)", condition);
    return g_string_free(sql, FALSE);
}

bool dv_sql_fail_for_index(dv_error *err)
{
    return dv_fail(err, "this schema.mode needs a primary key or unique index on exactly the "
                        "columns of schema.key; make one with CREATE UNIQUE INDEX");
}

bool dv_sql_fail_for_own_key(dv_error *err)
{
    return dv_fail(err, "schema.replaceWhere could change rows outside its condition, by the "
                        "ON DELETE of the table's key to itself; use schema.mode = upsert");
}
