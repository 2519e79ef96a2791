/* A user's INSERT, UPDATE, DELETE or BATCH. */
#include "store/cassandra/cql/query.h"
#include "store/cassandra/value/types.h"

/* One statement, which may be part of a batch. */
typedef struct study {
    dv_cql_draft *draft;
    dv_cql_effects *effects;
    GHashTable *key_variables, *time_variables; /* By name. */
    const dv_cql_table *table;
    const dv_cql_lexeme *end;
} study;

static bool starts_write(const dv_cql_lexeme *at)
{
    return dv_cql_is(at, "insert") || dv_cql_is(at, "update") || dv_cql_is(at, "delete");
}

/* The name that the server gives a marker here, or NULL if there is no marker. */
static const char *variable_at(const dv_cql_lexeme *at, const char *unnamed)
{
    if (dv_cql_is(at, ":") && dv_cql_is_name(at + 1))
        return at[1].text;
    return dv_cql_is(at, "?") ? unnamed : NULL;
}

static const dv_column *column_at(const study *study, const dv_cql_lexeme *at)
{
    return dv_cql_is_name(at) ? dv_table_column(&study->table->table, at->text) : NULL;
}

static bool is_open_list(const study *study, const dv_column *column)
{
    return column && column->type->code == DV_CQL_LIST &&
           dv_cql_details(study->table, column)->has_cells;
}

/* The column is given the value between these lexemes, or is compared with it. */
static void note_value(study *study, const dv_column *column, const dv_cql_lexeme *from,
                       const dv_cql_lexeme *to)
{
    study->effects->sets_list |= is_open_list(study, column);
    if (!column || from >= to || !dv_cql_in_key(study->table, column))
        return;
    const char *variable = variable_at(from, column->name);
    if (variable)
        g_hash_table_add(study->key_variables, (void *)variable);
    for (const dv_cql_lexeme *at = from; at < to; at++)
        study->effects->new_keys |= dv_cql_is(at + 1, "(") && dv_cql_is_volatile(at->text);
}

static void study_insert(study *study, const dv_cql_lexeme *open)
{
    const dv_cql_lexeme *values = dv_cql_find(open, study->end, "values");
    if (values + 1 >= study->end) {
        /* INSERT JSON may set any column. */
        for (size_t i = 0; i < study->table->table.column_count; i++)
            note_value(study, &study->table->table.columns[i], open, open);
        return;
    }
    const dv_cql_lexeme *close = dv_cql_find(values + 1, study->end, ")"), *value = values + 2;
    for (const dv_cql_lexeme *name = open + 1; name < values && value < close; name += 2) {
        const dv_cql_lexeme *comma = dv_cql_find(value, close, ",");
        note_value(study, column_at(study, name), value, comma);
        value = comma + 1;
    }
}

/* The changes of an UPDATE, or the columns of a DELETE. */
static void study_changes(study *study, const dv_cql_lexeme *at, const dv_cql_lexeme *to)
{
    for (const dv_cql_lexeme *comma; at < to; at = comma + 1) {
        comma = dv_cql_find(at, to, ",");
        if (!is_open_list(study, column_at(study, at)) || at + 1 == comma)
            continue;
        study->effects->sets_list = true;
        study->effects->edits_list |= !dv_cql_is(at + 1, "=") ||
                                      dv_cql_find(at, comma, "+") < comma ||
                                      dv_cql_find(at, comma, "-") < comma;
    }
}

static void study_where(study *study, const dv_cql_lexeme *where)
{
    const dv_cql_lexeme *to = dv_cql_find(where, study->end, "if");
    for (const dv_cql_lexeme *at = where + 1, *next; at < to; at = next + 1) {
        next = dv_cql_find(at, to, "and");
        if (dv_cql_is(at + 1, "="))
            note_value(study, column_at(study, at), at + 2, next);
    }
}

/* Notes a write time in the USING clause that ends at `to`. Returns whether there is one. */
static bool study_using(study *study, const dv_cql_lexeme *using, const dv_cql_lexeme *to)
{
    for (const dv_cql_lexeme *at = using; at < to; at = dv_cql_find(at + 1, to, "and")) {
        if (!dv_cql_is(at + 1, "timestamp"))
            continue;
        const char *variable = variable_at(at + 2, "[timestamp]");
        if (variable)
            g_hash_table_add(study->time_variables, (void *)variable);
        study->effects->own_times = true;
        return true;
    }
    return false;
}

