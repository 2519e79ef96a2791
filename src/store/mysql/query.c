#include "store/mysql/query.h"

#include "core/names.h"
#include "store/mysql/catalog.h"
#include "store/mysql/types.h"

/* Strings, names and comments, which hold no parameters; a parameter; the statement's end. */
#define TOKENS                                                                   \
    "'(?:[^'\\\\]++|\\\\.)*+'|\"(?:[^\"\\\\]++|\\\\.)*+\"|`[^`]*+`|/\\*.*?\\*/|" \
    "(?:#|--(?=[\\x00-\\x20]|$))[^\\n]*+|(\\?|:[\\pL_][\\pL\\w]*+|;)"

/* Cuts the query at its parameters. One that has no name is called by its position. */
static void find_parameters(dv_table *table, dv_mysql_table *native, dv_arena *arena)
{
    const char *query = table->query;
    size_t most = strlen(query) + 1;
    dv_column *columns = dv_arena_new(arena, dv_column, most);
    native->pieces = dv_arena_new(arena, const char *, most);
    native->parameters = dv_arena_new(arena, size_t, most);
    g_autoptr(GRegex) tokens = g_regex_new(TOKENS, G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    dv_names *names = dv_names_new();
    dv_slice rest = dv_slice_of(query);
    for (g_regex_match(tokens, query, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start, end;
        if (!g_match_info_fetch_pos(match, 1, &start, &end) || start < 0)
            continue;
        dv_slice before = {rest.data, (size_t)(query + start - rest.data)};
        if (query[start] == ';' && dv_slice_trim(dv_slice_of(query + end)).size == 0)
            rest = before;
        if (query[start] == ';')
            continue;
        const char *name =
            query[start] == '?'
                ? dv_arena_printf(arena, "%zu", native->parameter_count)
                : dv_arena_copy(arena, (dv_slice){query + start + 1, (size_t)(end - start - 1)});
        size_t column = dv_names_add(names, dv_slice_of(name));
        columns[column] = (dv_column){.name = name, .type = dv_plain_type(DV_KIND_ANY)};
        native->pieces[native->parameter_count] = dv_arena_copy(arena, before);
        native->parameters[native->parameter_count++] = column;
        rest = dv_slice_of(query + end);
    }
    native->pieces[native->parameter_count] = dv_arena_copy(arena, rest);
    table->columns = columns;
    table->column_count = dv_names_count(names);
    native->columns = dv_arena_new(arena, dv_mysql_column, table->column_count);
    dv_names_free(names);
}

static bool describe_parameters(dv_mysql *store, MYSQL *db, dv_table *table, dv_mysql_table *native,
                                dv_error *err)
{
    find_parameters(table, native, &store->arena);
    /* Values go in as literals, so the server must find its parameters in the same places. */
    g_autofree char *marked = g_strjoinv(" ? ", (char **)native->pieces);
    g_autoptr(MYSQL_STMT) statement = dv_mysql_prepare(db, marked, err);
    if (!statement)
        return false;
    if (native->parameter_count == 0 || mysql_stmt_field_count(statement) > 0 ||
        mysql_stmt_param_count(statement) != native->parameter_count)
        return dv_fail(err, "expected an INSERT, UPDATE or DELETE with parameters such as :name");
    bool named;
    if (!dv_mysql_names_untransactional(db, table->keyspace, table->query, &named, err))
        return false;
    native->transactional = !named;
    return true;
}

static bool describe_results(dv_mysql *store, MYSQL *db, dv_table *table, dv_error *err)
{
    g_autoptr(MYSQL_STMT) statement = dv_mysql_prepare(db, table->query, err);
    if (!statement)
        return false;
    table->column_count = mysql_stmt_field_count(statement);
    if (table->column_count == 0 || mysql_stmt_param_count(statement) > 0)
        return dv_fail(err, "expected a SELECT with no parameters");
    const MYSQL_FIELD *fields = mariadb_stmt_fetch_fields(statement);
    dv_column *columns = dv_arena_new(&store->arena, dv_column, table->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        columns[i] = (dv_column){.name = dv_arena_copy(&store->arena, dv_slice_of(fields[i].name)),
                                 .type = dv_mysql_result_type(&fields[i], &store->arena)};
    table->columns = columns;
    return true;
}

bool dv_mysql_check_results(dv_mysql *store, MYSQL *db, const dv_table *query, dv_error *err)
{
    dv_table now = {.query = query->query};
    if (!describe_results(store, db, &now, err))
        return false;
    for (size_t i = 0; i < MIN(now.column_count, query->column_count); i++)
        if (strcmp(now.columns[i].type->name, query->columns[i].type->name) != 0)
            return dv_fail_retyped(query->columns[i].type, err);
    return true;
}

const dv_table *dv_mysql_describe_query(dv_store *base, const char *keyspace, const char *query,
                                        bool writing, dv_error *err)
{
    dv_mysql *store = (dv_mysql *)base;
    dv_mysql_table *native = dv_arena_new(&store->arena, dv_mysql_table, 1);
    dv_table *table = dv_arena_new(&store->arena, dv_table, 1);
    *table = (dv_table){.keyspace = keyspace ? dv_mysql_database(store, keyspace, err)
                                             : store->address.database,
                        .name = "query",
                        .query = dv_arena_copy(&store->arena, dv_slice_of(query)),
                        .native = native};
    MYSQL *db = dv_mysql_session(store, err);
    if (db && (!keyspace || mysql_select_db(db, keyspace) == 0 || dv_mysql_fail(db, err)) &&
        (writing ? describe_parameters(store, db, table, native, err)
                 : describe_results(store, db, table, err)))
        return table;
    dv_fail(err, "schema.query: %s", err->text);
    return NULL;
}
