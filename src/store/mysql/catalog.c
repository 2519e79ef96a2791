#include "store/mysql/catalog.h"

#include <mysqld_error.h>

#include "core/text.h"
#include "store/mysql/types.h"
#include "store/sql/progress.h"

/* Of SHOW FULL COLUMNS. */
enum {
    COLUMN_NAME,
    COLUMN_TYPE,
    COLUMN_COLLATION,
    COLUMN_NULLABLE,
    COLUMN_DEFAULT = 5,
    COLUMN_EXTRA
};

/* Of SHOW INDEX. */
enum {
    INDEX_REPEATS = 1,
    INDEX_NAME,
    INDEX_POSITION,
    INDEX_COLUMN,
    INDEX_PREFIX = 7
};

typedef struct describing {
    dv_mysql *store;
    MYSQL *db;
    dv_table *table;
    dv_mysql_table *native;
    const char *database, *name; /* As strings of SQL. */
    const char *qualified;
} describing;

const char *dv_mysql_database(dv_mysql *store, const char *keyspace, dv_error *err)
{
    const char *database = keyspace ? keyspace : store->address.database;
    if (!database)
        dv_fail(err, "no database is named; end store.url with /NAME, or set schema.keyspace (-k)");
    return database ? dv_arena_copy(&store->arena, dv_slice_of(database)) : NULL;
}

static bool list_references(MYSQL *db, const char *database, GPtrArray *references, dv_error *err)
{
    g_autoptr(MYSQL_RES) keys =
        dv_mysql_ask(db, err,
                     "SELECT DISTINCT table_name, referenced_table_name FROM "
                     "information_schema.key_column_usage WHERE table_schema = %s AND "
                     "referenced_table_schema = table_schema",
                     database);
    for (MYSQL_ROW row; keys && (row = mysql_fetch_row(keys));) {
        g_ptr_array_add(references, g_strdup(row[0]));
        g_ptr_array_add(references, g_strdup(row[1]));
    }
    return keys != NULL;
}

bool dv_mysql_list_tables(dv_store *base, const char *keyspace, GPtrArray *names,
                          GPtrArray *references, dv_error *err)
{
    dv_mysql *store = (dv_mysql *)base;
    MYSQL *db = dv_mysql_session(store, err);
    if (!db || !(keyspace = dv_mysql_database(store, keyspace, err)))
        return false;
    g_autofree char *database = dv_mysql_name(keyspace), *string = dv_mysql_string(keyspace);
    g_autoptr(MYSQL_RES) tables = dv_mysql_ask(db, err, "SHOW FULL TABLES FROM %s", database);
    for (MYSQL_ROW row; tables && (row = mysql_fetch_row(tables));)
        if (!strstr(row[1], "VIEW") && strcmp(row[1], "SEQUENCE") != 0 &&
            strcmp(row[0], DV_SQL_PROGRESS_TABLE) != 0)
            g_ptr_array_add(names, g_strdup(row[0]));
    return tables && (!references || list_references(db, string, references, err));
}

static bool explain_missing(dv_mysql *store, const dv_table *table, dv_error *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!dv_mysql_list_tables(&store->base, table->keyspace, names, NULL, err))
        return false;
    const char *nearest = dv_nearest(table->name, (const char *const *)names->pdata, names->len);
    dv_fail(err, "the database %s has no table %s%s%s%s", table->keyspace, table->name,
            nearest ? " (did you mean " : "", nearest ? nearest : "", nearest ? "?)" : "");
    return true;
}

/* MariaDB's JSON is text with a check. Old versions, which lack the list, make no such check. */
static MYSQL_RES *find_checks(const describing *d)
{
    dv_error ignored;
    return !d->store->is_mariadb
               ? NULL
               : dv_mysql_ask(d->db, &ignored,
                              "SELECT check_clause FROM information_schema.check_constraints "
                              "WHERE constraint_schema = %s AND table_name = %s",
                              d->database, d->name);
}

static bool is_checked_json(MYSQL_RES *checks, MYSQL_ROW column)
{
    if (!checks || strcmp(column[COLUMN_TYPE], "longtext") != 0)
        return false;
    g_autofree char *name = dv_mysql_name(column[COLUMN_NAME]);
    g_autofree char *wanted = g_strdup_printf("json_valid(%s)", name);
    mysql_data_seek(checks, 0);
    for (MYSQL_ROW row; (row = mysql_fetch_row(checks));)
        if (g_strcmp0(row[0], wanted) == 0)
            return true;
    return false;
}

