/* A user's SELECT. */
#include "store/cassandra/cql/query.h"
#include "store/cassandra/value/types.h"

typedef struct clauses {
    const dv_cql_lexeme *from;
    const dv_cql_lexeme *where, *where_end; /* Equal where it has none. */
    bool grouped, limited;
} clauses;

static void find_clauses(const dv_cql_draft *draft, const dv_cql_lexeme *after_table,
                         clauses *found)
{
    found->where = after_table;
    found->where_end = draft->end;
    for (const dv_cql_lexeme *at = after_table; at < draft->end; at++) {
        bool by = dv_cql_is(at + 1, "by"), limit = dv_cql_is(at, "limit");
        bool per_partition = dv_cql_is(at, "per") && dv_cql_is(at + 1, "partition");
        if (by || limit || per_partition || dv_cql_is(at, "allow"))
            found->where_end = MIN(found->where_end, at);
        found->grouped |= by && dv_cql_is(at, "group");
        found->limited |= by || (limit && !dv_cql_is(at - 1, "partition"));
    }
}

static bool find_aggregate(const dv_cql_draft *draft, const clauses *clauses, bool *found,
                           dv_error *err)
{
    static const char *const built_in[] = {"count", "min", "max", "sum", "avg", NULL};
    dv_cql_result defined = {0};
    for (const dv_cql_lexeme *at = draft->first + 1; at < clauses->from; at++) {
        if (!dv_cql_is_name(at) || !dv_cql_is(at + 1, "("))
            continue;
        if (!defined.cells && !dv_cql_select(&draft->session->control, &defined, err,
                                             "SELECT aggregate_name FROM system_schema.aggregates"))
            return false;
        *found |= g_strv_contains(built_in, at->text);
        for (size_t i = 0; i < defined.count; i++)
            *found |=
                strcmp(dv_cql_cell_text(&defined.cells[i], &draft->session->arena), at->text) == 0;
    }
    return true;
}

/* A query with variables must have just `token(..) > ?` and `token(..) <= ?`. */
static bool find_bounds(dv_cql_reading *select, const clauses *clauses, dv_error *err)
{
    const dv_cql_lexeme *lower = NULL, *upper = NULL, *end = clauses->where_end;
    for (const dv_cql_lexeme *at = clauses->where; at < end; at++) {
        if (!dv_cql_is(at, "token") || !dv_cql_is(at + 1, "("))
            continue;
        const dv_cql_lexeme *sign = dv_cql_find(at, end, ")") + 1;
        const dv_cql_lexeme *value = sign + (dv_cql_is(sign + 1, "=") ? 2 : 1);
        if (!dv_cql_is(value, "?") && !dv_cql_is(value, ":"))
            continue;
        if (dv_cql_is(sign, ">") && value == sign + 1)
            lower = at;
        if (dv_cql_is(sign, "<") && value == sign + 2)
            upper = at;
    }
    if (!lower || !upper || select->statement->variables.count != 2)
        return dv_fail(err, "the only variables that it may have are those of "
                            "token(KEY) > :start AND token(KEY) <= :end");
    select->has_bounds = true;
    select->upper_first = upper < lower;
    return true;
}

static bool restricts_partition(const dv_cql_table *table, const clauses *clauses)
{
    for (const dv_cql_lexeme *at = clauses->where; at < clauses->where_end; at++) {
        const dv_column *column =
            dv_cql_is_name(at) ? dv_table_column(&table->table, at->text) : NULL;
        if (column && dv_cql_details(table, column)->role == DV_CQL_PARTITION_KEY)
            return true;
    }
    return false;
}

/* Where the server will not have the bounds, the query runs as it is. */
static void add_bounds(dv_cql_draft *draft, const clauses *clauses)
{
    dv_cql_reading *select = &draft->query->select;
    const char *key = draft->query->target->partition_key;
    dv_cql_insert(draft, clauses->where_end,
                  dv_arena_printf(&draft->session->arena, "%s token(%s) > ? AND token(%s) <= ?",
                                  clauses->where < clauses->where_end ? "AND" : "WHERE", key, key));
    dv_error ignored;
    const dv_cql_statement *bounded = dv_cql_prepare_draft(draft, &ignored);
    select->has_bounds = bounded != NULL;
    if (bounded)
        select->statement = bounded;
    else
        dv_cql_insert(draft, clauses->where_end, NULL);
}

static void list_results(const dv_cql_draft *draft, const clauses *clauses)
{
    dv_cql_columns results = draft->query->select.statement->results;
    const dv_cql_lexeme *at = draft->first + 1;
    for (size_t i = 0; i < results.count && at < clauses->from; i++) {
        bool timed = dv_cql_is(at, "writetime") || dv_cql_is(at, "maxwritetime");
        if (timed && dv_cql_is(at + 1, "(") && results.items[i].type->code == DV_CQL_BIGINT)
            results.items[i].type = dv_cql_scalar_type(DV_CQL_WRITE_TIME);
        at = dv_cql_find(at, clauses->from, ",") + 1;
    }
    draft->query->table.columns = results.items;
    draft->query->table.column_count = results.count;
}

/* An aggregate is counted by the rows that go into it. */
static const char *counting_text(const dv_cql_draft *draft, const clauses *clauses)
{
    const dv_cql_lexeme *second = draft->first + 1;
    if (dv_cql_is(second + dv_cql_is(second, "json"), "distinct") || clauses->grouped)
        return draft->query->select.statement->text;
    return dv_arena_printf(&draft->session->arena, "SELECT %s %s",
                           draft->query->target->partition_key,
                           dv_cql_draft_text(draft, clauses->from));
}

bool dv_cql_study_select(dv_cql_draft *draft, dv_error *err)
{
    dv_cql_reading *select = &draft->query->select;
    if (!dv_cql_is(draft->first, "select"))
        return dv_fail(err, "unload and count take a SELECT");
    clauses clauses = {.from = dv_cql_find(draft->first, draft->end, "from")};
    const dv_cql_lexeme *at = clauses.from + 1;
    const dv_cql_table *table = dv_cql_draft_table(draft, &at, err);
    select->statement = table ? dv_cql_prepare_draft(draft, err) : NULL;
    bool aggregates = false;
    if (!select->statement || !find_aggregate(draft, &clauses, &aggregates, err))
        return false;
    find_clauses(draft, at, &clauses);
    bool divisible = !aggregates && !clauses.limited;
    if (select->statement->variables.count > 0) {
        if (!find_bounds(select, &clauses, err))
            return false;
    } else if (divisible && !restricts_partition(table, &clauses)) {
        add_bounds(draft, &clauses);
    }
    select->splits = divisible && select->has_bounds;
    select->counting_text = counting_text(draft, &clauses);
    list_results(draft, &clauses);
    return true;
}
