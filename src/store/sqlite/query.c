#include "store/sqlite/query.h"

#include "store/sqlite/catalog.h"
#include "store/sqlite/types.h"

static dv_column query_column(dv_sqlite *store, sqlite3_stmt *query, bool writing, int index)
{
    const char *name, *declared = NULL;
    if (writing) {
        name = sqlite3_bind_parameter_name(query, index + 1);
        name = name && name[0] != '?' ? name + 1 : dv_arena_printf(&store->arena, "%d", index);
    } else {
        name = sqlite3_column_name(query, index);
        declared = sqlite3_column_decltype(query, index);
    }
    return (dv_column){.name = dv_sqlite_keep(store, name),
                       .type = dv_sqlite_type(declared ? declared : "", false, &store->arena)};
}

static bool check_query(sqlite3_stmt *query, bool writing, dv_error *err)
{
    bool reads_only = sqlite3_stmt_readonly(query);
    bool has_parameters = sqlite3_bind_parameter_count(query) > 0;
    if (writing && (reads_only || !has_parameters))
        return dv_fail(err, "expected an INSERT, UPDATE or DELETE with parameters such as :name");
    if (!writing && (!reads_only || has_parameters || sqlite3_column_count(query) == 0))
        return dv_fail(err, "expected a SELECT with no parameters");
    return true;
}

const dv_table *dv_sqlite_describe_query(dv_store *base, G_GNUC_UNUSED const char *keyspace,
                                         const char *query, bool writing, dv_error *err)
{
    dv_sqlite *store = (dv_sqlite *)base;
    g_autoptr(sqlite3_stmt) statement = dv_sqlite_prepare(store->db, query, err);
    if (!statement || !check_query(statement, writing, err)) {
        dv_fail_within(err, "schema.query");
        return NULL;
    }
    int count = writing ? sqlite3_bind_parameter_count(statement) : sqlite3_column_count(statement);
    dv_column *columns = dv_arena_new(&store->arena, dv_column, (size_t)count);
    for (int i = 0; i < count; i++)
        columns[i] = query_column(store, statement, writing, i);
    dv_table *table = dv_arena_new(&store->arena, dv_table, 1);
    *table = (dv_table){.name = "query",
                        .query = dv_sqlite_keep(store, query),
                        .columns = columns,
                        .column_count = (size_t)count,
                        .native = dv_arena_new(&store->arena, dv_sqlite_table, 1)};
    return table;
}
