#include "store/sqlite/sqlite.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/sqlite/create.h"
#include "store/sqlite/cursor.h"
#include "store/sqlite/lane.h"
#include "store/sqlite/overlap.h"
#include "store/sqlite/part.h"
#include "store/sqlite/progress.h"
#include "store/sqlite/query.h"
#include "store/sqlite/scan.h"
#include "store/sqlite/writer.h"

static const dv_option options[] = {
    {.name = "busyTimeout",
     .type = DV_OPTION_DURATION,
     .fallback = "30 seconds",
     .help = "How long to wait for a database that another connection has locked."},
    {.name = "keyspaceSeparator",
     .type = DV_OPTION_TEXT,
     .help = "Makes schema.keyspace a part of the table's name, with this between the two."},
    {0},
};

static const dv_section section = {.prefix = "store.sqlite", .title = "SQLite", .options = options};

/* An absolute path is never one of SQLite's special names or URIs. The caller frees it. */
static char *absolute_path(const char *url, dv_error *err)
{
    const char *colon = url ? strchr(url, ':') : NULL;
    const char *path = colon ? colon + 1 : "";
    if (g_str_has_prefix(path, "//"))
        path += 2;
    if (!*path || strcmp(path, ":memory:") == 0) {
        dv_fail(err, "store.url: expected sqlite: and then the path of a file");
        return NULL;
    }
    g_autofree char *expanded = g_str_has_prefix(path, "~/")
                                    ? g_build_filename(g_get_home_dir(), path + 2, NULL)
                                    : g_strdup(path);
    g_autofree char *directory = g_path_get_dirname(expanded);
    g_autofree char *name = g_path_get_basename(expanded);
    g_autofree char *real_directory = realpath(directory, NULL);
    if (!real_directory) {
        dv_fail_errno(err, "store.url: cannot use the directory %s", directory);
        return NULL;
    }
    return g_build_filename(real_directory, name, NULL);
}

static void close_store(dv_store *base)
{
    dv_sqlite *store = (dv_sqlite *)base;
    sqlite3_close(store->db);
    if (store->descriptor >= 0)
        close(store->descriptor);
    dv_arena_clear(&store->arena);
    g_free(store);
}

static dv_store *open_store(const char *url, const dv_settings *settings, dv_access purpose,
                            dv_notes *notes, dv_error *err)
{
    g_autofree char *path = absolute_path(url, err);
    if (!path)
        return NULL;
    bool missing = access(path, F_OK) != 0 && errno == ENOENT;
    if (missing && purpose == DV_ACCESS_READ) {
        dv_fail(err, "the SQLite database %s does not exist; check store.url (-db)", path);
        return NULL;
    }
    dv_sqlite *store = g_new(dv_sqlite, 1);
    *store = (dv_sqlite){
        .base.driver = &dv_sqlite_store,
        .access = purpose,
        .notes = notes,
        .busy_timeout = dv_setting_integer(settings, "store.sqlite.busyTimeout"),
        .separator = dv_setting_text(settings, "store.sqlite.keyspaceSeparator"),
        .missing = missing,
        .descriptor = -1,
    };
    store->path = dv_arena_copy(&store->arena, dv_slice_of(path));
    store->base.name = dv_arena_printf(&store->arena, "sqlite:%s", path);
    store->db = dv_sqlite_connect(store, err);
    if (store->db)
        return &store->base;
    close_store(&store->base);
    return NULL;
}

static bool ask_of_table(dv_sqlite *store, const char *select, const dv_table *table,
                         int64_t *answer, dv_error *err)
{
    g_autoptr(GString) sql = g_string_new(select);
    dv_sql_add_table(sql, &dv_sqlite_dialect, table);
    return dv_sqlite_ask(store->db, sql->str, NULL, answer, err);
}

static bool is_empty(dv_store *base, const dv_table *table, bool *empty, dv_error *err)
{
    dv_sqlite *store = (dv_sqlite *)base;
    /* Which table a query writes to is not known. */
    *empty = !table->query;
    const dv_table *real = NULL;
    if (!table->query && !dv_sqlite_describe(base, NULL, table->name, &real, err))
        return false;
    int64_t has_rows = 0;
    if (real && !ask_of_table(store, "SELECT 1 FROM ", real, &has_rows, err))
        return false;
    *empty &= !has_rows;
    return true;
}

static bool collect(dv_sqlite *store, const char *sql, GPtrArray *texts, dv_error *err)
{
    g_autoptr(sqlite3_stmt) list = dv_sqlite_prepare(store->db, sql, err);
    while (list && sqlite3_step(list) == SQLITE_ROW)
        for (int i = 0; i < sqlite3_column_count(list); i++)
            g_ptr_array_add(texts, g_strdup(dv_sqlite_text(list, i)));
    return list && dv_sqlite_finished(list, err);
}

