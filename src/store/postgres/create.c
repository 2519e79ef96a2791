/* Creating a table, or adding columns to one. */
#include "store/sql/create.h"
#include "store/postgres/catalog.h"
#include "store/postgres/types.h"

static bool check_name(const char *name, dv_error *err)
{
    return strlen(name) <= DV_PG_NAME_BYTES ||
           dv_fail(err,
                   "PostgreSQL would cut the name %s to %d bytes; give a shorter one in "
                   "schema.table or schema.mapping",
                   name, DV_PG_NAME_BYTES);
}

/* The dry run's table: the old columns, and the new ones as `selection` has them. */
static const dv_table *imagine(dv_pg *store, const dv_table *existing, const dv_table *wanted,
                               const char *selection, dv_error *err)
{
    size_t count;
    const dv_column *added = dv_pg_result_columns(store, selection, &count, err);
    if (!added)
        return NULL;
    dv_column *columns;
    dv_table *table = dv_sql_draft_table(existing, wanted, &columns, &store->arena);
    if (!existing)
        table->keyspace = wanted->keyspace;
    dv_pg_table *native = dv_arena_new(&store->arena, dv_pg_table, 1);
    *native = (dv_pg_table){.sql = existing ? ((const dv_pg_table *)existing->native)->sql : NULL,
                            .imagined = true};
    for (size_t i = 0; i < count; i++) {
        columns[table->column_count] = added[i];
        columns[table->column_count++].required =
            !existing && dv_table_is_key(wanted, &wanted->columns[i]);
    }
    table->native = native;
    return table;
}

static bool define_columns(GString *definition, GString *selection, const dv_table *existing,
                           const dv_table *wanted, dv_error *err)
{
    for (size_t i = 0; i < wanted->column_count; i++) {
        const dv_column *column = &wanted->columns[i];
        if (existing && dv_table_column(existing, column->name))
            continue;
        if (!check_name(column->name, err))
            return false;
        g_string_append_printf(definition, "%s%s", selection->len > 0 ? ", " : "",
                               existing ? "ADD COLUMN IF NOT EXISTS " : "");
        dv_sql_add_name(definition, &dv_pg_dialect, column->name);
        g_string_append_c(definition, ' ');
        dv_pg_add_declaration(definition, column->type);

        g_string_append(selection, selection->len > 0 ? ", NULL::" : "SELECT NULL::");
        dv_pg_add_declaration(selection, column->type);
        g_string_append(selection, " AS ");
        dv_sql_add_name(selection, &dv_pg_dialect, column->name);
    }
    return true;
}

const dv_table *dv_pg_extend(dv_store *base, const dv_table *wanted, dv_error *err)
{
    dv_pg *store = (dv_pg *)base;
    const dv_table *table;
    if (!dv_pg_connect(store, &store->db, err) || !check_name(wanted->name, err) ||
        !dv_pg_describe(base, wanted->keyspace, wanted->name, &table, err))
        return NULL;
    g_autoptr(GString) sql = g_string_new(table ? "ALTER TABLE " : "CREATE TABLE IF NOT EXISTS ");
    g_autoptr(GString) selection = g_string_new(NULL);
    dv_sql_add_table(sql, &dv_pg_dialect, table ? table : wanted);
    g_string_append(sql, table ? " " : " (");
    if (!define_columns(sql, selection, table, wanted, err))
        return NULL;
    if (table && selection->len == 0)
        return table;
    if (store->access != DV_ACCESS_WRITE)
        return imagine(store, table, wanted, selection->str, err);
    if (!table)
        dv_sql_add_primary_key(sql, &dv_pg_dialect, wanted, ", ");
    g_string_append(sql, table ? "" : ")");
    if (!dv_pg_do(store->db, sql->str, err)) {
        dv_fail_within(err, "cannot %s table %s", table ? "widen" : "create", wanted->name);
        return NULL;
    }
    dv_pg_describe(base, wanted->keyspace, wanted->name, &table, err);
    return table;
}
