#include "store/sqlite/create.h"

#include "store/sql/create.h"
#include "store/sqlite/catalog.h"
#include "store/sqlite/types.h"

/* `existing`, which may be NULL, with the wanted columns that it lacks. */
static dv_table *imagine(dv_sqlite *store, const dv_table *existing, const dv_table *wanted)
{
    dv_arena *arena = &store->arena;
    dv_column *columns;
    dv_table *table = dv_sql_draft_table(existing, wanted, &columns, arena);
    dv_sqlite_table *native = dv_arena_new(arena, dv_sqlite_table, 1);
    if (existing)
        *native = *(const dv_sqlite_table *)existing->native;
    native->imagined = true;
    table->native = native;
    for (size_t i = 0; i < wanted->column_count; i++) {
        const dv_column *column = &wanted->columns[i];
        if (existing && dv_sqlite_has_column(existing, column->name))
            continue;
        bool in_key = !existing && dv_table_is_key(wanted, column);
        /* An INTEGER key would be the rowid, and turn a null into a new number. */
        const char *declared = in_key && column->type->kind == DV_KIND_INTEGER
                                   ? "BIGINT"
                                   : dv_sqlite_declaration(column->type, native->strict);
        dv_type *type = dv_arena_new(arena, dv_type, 1);
        *type = *dv_sqlite_type(declared, native->strict, arena);
        type->name = declared;
        columns[table->column_count++] = (dv_column){
            .name = dv_sqlite_keep(store, column->name), .type = type, .required = in_key};
    }
    return table;
}

static dv_table *imagine_bucket(dv_sqlite *store, const dv_table *wanted)
{
    bool keyed = dv_bucket_is_keyed(wanted->bucket);
    dv_column *columns = dv_arena_new(&store->arena, dv_column, 2);
    columns[0] = (dv_column){.name = DV_BUCKET_KEY,
                             .type = dv_sqlite_type("TEXT", false, &store->arena),
                             .required = true};
    columns[1] =
        (dv_column){.name = DV_BUCKET_DOCUMENT,
                    .type = dv_sqlite_type(dv_sqlite_bucket_declaration(store, wanted->bucket),
                                           false, &store->arena),
                    .required = true};
    dv_table *table = imagine(store, NULL, wanted);
    table->columns = columns + !keyed;
    table->column_count = 1 + keyed;
    table->key = dv_arena_new(&store->arena, size_t, 1);
    table->key_count = keyed;
    table->bucket = wanted->bucket;
    return table;
}

static void add_definition(GString *sql, const dv_column *column)
{
    dv_sql_add_name(sql, &dv_sqlite_dialect, column->name);
    g_string_append_printf(sql, "%s%s%s", *column->type->name ? " " : "", column->type->name,
                           column->required ? " NOT NULL" : "");
}

static void add_creation(GString *sql, const dv_table *table)
{
    g_string_append(sql, "CREATE TABLE IF NOT EXISTS ");
    dv_sql_add_table(sql, &dv_sqlite_dialect, table);
    for (size_t i = 0; i < table->column_count; i++) {
        g_string_append(sql, i == 0 ? " (\n  " : ",\n  ");
        add_definition(sql, &table->columns[i]);
    }
    dv_sql_add_primary_key(sql, &dv_sqlite_dialect, table, ",\n  ");
    g_string_append(sql, "\n);");
}

static void add_widening(GString *sql, const dv_table *table, size_t first_new)
{
    for (size_t i = first_new; i < table->column_count; i++) {
        g_string_append(sql, "ALTER TABLE ");
        dv_sql_add_table(sql, &dv_sqlite_dialect, table);
        g_string_append(sql, " ADD COLUMN ");
        add_definition(sql, &table->columns[i]);
        g_string_append_c(sql, ';');
    }
}

const dv_table *dv_sqlite_extend(dv_store *base, const dv_table *wanted, dv_error *err)
{
    dv_sqlite *store = (dv_sqlite *)base;
    dv_table named = *wanted;
    named.name = dv_sqlite_full_name(store, wanted->keyspace, wanted->name);
    const dv_table *existing;
    if (!dv_sqlite_describe(base, NULL, named.name, &existing, err))
        return NULL;
    const dv_table *table = wanted->bucket && !existing ? imagine_bucket(store, &named)
                                                        : imagine(store, existing, &named);
    if (existing && table->column_count == existing->column_count)
        return existing;
    int most = sqlite3_limit(store->db, SQLITE_LIMIT_COLUMN, -1);
    if (table->column_count > (size_t)most) {
        dv_fail(err,
                "table %s would have %zu columns, and SQLite allows %d; choose some with "
                "schema.mapping",
                table->name, table->column_count, most);
        return NULL;
    }
    if (store->access != DV_ACCESS_WRITE)
        return table;

    g_autoptr(GString) sql = g_string_new("BEGIN IMMEDIATE;");
    if (existing)
        add_widening(sql, table, existing->column_count);
    else
        add_creation(sql, table);
    g_string_append(sql, "COMMIT");
    if (!dv_sqlite_make_file(store, err) || !dv_sqlite_run(store->db, sql->str, err)) {
        dv_sqlite_roll_back(store->db);
        dv_fail_within(err, "cannot %s table %s", existing ? "widen" : "create", table->name);
        return NULL;
    }
    return dv_sqlite_describe(base, NULL, named.name, &table, err) ? table : NULL;
}
