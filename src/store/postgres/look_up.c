#include "store/postgres/look_up.h"

#include "store/postgres/catalog.h"
#include "store/postgres/decode.h"
#include "store/postgres/encode.h"
#include "store/postgres/scan.h"
#include "store/postgres/wire.h"

/* The LIMIT makes each key one probe of the index, where a join might read the whole table.
 * `plain` gets a statement for the columns as they are stored. */
static char *statement_for(const dv_read_plan *plan, const dv_type **types, char **plain)
{
    const dv_table *table = plan->table;
    GString *sql = g_string_new("SELECT ");
    g_autoptr(GString) probe = g_string_new("SELECT ");
    for (size_t i = 0; i < plan->selection_count; i++) {
        types[i] = dv_table_column(table, plan->selection[i].text)->type;
        dv_pg_add_readable(g_string_append(sql, i > 0 ? ", " : ""), types[i], i);
        dv_sql_add_name(g_string_append(probe, i > 0 ? ", t." : "t."), &dv_pg_dialect,
                        plan->selection[i].text);
        g_string_append_printf(probe, " AS " DV_PG_RESULT, i);
    }
    dv_pg_add_source(g_string_append(probe, " FROM "), table);
    *plain = g_strdup(g_string_append(probe, " AS t")->str);
    for (size_t i = 0; i < table->key_count; i++) {
        const dv_column *column = &table->columns[table->key[i]];
        g_string_append_printf(sql, "%s unnest($%zu)::%s AS c%zu", i > 0 ? "," : " FROM (SELECT",
                               i + 1, dv_pg_type_of(column->type)->cast, i);
        dv_sql_add_name(g_string_append(probe, i > 0 ? " AND t." : " WHERE t."), &dv_pg_dialect,
                        column->name);
        g_string_append_printf(probe, " = k.c%zu", i);
    }
    g_string_append_printf(sql, ") AS k, LATERAL (%s LIMIT 1) AS s", probe->str);
    return g_string_free(sql, FALSE);
}

static bool send_keys(PGconn *db, const char *sql, const dv_table *table, const dv_cell *keys,
                      size_t count, dv_arena *arena)
{
    size_t width = table->key_count;
    Oid *oids = dv_arena_new(arena, Oid, width);
    const char **values = dv_arena_new(arena, const char *, width);
    int *lengths = dv_arena_new(arena, int, width), *formats = dv_arena_new(arena, int, width);
    dv_buffer array = {0};
    for (size_t i = 0; i < width; i++) {
        const dv_pg_type *type = dv_pg_type_of(table->columns[table->key[i]].type);
        array.size = 0;
        dv_pg_put_array_header(dv_buffer_reserve(&array, DV_PG_ARRAY_HEADER_BYTES),
                               type->binary ? type->oid : DV_PG_TEXT_OID, count);
        array.size = DV_PG_ARRAY_HEADER_BYTES;
        for (const dv_cell *key = keys + i; key < keys + count * width; key += width)
            if (type->binary)
                dv_pg_add_binary(&array, &type->base, key);
            else
                dv_pg_add_text(&array, key);
        oids[i] = type->binary ? type->array_oid : DV_PG_TEXT_ARRAY_OID;
        values[i] = dv_arena_copy(arena, dv_buffer_slice(&array));
        lengths[i] = (int)array.size;
        formats[i] = 1;
    }
    dv_buffer_clear(&array);
    return PQsendQueryParams(db, sql, (int)width, oids, values, lengths, formats, 1);
}

static void add_integer(dv_buffer *out, int value, size_t size)
{
    dv_pg_put(dv_buffer_reserve(out, size), (uint64_t)value, size);
    out->size += size;
}

/* Lays the rows out as COPY does. */
static bool decode(const PGresult *result, const dv_type *const *types, dv_batch *found)
{
    int rows = PQntuples(result), width = PQnfields(result);
    for (int row = 0; row < rows; row++) {
        add_integer(&found->bytes, width, 2);
        for (int i = 0; i < width; i++) {
            int size = PQgetlength(result, row, i);
            add_integer(&found->bytes, PQgetisnull(result, row, i) ? -1 : size, 4);
            dv_buffer_add(&found->bytes, PQgetvalue(result, row, i), (size_t)size);
        }
    }
    dv_pg_decoder decoder = {.types = types, .width = (size_t)width, .arena = &found->arena};
    dv_slice rest = dv_buffer_slice(&found->bytes);
    dv_batch_shape(found, decoder.width, (size_t)rows);
    found->count = (size_t)rows;
    for (size_t row = 0; row < found->count; row++)
        if (!dv_pg_read_tuple(&decoder, &rest, dv_batch_row(found, row)))
            return false;
    return true;
}

bool dv_pg_look_up(dv_store *base, const dv_read_plan *plan, const dv_cell *keys, size_t count,
                   dv_batch *found, dv_error *err)
{
    PGconn *db = ((dv_pg *)base)->db;
    g_autofree const dv_type **types = g_new(const dv_type *, plan->selection_count);
    g_autofree char *plain = NULL;
    g_autofree char *sql = statement_for(plan, types, &plain);
    g_autoptr(PGresult) result =
        send_keys(db, sql, plan->table, keys, count, &found->arena) ? dv_pg_last(db) : NULL;
    return ((dv_pg_succeeded(result) || dv_pg_fail(db, result, err)) &&
            dv_pg_check_types(db, plain, types, err) &&
            (decode(result, types, found) ||
             dv_fail(err, "the server sent a row that does not fit the table's columns"))) ||
           dv_fail_within(err, "cannot read %s", plan->table->name);
}
