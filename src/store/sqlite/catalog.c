#include "store/sqlite/catalog.h"

#include "core/text.h"
#include "store/sqlite/types.h"

const char *dv_sqlite_keep(dv_sqlite *store, const char *text)
{
    return dv_arena_copy(&store->arena, dv_slice_of(text));
}

bool dv_sqlite_has_column(const dv_table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (g_ascii_strcasecmp(table->columns[i].name, name) == 0)
            return true;
    return false;
}

static bool read_columns(dv_sqlite *store, dv_table *table, dv_sqlite_table *native, dv_error *err)
{
    /* A primary key with no index of its own is the rowid. */
    g_autoptr(sqlite3_stmt) list = dv_sqlite_prepare_with(
        store->db,
        "SELECT name, type, \"notnull\", dflt_value IS NOT NULL, pk, hidden, count(*) OVER (), "
        "pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk') "
        "FROM pragma_table_xinfo(?1) WHERE hidden <> 1 ORDER BY cid",
        table->name, err);
    if (!list)
        return false;
    dv_column *columns = NULL;
    size_t *key = NULL;
    while (sqlite3_step(list) == SQLITE_ROW) {
        if (!columns) {
            size_t count = (size_t)sqlite3_column_int(list, 6);
            table->columns = columns = dv_arena_new(&store->arena, dv_column, count);
            table->key = key = dv_arena_new(&store->arena, size_t, count);
        }
        bool is_rowid = native->ordinary && sqlite3_column_int(list, 7);
        bool has_default = is_rowid || sqlite3_column_int(list, 3);
        bool generated = sqlite3_column_int(list, 5);
        native->key_is_rowid |= is_rowid;
        int place_in_key = sqlite3_column_int(list, 4);
        if (place_in_key > 0) {
            key[place_in_key - 1] = table->column_count;
            table->key_count++;
        }
        columns[table->column_count++] = (dv_column){
            .name = dv_sqlite_keep(store, dv_sqlite_text(list, 0)),
            .type = dv_sqlite_type(dv_sqlite_text(list, 1), native->strict, &store->arena),
            .required = sqlite3_column_int(list, 2) && !has_default && !generated,
            .has_default = has_default,
            .generated = generated,
        };
    }
    return dv_sqlite_finished(list, err);
}

