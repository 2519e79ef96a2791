#include "store/mysql/create.h"

#include "store/mysql/catalog.h"
#include "store/mysql/types.h"
#include "store/sql/create.h"

/* Keys that differ in case, accents or trailing spaces must stay different. */
static const char *exact_collation(const dv_mysql *store)
{
    return store->is_mariadb                                  ? "utf8mb4_nopad_bin"
           : mysql_get_server_version(store->link.db) < 80017 ? "utf8mb4_bin"
                                                              : "utf8mb4_0900_bin";
}

static bool is_text(const char *declared)
{
    return strstr(declared, "char") || strstr(declared, "text");
}

/* `existing`, which may be NULL, with the wanted columns that it lacks. */
static dv_table *imagine(dv_mysql *store, const dv_table *existing, const dv_table *wanted)
{
    dv_arena *arena = &store->arena;
    dv_column *columns;
    dv_table *table = dv_sql_draft_table(existing, wanted, &columns, arena);
    dv_mysql_table *native = dv_arena_new(arena, dv_mysql_table, 1);
    *native = (dv_mysql_table){
        .columns = dv_arena_new(arena, dv_mysql_column, table->column_count + wanted->column_count),
        .transactional = true,
        .imagined = true};
    table->native = native;
    for (const dv_column *column = wanted->columns; column < wanted->columns + wanted->column_count;
         column++) {
        if (existing && dv_table_column(existing, column->name))
            continue;
        bool in_key = !existing && dv_table_is_key(wanted, column);
        const char *declared =
            dv_mysql_declaration(column->type, in_key ? wanted->key_count : 0, arena);
        columns[table->column_count++] = (dv_column){
            .name = dv_arena_copy(arena, dv_slice_of(column->name)),
            .type = dv_mysql_type(declared, is_text(declared) ? "utf8mb4_bin" : NULL, arena),
            .required = in_key};
    }
    return table;
}

static void add_definition(GString *sql, const dv_mysql *store, const dv_column *column)
{
    dv_sql_add_name(sql, &dv_mysql_dialect, column->name);
    g_string_append_printf(sql, " %s", column->type->name);
    if (column->type->kind == DV_KIND_TEXT)
        g_string_append(sql, " CHARACTER SET utf8mb4");
    if (column->type->kind == DV_KIND_TEXT && column->required)
        g_string_append_printf(sql, " COLLATE %s", exact_collation(store));
    g_string_append(sql, column->required ? " NOT NULL" : " NULL");
}

static char *statement_for(const dv_mysql *store, const dv_table *existing, const dv_table *table)
{
    GString *sql = g_string_new(existing ? "ALTER TABLE " : "CREATE TABLE IF NOT EXISTS ");
    dv_sql_add_table(sql, &dv_mysql_dialect, table);
    size_t first = existing ? existing->column_count : 0;
    for (size_t i = first; i < table->column_count; i++) {
        g_string_append(sql, i > first ? ", " : existing ? " ADD (" : " (");
        add_definition(sql, store, &table->columns[i]);
    }
    if (!existing)
        dv_sql_add_primary_key(sql, &dv_mysql_dialect, table, ", ");
    g_string_append(sql, existing ? ")" : ") ENGINE = InnoDB");
    return g_string_free(sql, FALSE);
}

const dv_table *dv_mysql_extend(dv_store *base, const dv_table *wanted, dv_error *err)
{
    dv_mysql *store = (dv_mysql *)base;
    const dv_table *existing, *made;
    if (!dv_mysql_describe(base, wanted->keyspace, wanted->name, &existing, err))
        return NULL;
    dv_table *table = imagine(store, existing, wanted);
    table->keyspace = dv_mysql_database(store, wanted->keyspace, err);
    if (existing && table->column_count == existing->column_count)
        return existing;
    if (store->access != DV_ACCESS_WRITE)
        return table;
    g_autofree char *sql = statement_for(store, existing, table);
    if (!dv_mysql_run(store->link.db, sql, err)) {
        dv_fail(err, "cannot %s table %s: %s", existing ? "widen" : "create", table->name,
                err->text);
        return NULL;
    }
    return dv_mysql_describe(base, table->keyspace, table->name, &made, err) ? made : NULL;
}
