#include "store/postgres/catalog.h"

#include "core/text.h"

/* The name as it is given; failing that as SQL would fold it, or as schema.table. */
static const char name_query[] =
    "SELECT nspname, relname, format('%I.%I', nspname, relname) FROM pg_class c "
    "JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND "
    "CASE WHEN $1::text <> '' THEN nspname IN ($1, lower($1)) AND relname IN ($2::text, lower($2)) "
    "ELSE relname IN ($2, lower($2)) AND pg_table_is_visible(c.oid) "
    "OR nspname || '.' || relname IN ($2, lower($2)) END "
    "ORDER BY relname <> $2, nspname <> $1 LIMIT 1";

static const char names_query[] =
    "SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
    "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname <> 'pg_catalog' AND "
    "CASE WHEN $1::text <> '' THEN nspname = $1 ELSE pg_table_is_visible(c.oid) END";

static const char facts_query[] = DV_PG_FAMILY
    "SELECT relkind IN ('r', 'p', 'f') AND NOT relhasrules AND NOT row_security_active(oid), "
    "relhasrules OR EXISTS (SELECT FROM pg_class WHERE oid IN (TABLE family) AND relkind = 'f') "
    "OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (TABLE family) AND NOT tgisinternal "
    "AND tgenabled <> 'D'), relkind = 'v', "
    "EXISTS (SELECT FROM pg_constraint WHERE conrelid IN (TABLE family) "
    "AND confrelid IN (TABLE family)), "
    "(SELECT min(conrelid::regclass::text) FROM pg_constraint WHERE confrelid IN (TABLE family) "
    "AND conrelid NOT IN (TABLE family) AND confdeltype IN ('c', 'n', 'd')), "
    "EXISTS (SELECT FROM pg_constraint WHERE confrelid IN (TABLE family) "
    "AND confdeltype IN ('c', 'n', 'd')) "
    "FROM pg_class WHERE oid = $1::regclass";
enum {
    TAKES_COPY,
    HAS_TRIGGERS,
    IS_VIEW,
    REFERS_TO_ITSELF,
    CASCADES_TO,
    CASCADES
};

static const char columns_query[] =
    "SELECT attname, atttypid, atttypmod, attndims, attnotnull, attgenerated <> '', "
    "atthasdef OR attidentity <> '' OR typdefaultbin IS NOT NULL, "
    "coalesce(collisdeterministic, true), "
    "CASE WHEN attidentity <> '' THEN pg_get_serial_sequence(attrelid::regclass::text, attname) "
    "ELSE (SELECT min(refobjid::regclass::text) FROM pg_attrdef d JOIN pg_depend ON objid = d.oid "
    "AND classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass "
    "JOIN pg_sequence ON seqrelid = refobjid WHERE adrelid = attrelid AND adnum = attnum "
    "AND pg_get_expr(adbin, adrelid) LIKE 'nextval(%::regclass)') END "
    "FROM pg_attribute JOIN pg_type t ON t.oid = atttypid "
    "LEFT JOIN pg_collation c ON c.oid = attcollation "
    "WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum";
enum {
    NAME,
    TYPE,
    MODIFIER,
    DIMENSIONS,
    NOT_NULL,
    GENERATED,
    HAS_DEFAULT,
    DETERMINISTIC,
    SEQUENCE
};

/* A row for each key column of each index, but for the copies that partitions have. */
static const char indexes_query[] = DV_PG_FAMILY
    "SELECT indexrelid, attname, indisprimary AND indrelid = $1::regclass, "
    "NOT indisexclusion AND opcdefault AND coalesce(collisdeterministic, true) "
    "FROM pg_index CROSS JOIN generate_series(0, indnkeyatts - 1) n "
    "JOIN pg_opclass o ON o.oid = indclass[n] LEFT JOIN pg_collation c ON c.oid = indcollation[n] "
    "LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n] "
    "WHERE indrelid IN (TABLE family) AND (indisunique OR indisexclusion) AND (indrelid = "
    "$1::regclass OR indexrelid NOT IN (SELECT inhrelid FROM pg_inherits)) ORDER BY indexrelid, n";
enum {
    INDEX,
    INDEX_COLUMN,
    IS_PRIMARY,
    IS_PLAIN
};

static const char *keep(dv_pg *store, const PGresult *result, int row, int column)
{
    if (PQgetisnull(result, row, column))
        return NULL;
    return dv_arena_copy(&store->arena, dv_slice_of(PQgetvalue(result, row, column)));
}

