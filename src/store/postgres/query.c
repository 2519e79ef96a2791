/* A user's query. */
#include "core/names.h"
#include "store/postgres/catalog.h"

/* Strings, quoted names, comments and casts, which are passed over; or else a parameter. A colon
 * straight after a value is in an array's slice. */
static const char token_pattern[] =
    "(?:\\b[eE]'(?:[^'\\\\]++|\\\\.|'')*+'|'[^']*+'|\"[^\"]*+\"|--[^\\n]*+|::|"
    "(/\\*(?:[^*/]++|(?1)|\\*(?!/)|/)*+\\*/)|(?<![\\w$])(\\$(?:[^\\W\\d]\\w*)?\\$).*?\\2)"
    "(*SKIP)(*FAIL)|(?<![\\w\\])]):(?<name>[^\\W\\d]\\w*)|;(?=(?:\\s|--[^\\n]*+)*+$)";

static gboolean number_parameter(const GMatchInfo *match, GString *sql, void *names)
{
    g_autofree char *name = g_match_info_fetch_named(match, "name");
    if (name && *name)
        g_string_append_printf(sql, "$%zu", dv_names_add(names, dv_slice_of(name)) + 1);
    return FALSE;
}

/* Also drops a last semicolon, so that the query can stand inside another. */
static const char *number_parameters(dv_pg *store, const char *query, dv_names *names)
{
    g_autoptr(GRegex) tokens = g_regex_new(token_pattern, G_REGEX_DOTALL, 0, NULL);
    g_autofree char *sql =
        g_regex_replace_eval(tokens, query, -1, 0, 0, number_parameter, names, NULL);
    return dv_arena_copy(&store->arena, dv_slice_of(sql ? sql : query));
}

dv_column *dv_pg_result_columns(dv_pg *store, const char *statement, size_t *count, dv_error *err)
{
    g_autoptr(PGresult) shape = dv_pg_inspect(store->db, statement, 0, NULL, err);
    if (!shape)
        return NULL;
    if (PQnparams(shape) > 0 || PQnfields(shape) == 0) {
        dv_fail(err, "expected a SELECT with no parameters");
        return NULL;
    }
    *count = (size_t)PQnfields(shape);
    dv_column *columns = dv_arena_new(&store->arena, dv_column, *count);
    for (int i = 0; i < PQnfields(shape); i++) {
        columns[i].name = dv_arena_copy(&store->arena, dv_slice_of(PQfname(shape, i)));
        if (!(columns[i].type =
                  dv_pg_find_type(store, PQftype(shape, i), PQfmod(shape, i), 0, err)))
            return NULL;
    }
    return columns;
}

static dv_column *parameter_columns(dv_pg *store, const char *statement, const dv_names *names,
                                    size_t *count, dv_error *err)
{
    g_autoptr(PGresult) shape = dv_pg_inspect(store->db, statement, 0, NULL, err);
    if (!shape)
        return NULL;
    *count = dv_names_count(names);
    if (*count == 0 || *count != (size_t)PQnparams(shape)) {
        dv_fail(err, "expected a statement whose parameters have names, such as :name");
        return NULL;
    }
    dv_column *columns = dv_arena_new(&store->arena, dv_column, *count);
    for (size_t i = 0; i < *count; i++) {
        columns[i].name = dv_arena_copy(&store->arena, dv_slice_of(dv_names_at(names, i)));
        if (!(columns[i].type = dv_pg_find_type(store, PQparamtype(shape, (int)i), -1, 0, err)))
            return NULL;
    }
    return columns;
}

/* Every connection of the store then looks in that schema first. */
static bool search_first(dv_pg *store, const char *keyspace, dv_error *err)
{
    g_autoptr(GString) sql = g_string_new("SELECT set_config('search_path', quote_ident(");
    dv_sql_add_string(sql, dv_slice_of(keyspace));
    g_string_append(sql, ") || coalesce(', ' || nullif(current_setting('search_path'), ''), ''), "
                         "false)");
    store->search = dv_arena_copy(&store->arena, dv_slice_of(sql->str));
    return dv_pg_do(store->db, store->search, err);
}

const dv_table *dv_pg_describe_query(dv_store *base, const char *keyspace, const char *query,
                                     bool writing, dv_error *err)
{
    dv_pg *store = (dv_pg *)base;
    if (keyspace && !search_first(store, keyspace, err))
        return NULL;
    dv_names *names = dv_names_new();
    dv_pg_table *native = dv_arena_new(&store->arena, dv_pg_table, 1);
    dv_table *table = dv_arena_new(&store->arena, dv_table, 1);
    *native = (dv_pg_table){.numbered = number_parameters(store, query, names)};
    *table = (dv_table){.name = "query",
                        .query = dv_arena_copy(&store->arena, dv_slice_of(query)),
                        .native = native};
    table->columns =
        writing ? parameter_columns(store, native->numbered, names, &table->column_count, err)
                : dv_pg_result_columns(store, native->numbered, &table->column_count, err);
    dv_names_free(names);
    if (!table->columns)
        dv_fail_within(err, "schema.query");
    return table->columns ? table : NULL;
}

void dv_pg_add_source(GString *sql, const dv_table *table)
{
    const dv_pg_table *native = table->native;
    if (table->query)
        g_string_append_printf(sql, "(%s\n) AS query", native->numbered);
    else
        g_string_append(sql, native->sql);
}