/* Looking for words in the schema's text can err only towards the careful way of writing. */
static bool read_constraints(dv_sqlite *store, const char *name, dv_sqlite_table *native,
                             dv_error *err)
{
    const struct {
        bool *answer;
        const char *rows;
    } questions[] = {
        {&native->has_indexes, "pragma_index_list(?1)"},
        {&native->has_triggers,
         "sqlite_schema WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE"},
        {&native->has_conflict_clauses,
         "sqlite_schema WHERE name = ?1 AND sql LIKE '%ON%CONFLICT%'"},
        {&native->refers, "pragma_foreign_key_list(?1)"},
        {&native->refers_to_itself,
         "pragma_foreign_key_list(?1) WHERE \"table\" = ?1 COLLATE NOCASE"},
        {&native->referred_to, "sqlite_schema s, pragma_foreign_key_list(s.name) k "
                               "WHERE s.type = 'table' AND k.\"table\" = ?1 COLLATE NOCASE"},
        {&native->deletes_spread, "sqlite_schema s, pragma_foreign_key_list(s.name) k "
                                  "WHERE s.type = 'table' AND k.\"table\" = ?1 COLLATE NOCASE AND "
                                  "s.name <> ?1 AND on_delete NOT IN ('NO ACTION', 'RESTRICT')"},
        {&native->deletes_spread_within,
         "pragma_foreign_key_list(?1) WHERE \"table\" = ?1 COLLATE NOCASE AND "
         "on_delete NOT IN ('NO ACTION', 'RESTRICT')"},
        {&native->schema_has_triggers, "sqlite_schema WHERE type = 'trigger'"},
        {&native->schema_rolls_back,
         "sqlite_schema WHERE type = 'trigger' AND sql LIKE '%ROLLBACK%'"},
        {&native->schema_defers_keys, "sqlite_schema WHERE sql LIKE '%INITIALLY%DEFERRED%'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        g_autofree char *sql = g_strconcat("SELECT 1 FROM ", questions[i].rows, NULL);
        int64_t found;
        if (!dv_sqlite_ask(store->db, sql, name, &found, err))
            return false;
        *questions[i].answer = found;
    }
    return true;
}

static bool read_unique_indexes(dv_sqlite *store, const dv_table *table, dv_sqlite_table *native,
                                dv_error *err)
{
    int64_t count;
    if (!dv_sqlite_ask(store->db, "SELECT count(*) FROM pragma_index_list(?1) WHERE \"unique\"",
                       table->name, &count, err))
        return false;
    native->unique_count = (size_t)count + native->key_is_rowid;

    g_autoptr(sqlite3_stmt) list = dv_sqlite_prepare_with(
        store->db,
        "SELECT cid, coll = 'BINARY' COLLATE NOCASE, count(*) OVER () FROM pragma_index_xinfo(("
        " SELECT name FROM pragma_index_list(?1) i WHERE \"unique\" AND NOT partial AND NOT EXISTS"
        " (SELECT 1 FROM pragma_index_info(i.name) WHERE cid < 0) ORDER BY origin <> 'pk')) "
        "WHERE key ORDER BY seqno",
        table->name, err);
    if (!list)
        return false;
    size_t *columns = NULL;
    native->unique_is_binary = true;
    while (sqlite3_step(list) == SQLITE_ROW) {
        if (!columns)
            columns = dv_arena_new(&store->arena, size_t, (size_t)sqlite3_column_int(list, 2));
        columns[native->unique_width++] = (size_t)sqlite3_column_int(list, 0);
        native->unique_is_binary &= sqlite3_column_int(list, 1) != 0;
    }
    native->unique = columns;
    if (!columns && native->key_is_rowid) {
        native->unique = table->key;
        native->unique_width = 1;
    }
    return dv_sqlite_finished(list, err);
}

static const char *name_of_rowid(const dv_table *table)
{
    static const char *const names[] = {"rowid", "_rowid_", "oid"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (!dv_sqlite_has_column(table, names[i]))
            return names[i];
    return NULL;
}

/* Succeeds, with `err` set to say that the table is missing. */
static bool explain_missing(dv_sqlite *store, const char *name, dv_error *err)
{
    g_autoptr(sqlite3_stmt) list = dv_sqlite_prepare(
        store->db, "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')", err);
    if (!list)
        return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    while (sqlite3_step(list) == SQLITE_ROW)
        g_ptr_array_add(names, g_strdup(dv_sqlite_text(list, 0)));
    const char *nearest = dv_nearest(name, (const char *const *)names->pdata, names->len);
    if (nearest)
        dv_fail(err, "%s has no table %s; did you mean %s?", store->path, name, nearest);
    else
        dv_fail(err, "%s has no table %s; check schema.table (-t)", store->path, name);
    return true;
}

const char *dv_sqlite_full_name(dv_sqlite *store, const char *keyspace, const char *name)
{
    if (keyspace && store->separator)
        return dv_arena_printf(&store->arena, "%s%s%s", keyspace, store->separator, name);
    if (keyspace && g_ascii_strcasecmp(keyspace, "main") != 0)
        dv_note(store->notes, DV_DETAIL, "SQLite has no keyspaces, so %s is not used", keyspace);
    return name;
}

const char *dv_sqlite_bucket_declaration(dv_sqlite *store, dv_bucket bucket)
{
    g_autofree char *upper = g_ascii_strup(dv_bucket_names[bucket], -1);
    return dv_arena_printf(&store->arena, "JSON TEXT %s BUCKET", upper);
}

static dv_bucket bucket_of(dv_sqlite *store, const dv_table *table)
{
    const dv_column *document = dv_table_column(table, DV_BUCKET_DOCUMENT);
    const dv_column *key = dv_table_column(table, DV_BUCKET_KEY);
    bool keyed = key && table->key_count == 1 && dv_table_is_key(table, key);
    for (dv_bucket bucket = DV_BUCKET_HASH; document && bucket < DV_BUCKET_COUNT; bucket++)
        if (g_ascii_strcasecmp(document->type->name, dv_sqlite_bucket_declaration(store, bucket)) ==
                0 &&
            (keyed || !dv_bucket_is_keyed(bucket)))
            return bucket;
    return DV_NO_BUCKET;
}

bool dv_sqlite_describe(dv_store *base, const char *keyspace, const char *name,
                        const dv_table **table, dv_error *err)
{
    dv_sqlite *store = (dv_sqlite *)base;
    *table = NULL;
    name = dv_sqlite_full_name(store, keyspace, name);
    g_autoptr(sqlite3_stmt) entry = dv_sqlite_prepare_with(
        store->db, "SELECT name, type, wr, strict FROM pragma_table_list(?1) WHERE schema = 'main'",
        name, err);
    if (!entry)
        return false;
    if (sqlite3_step(entry) != SQLITE_ROW)
        return dv_sqlite_finished(entry, err) && explain_missing(store, name, err);

    dv_sqlite_table *native = dv_arena_new(&store->arena, dv_sqlite_table, 1);
    native->view = strcmp(dv_sqlite_text(entry, 1), "view") == 0;
    native->ordinary = !native->view && strcmp(dv_sqlite_text(entry, 1), "virtual") != 0;
    native->strict = sqlite3_column_int(entry, 3);
    dv_table *found = dv_arena_new(&store->arena, dv_table, 1);
    *found = (dv_table){.name = dv_sqlite_keep(store, dv_sqlite_text(entry, 0)), .native = native};
    if (!read_columns(store, found, native, err) ||
        !read_constraints(store, found->name, native, err) ||
        !read_unique_indexes(store, found, native, err))
        return dv_fail_within(err, "table %s", name);
    if (native->ordinary && !sqlite3_column_int(entry, 2))
        native->rowid = name_of_rowid(found);
    found->bucket = bucket_of(store, found);
    *table = found;
    return true;
}