static bool read_columns(dv_pg *store, dv_table *table, dv_pg_table *native, dv_error *err)
{
    g_autoptr(PGresult) facts = dv_pg_ask(store->db, facts_query, DV_CHOICES(native->sql), err);
    g_autoptr(PGresult) rows =
        facts ? dv_pg_ask(store->db, columns_query, DV_CHOICES(native->sql), err) : NULL;
    if (!rows)
        return false;
    native->takes_copy = dv_pg_is_true(facts, 0, TAKES_COPY);
    native->has_triggers = dv_pg_is_true(facts, 0, HAS_TRIGGERS);
    native->refers_to_itself = dv_pg_is_true(facts, 0, REFERS_TO_ITSELF);
    native->cascades_to = keep(store, facts, 0, CASCADES_TO);
    native->cascades = dv_pg_is_true(facts, 0, CASCADES);

    table->column_count = (size_t)PQntuples(rows);
    dv_column *columns = dv_arena_new(&store->arena, dv_column, table->column_count);
    dv_pg_column *more = dv_arena_new(&store->arena, dv_pg_column, table->column_count);
    for (int i = 0; i < PQntuples(rows); i++) {
        const dv_type *type = dv_pg_find_type(store, (Oid)dv_pg_integer(rows, i, TYPE),
                                              (int)dv_pg_integer(rows, i, MODIFIER),
                                              (int)dv_pg_integer(rows, i, DIMENSIONS), err);
        if (!type)
            return false;
        /* The table beneath a view may have a default, and a trigger may fill any column. */
        bool has_default = dv_pg_is_true(rows, i, HAS_DEFAULT) || dv_pg_is_true(facts, 0, IS_VIEW);
        columns[i] = (dv_column){.name = keep(store, rows, i, NAME),
                                 .type = type,
                                 .required = dv_pg_is_true(rows, i, NOT_NULL) && !has_default &&
                                             !native->has_triggers,
                                 .has_default = has_default,
                                 .generated = dv_pg_is_true(rows, i, GENERATED)};
        more[i] = (dv_pg_column){.sequence = keep(store, rows, i, SEQUENCE),
                                 .exact = dv_pg_type_of(type)->exact &&
                                          dv_pg_is_true(rows, i, DETERMINISTIC)};
    }
    table->columns = columns;
    native->columns = more;
    return true;
}

static bool read_indexes(dv_pg *store, dv_table *table, dv_pg_table *native, dv_error *err)
{
    g_autoptr(PGresult) rows = dv_pg_ask(store->db, indexes_query, DV_CHOICES(native->sql), err);
    if (!rows)
        return false;
    bool **unique = dv_arena_new(&store->arena, bool *, (size_t)PQntuples(rows) + 1);
    size_t *key = dv_arena_new(&store->arena, size_t, (size_t)PQntuples(rows));
    size_t count = 0;
    for (int i = 0; i < PQntuples(rows); i++) {
        if (i == 0 || dv_pg_integer(rows, i, INDEX) != dv_pg_integer(rows, i - 1, INDEX))
            unique[count++] = dv_arena_new(&store->arena, bool, table->column_count);
        const dv_column *column = dv_table_column(table, PQgetvalue(rows, i, INDEX_COLUMN));
        if (!column)
            continue;
        size_t index = (size_t)(column - table->columns);
        unique[count - 1][index] |= dv_pg_is_true(rows, i, IS_PLAIN);
        if (dv_pg_is_true(rows, i, IS_PRIMARY))
            key[table->key_count++] = index;
    }
    table->key = key;
    native->unique = (const bool *const *)unique;
    return true;
}

static bool report_missing(dv_pg *store, const char *keyspace, const char *name, dv_error *err)
{
    g_autoptr(PGresult) rows = dv_pg_ask(store->db, names_query, DV_CHOICES(keyspace), err);
    if (!rows)
        return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (int i = 0; i < PQntuples(rows); i++)
        g_ptr_array_add(names, PQgetvalue(rows, i, 0));
    const char *nearest = dv_nearest(name, (const char *const *)names->pdata, names->len);
    dv_fail(err, "%s has no table %s in %s%s", store->base.name, name,
            *keyspace ? "the schema " : "its search path (schema.keyspace)", keyspace);
    if (nearest)
        dv_fail(err, "%s (did you mean %s?)", err->text, nearest);
    return true;
}

bool dv_pg_describe(dv_store *base, const char *keyspace, const char *name, const dv_table **table,
                    dv_error *err)
{
    dv_pg *store = (dv_pg *)base;
    keyspace = keyspace ? keyspace : "";
    *table = NULL;
    g_autoptr(PGresult) found = dv_pg_ask(store->db, name_query, DV_CHOICES(keyspace, name), err);
    if (!found || PQntuples(found) == 0)
        return found && report_missing(store, keyspace, name, err);
    dv_pg_table *native = dv_arena_new(&store->arena, dv_pg_table, 1);
    dv_table *made = dv_arena_new(&store->arena, dv_table, 1);
    *made = (dv_table){
        .keyspace = keep(store, found, 0, 0), .name = keep(store, found, 0, 1), .native = native};
    native->sql = keep(store, found, 0, 2);
    if (!read_columns(store, made, native, err) || !read_indexes(store, made, native, err))
        return dv_fail_within(err, "cannot describe table %s", name);
    *table = made;
    return true;
}

/* Each table, with each that it refers to. A partition's rows are its parent's. */
static const char tables_query[] =
    "WITH listed AS (SELECT c.oid, relname FROM pg_class c JOIN pg_namespace n "
    "ON n.oid = relnamespace WHERE nspname = coalesce(nullif($1, ''), current_schema()) "
    "AND relkind IN ('r', 'p') AND NOT relispartition) "
    "SELECT a.relname, b.relname FROM listed a LEFT JOIN (pg_constraint JOIN listed b "
    "ON b.oid = confrelid) ON conrelid = a.oid ORDER BY 1";

bool dv_pg_list_tables(dv_store *base, const char *keyspace, GPtrArray *names,
                       GPtrArray *references, dv_error *err)
{
    g_autoptr(PGresult) rows =
        dv_pg_ask(((dv_pg *)base)->db, tables_query, DV_CHOICES(keyspace ? keyspace : ""), err);
    for (int i = 0; i < PQntuples(rows); i++) {
        if (i == 0 || strcmp(PQgetvalue(rows, i, 0), PQgetvalue(rows, i - 1, 0)) != 0)
            g_ptr_array_add(names, g_strdup(PQgetvalue(rows, i, 0)));
        for (int side = 0; side < 2 && !PQgetisnull(rows, i, 1); side++)
            g_ptr_array_add(references, g_strdup(PQgetvalue(rows, i, side)));
    }
    return rows != NULL;
}