static bool list_tables(dv_store *base, const char *keyspace, GPtrArray *names,
                        GPtrArray *references, dv_error *err)
{
    (void)keyspace;
    return collect((dv_sqlite *)base,
                   "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' "
                   "AND name NOT GLOB 'sqlite_*'",
                   names, err) &&
           collect((dv_sqlite *)base,
                   "SELECT s.name, t.name FROM sqlite_schema s, pragma_foreign_key_list(s.name) k "
                   "JOIN sqlite_schema t ON t.name = k.\"table\" COLLATE NOCASE "
                   "WHERE s.type = 'table' AND t.type = 'table'",
                   references, err);
}

/* In a transaction, since a trigger's RAISE(FAIL) keeps what the statement has done. */
static bool truncate_table(dv_store *base, const dv_table *table, dv_error *err)
{
    dv_sqlite *store = (dv_sqlite *)base;
    bool ok = dv_sqlite_run(store->db, "BEGIN IMMEDIATE", err) &&
              dv_sqlite_delete_rows(store, table, NULL, err) &&
              dv_sqlite_run(store->db, "COMMIT", err);
    dv_sqlite_roll_back(store->db);
    return ok;
}

static bool execute(dv_store *base, const char *statements, dv_error *err)
{
    dv_sqlite *store = (dv_sqlite *)base;
    if (!dv_sqlite_make_file(store, err))
        return false;
    dv_sqlite_set_interruptible(store->db, true);
    bool ran = dv_sqlite_run(store->db, statements, err) &&
               (sqlite3_get_autocommit(store->db) ||
                dv_fail(err, "the statements leave a transaction open; end them with COMMIT"));
    dv_sqlite_set_interruptible(store->db, false);
    dv_sqlite_roll_back(store->db);
    return ran;
}

static bool count_results(sqlite3 *db, const char *query, int64_t *rows, dv_error *err)
{
    g_autoptr(sqlite3_stmt) statement = dv_sqlite_prepare(db, query, err);
    if (!statement)
        return false;
    while (sqlite3_step(statement) == SQLITE_ROW)
        ++*rows;
    return dv_sqlite_finished(statement, err);
}

static bool count(dv_store *base, const dv_read_plan *plan, uint64_t *total, GString *lines,
                  dv_error *err)
{
    const dv_table *table = plan->table;
    dv_sqlite *store = (dv_sqlite *)base;
    int64_t rows = 0;
    dv_sqlite_set_interruptible(store->db, true);
    bool counted;
    if (!dv_part_is_whole(&plan->part))
        counted = dv_sqlite_count_part(store->db, plan, &rows, err);
    else
        counted = table->query ? count_results(store->db, table->query, &rows, err)
                               : ask_of_table(store, "SELECT count(*) FROM ", table, &rows, err);
    dv_sqlite_set_interruptible(store->db, false);
    if (!counted)
        return dv_fail_within(err, "cannot count %s", table->name);
    *total = (uint64_t)rows;
    g_string_append_printf(lines, "%" G_GINT64_FORMAT "\n", rows);
    return true;
}

const dv_store_driver dv_sqlite_store = {
    .title = "SQLite",
    .schemes = DV_CHOICES("sqlite"),
    .sections = (const dv_section *const[]){&section, NULL},
    .reads_parts = true,
    .reads_shards = true,
    .sorts = true,
    .default_mode = DV_INSERT,
    .creates_tables = true,
    .has_buckets = true,
    .has_loose_types = true,
    .open = open_store,
    .close = close_store,
    .describe = dv_sqlite_describe,
    .list_tables = list_tables,
    .describe_query = dv_sqlite_describe_query,
    .extend = dv_sqlite_extend,
    .is_empty = is_empty,
    .truncate = truncate_table,
    .overlap = dv_sqlite_overlap,
    .check_locks = dv_sqlite_check_locks,
    .execute = execute,
    .open_writer = dv_sqlite_open_writer,
    .close_writer = dv_sqlite_close_writer,
    .read_progress = dv_sqlite_read_progress,
    .drop_progress = dv_sqlite_drop_progress,
    .open_lane = dv_sqlite_open_lane,
    .clear = dv_sqlite_clear,
    .write = dv_sqlite_write,
    .commit = dv_sqlite_commit,
    .rollback = dv_sqlite_rollback,
    .close_lane = dv_sqlite_close_lane,
    .open_scan = dv_sqlite_open_scan,
    .close_scan = dv_sqlite_close_scan,
    .open_cursor = dv_sqlite_open_cursor,
    .seek = dv_sqlite_seek,
    .fetch = dv_sqlite_fetch,
    .rest = dv_sqlite_rest,
    .close_cursor = dv_sqlite_close_cursor,
    .count = count,
};
