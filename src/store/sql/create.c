#include "store/sql/create.h"

dv_table *dv_sql_draft_table(const dv_table *existing, const dv_table *wanted, dv_column **columns,
                             dv_arena *arena)
{
    size_t *key = dv_arena_new(arena, size_t, wanted->key_count);
    for (size_t i = 0; i < wanted->key_count; i++)
        key[i] = wanted->key[i];
    dv_table *table = dv_arena_new(arena, dv_table, 1);
    *table = existing ? *existing
                      : (dv_table){.name = dv_arena_copy(arena, dv_slice_of(wanted->name)),
                                   .key = key,
                                   .key_count = wanted->key_count};
    *columns = dv_arena_new(arena, dv_column, table->column_count + wanted->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        (*columns)[i] = table->columns[i];
    table->columns = *columns;
    table->native = NULL;
    return table;
}

void dv_sql_add_primary_key(GString *sql, const dv_sql_dialect *dialect, const dv_table *table,
                            const char *separator)
{
    if (table->key_count == 0)
        return;
    g_string_append_printf(sql, "%sPRIMARY KEY (", separator);
    dv_sql_add_columns(sql, dialect, table, table->key, table->key_count);
    g_string_append_c(sql, ')');
}