static bool study_statement(study *study, const dv_cql_lexeme *verb, bool stamps, dv_error *err)
{
    const dv_cql_lexeme *end = study->end, *at = verb + 1;
    const dv_cql_lexeme *where = dv_cql_find(verb, end, "where"), *using_end = end;
    if (!dv_cql_is(verb, "update"))
        at = dv_cql_find(verb, end, dv_cql_is(verb, "insert") ? "into" : "from") + 1;
    const dv_cql_lexeme *name = at;
    study->table = dv_cql_draft_table(study->draft, &at, err);
    if (!study->table)
        return false;
    if (dv_cql_is(verb, "insert")) {
        study_insert(study, at);
    } else if (dv_cql_is(verb, "update")) {
        using_end = dv_cql_find(at, end, "set");
        study_changes(study, using_end + 1, where);
    } else {
        using_end = where;
        study_changes(study, verb + 1, name - 1);
    }
    study_where(study, where);
    bool conditional = dv_cql_find(verb, end, "if") < end;
    study->effects->conditional |= conditional;
    study->effects->counts |= study->table->has_counters;
    const dv_cql_lexeme *using = dv_cql_find(at, using_end, "using");
    if (!study_using(study, using, using_end) && stamps && !conditional &&
        !study->table->has_counters)
        dv_cql_insert(study->draft, using_end,
                      using < using_end ? "AND TIMESTAMP :" DV_CQL_CLOCK_VARIABLE
                                        : "USING TIMESTAMP :" DV_CQL_CLOCK_VARIABLE);
    return true;
}

static const dv_cql_lexeme *next_statement(const dv_cql_lexeme *at, const dv_cql_lexeme *end)
{
    while (at < end && !(at->depth == 0 && (starts_write(at) || dv_cql_is(at, "apply"))))
        at++;
    return at;
}

static bool study_batch(study *study, dv_error *err)
{
    const dv_cql_lexeme *first = study->draft->first, *end = study->draft->end;
    const dv_cql_lexeme *verb = next_statement(first, end);
    study_using(study, dv_cql_find(first, verb, "using"), verb);
    for (; verb < end && starts_write(verb); verb = study->end) {
        study->end = next_statement(verb + 1, end);
        if (!study_statement(study, verb, false, err))
            return false;
    }
    return study->table || dv_fail(err, "the batch has no INSERT, UPDATE or DELETE");
}

/* One column for each distinct variable. */
static bool list_parameters(const study *study, const dv_cql_columns *variables, dv_error *err)
{
    dv_table *table = &study->draft->query->table;
    dv_column *columns = dv_arena_new(&study->draft->session->arena, dv_column, variables->count);
    table->columns = columns;
    for (size_t i = 0; i < variables->count; i++) {
        dv_column column = variables->items[i];
        if (strcmp(column.name, DV_CQL_CLOCK_VARIABLE) == 0)
            continue;
        if (g_hash_table_contains(study->time_variables, column.name))
            column.type = variables->items[i].type = dv_cql_scalar_type(DV_CQL_WRITE_TIME);
        column.required = g_hash_table_contains(study->key_variables, column.name);
        const dv_column *same = dv_table_column(table, column.name);
        if (!same)
            columns[table->column_count++] = column;
        else if (strcmp(same->type->name, column.type->name) != 0)
            return dv_fail(err, "variable %s is both %s and %s; use two names", column.name,
                           same->type->name, column.type->name);
    }
    return table->column_count > 0 ||
           dv_fail(err, "it has no variable to take a record's fields, such as :name or ?");
}

bool dv_cql_study_write(dv_cql_draft *draft, dv_error *err)
{
    dv_cql_query *query = draft->query;
    g_autoptr(GHashTable) key_variables = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) time_variables = g_hash_table_new(g_str_hash, g_str_equal);
    study study = {draft, &query->effects, key_variables, time_variables, .end = draft->end};
    query->is_batch = dv_cql_is(draft->first, "begin");
    if (!query->is_batch && !starts_write(draft->first))
        return dv_fail(err, "a load takes an INSERT, UPDATE, DELETE or BATCH");
    if (!(query->is_batch ? study_batch(&study, err)
                          : study_statement(&study, draft->first, true, err)))
        return false;
    query->statement = dv_cql_prepare_draft(draft, err);
    return query->statement && list_parameters(&study, &query->statement->variables, err);
}