static void read_columns(const describing *d, MYSQL_RES *result)
{
    dv_arena *arena = &d->store->arena;
    g_autoptr(MYSQL_RES) checks = find_checks(d);
    d->table->column_count = mysql_num_rows(result);
    dv_column *column = dv_arena_new(arena, dv_column, d->table->column_count);
    dv_mysql_column *native = dv_arena_new(arena, dv_mysql_column, d->table->column_count);
    d->table->columns = column;
    d->native->columns = native;
    for (MYSQL_ROW row; (row = mysql_fetch_row(result)); column++, native++) {
        const char *extra = row[COLUMN_EXTRA];
        column->name = dv_arena_copy(arena, dv_slice_of(row[COLUMN_NAME]));
        column->type = dv_mysql_type(is_checked_json(checks, row) ? "json" : row[COLUMN_TYPE],
                                     row[COLUMN_COLLATION], arena);
        native->declared = dv_arena_copy(arena, dv_slice_of(row[COLUMN_TYPE]));
        native->not_null = strcmp(row[COLUMN_NULLABLE], "NO") == 0;
        native->auto_increment = strstr(extra, "auto_increment");
        native->compares_exactly = dv_mysql_compares_exactly(column->type, row[COLUMN_COLLATION]);
        column->generated = strstr(extra, "VIRTUAL") || strstr(extra, "STORED");
        column->has_default = row[COLUMN_DEFAULT] || native->auto_increment;
        column->required = native->not_null && !column->has_default && !column->generated &&
                           !d->native->has_triggers && !d->native->is_view;
    }
}

bool dv_mysql_check_columns(MYSQL *db, const dv_table *table, dv_error *err)
{
    const dv_mysql_column *natives = ((const dv_mysql_table *)table->native)->columns;
    if (table->query || !natives[0].declared)
        return true;
    g_autofree char *name = dv_mysql_table_name(table);
    g_autoptr(MYSQL_RES) result = dv_mysql_ask(db, err, "SHOW COLUMNS FROM %s", name);
    for (MYSQL_ROW row; result && (row = mysql_fetch_row(result));) {
        const dv_column *column = dv_table_column(table, row[COLUMN_NAME]);
        if (column && strcmp(natives[column - table->columns].declared, row[COLUMN_TYPE]) != 0)
            return dv_fail_retyped(column->type, err);
    }
    return result != NULL;
}

static bool read_indexes(const describing *d, dv_error *err)
{
    g_autoptr(MYSQL_RES) result = dv_mysql_ask(d->db, err, "SHOW INDEX FROM %s", d->qualified);
    if (!result)
        return false;
    size_t rows = mysql_num_rows(result);
    size_t *parts = dv_arena_new(&d->store->arena, size_t, rows);
    dv_mysql_index *index = NULL;
    d->native->unique = dv_arena_new(&d->store->arena, dv_mysql_index, rows);
    size_t *key = dv_arena_new(&d->store->arena, size_t, rows);
    d->table->key = key;
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));) {
        if (strcmp(row[INDEX_REPEATS], "0") != 0)
            continue;
        if (!index || strcmp(row[INDEX_POSITION], "1") == 0) {
            index = &d->native->unique[d->native->unique_count++];
            index->columns = parts;
        }
        const dv_column *column =
            row[INDEX_COLUMN] ? dv_table_column(d->table, row[INDEX_COLUMN]) : NULL;
        if (column && strcmp(row[INDEX_NAME], "PRIMARY") == 0)
            key[d->table->key_count++] = (size_t)(column - d->table->columns);
        if (!column || row[INDEX_PREFIX]) {
            index->partial = true;
            continue;
        }
        *parts++ = (size_t)(column - d->table->columns);
        index->count++;
    }
    return true;
}

bool dv_mysql_names_untransactional(MYSQL *db, const char *database, const char *statements,
                                    bool *named, dv_error *err)
{
    g_autoptr(MYSQL_RES) schemas = dv_mysql_ask(db, err, "SHOW DATABASES");
    *named = false;
    for (MYSQL_ROW schema; schemas && (schema = mysql_fetch_row(schemas));) {
        if (g_strcmp0(schema[0], database) != 0 && !strstr(statements, schema[0]))
            continue;
        g_autofree char *name = dv_mysql_string(schema[0]);
        g_autoptr(MYSQL_RES) tables = dv_mysql_ask(
            db, err,
            "SELECT table_name FROM information_schema.tables WHERE table_schema = %s AND engine "
            "IN (SELECT engine FROM information_schema.engines WHERE transactions <> 'YES')",
            name);
        if (!tables)
            return false;
        for (MYSQL_ROW row; (row = mysql_fetch_row(tables));)
            *named |= dv_has_word(statements, row[0]);
    }
    return schemas != NULL;
}

/* A write reaches other tables through the text of a view or trigger. */
static bool read_reach(const describing *d, dv_error *err)
{
    g_autoptr(MYSQL_RES) texts = dv_mysql_ask(
        d->db, err,
        d->native->is_view
            ? "SELECT view_definition FROM information_schema.views WHERE table_schema = %s AND "
              "table_name = %s"
            : "SELECT action_statement FROM information_schema.triggers WHERE "
              "event_object_schema = %s AND event_object_table = %s",
        d->database, d->name);
    for (MYSQL_ROW row; texts && (row = mysql_fetch_row(texts));) {
        bool named = d->native->is_view && (!row[0] || !*row[0]);
        if (!named && row[0] &&
            !dv_mysql_names_untransactional(d->db, d->table->keyspace, row[0], &named, err))
            return false;
        d->native->transactional &= !named;
        d->native->has_triggers = true;
    }
    return texts != NULL;
}

static bool read_behaviour(const describing *d, dv_error *err)
{
    g_autoptr(MYSQL_RES) result = dv_mysql_ask(
        d->db, err,
        "SELECT table_type LIKE '%%VIEW', engine IN (SELECT engine FROM information_schema.engines "
        "WHERE transactions = 'YES'), EXISTS (SELECT 1 FROM information_schema.key_column_usage "
        "WHERE table_schema = %s AND table_name = %s AND referenced_table_name = table_name) "
        "FROM information_schema.tables WHERE table_schema = %s AND table_name = %s",
        d->database, d->name, d->database, d->name);
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    if (!row)
        return result != NULL;
    d->native->is_view = g_strcmp0(row[0], "1") == 0;
    d->native->transactional = d->native->is_view || g_strcmp0(row[1], "1") == 0;
    d->native->refers_to_itself = g_strcmp0(row[2], "1") == 0;
    return d->store->access == DV_ACCESS_READ || read_reach(d, err);
}

/* From what any server tells of a result's columns. */
static bool describe_plainly(const describing *d, dv_error *err)
{
    dv_arena *arena = &d->store->arena;
    g_autoptr(MYSQL_RES) result =
        dv_mysql_ask(d->db, err, "SELECT * FROM %s LIMIT 1", d->qualified);
    if (!result)
        return dv_fail_within(err, "table %s", d->table->name);
    size_t count = d->table->column_count = mysql_num_fields(result);
    const MYSQL_FIELD *fields = mysql_fetch_fields(result);
    dv_column *columns = dv_arena_new(arena, dv_column, count);
    for (size_t i = 0; i < count; i++)
        columns[i] = (dv_column){.name = dv_arena_copy(arena, dv_slice_of(fields[i].name)),
                                 .type = dv_mysql_result_type(&fields[i], arena)};
    d->table->columns = columns;
    d->native->columns = dv_arena_new(arena, dv_mysql_column, count);
    return true;
}

bool dv_mysql_describe(dv_store *base, const char *keyspace, const char *name,
                       const dv_table **table, dv_error *err)
{
    dv_mysql *store = (dv_mysql *)base;
    *table = NULL;
    MYSQL *db = dv_mysql_session(store, err);
    if (!db || !(keyspace = dv_mysql_database(store, keyspace, err)))
        return false;
    dv_mysql_table *native = dv_arena_new(&store->arena, dv_mysql_table, 1);
    dv_table *found = dv_arena_new(&store->arena, dv_table, 1);
    *found = (dv_table){.keyspace = keyspace,
                        .name = dv_arena_copy(&store->arena, dv_slice_of(name)),
                        .native = native};
    g_autofree char *database = dv_mysql_string(keyspace), *string = dv_mysql_string(name);
    g_autofree char *qualified = dv_mysql_table_name(found);
    describing d = {store, db, found, native, database, string, qualified};

    if (store->plain) {
        *table = describe_plainly(&d, err) ? found : NULL;
        return *table || mysql_errno(db) == ER_NO_SUCH_TABLE;
    }
    g_autoptr(MYSQL_RES) columns = dv_mysql_ask(db, err, "SHOW FULL COLUMNS FROM %s", qualified);
    if (!columns && mysql_errno(db) == ER_NO_SUCH_TABLE)
        return explain_missing(store, found, err);
    if (!columns || !read_behaviour(&d, err))
        return dv_fail_within(err, "table %s", name);
    read_columns(&d, columns);
    if (!read_indexes(&d, err))
        return dv_fail_within(err, "table %s", name);
    *table = found;
    return true;
}
