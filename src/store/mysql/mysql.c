#include "store/mysql/mysql.h"

#include "store/mysql/create.h"
#include "store/mysql/lane.h"
#include "store/mysql/overlap.h"
#include "store/mysql/part.h"
#include "store/mysql/progress.h"
#include "store/mysql/query.h"
#include "store/mysql/scan.h"

static const dv_option options[] = {
    {.name = "plain",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "For a server that only speaks MySQL's protocol: a load sends one INSERT of many rows "
             "at a time, with no transactions, session settings or queries of the catalog."},
    {0},
};

static const dv_section section = {.prefix = "store.mysql", .title = "MySQL", .options = options};

static void close_store(dv_store *base)
{
    dv_mysql *store = (dv_mysql *)base;
    dv_mysql_disconnect(&store->link);
    dv_mysql_disconnect(&store->spare);
    dv_arena_clear(&store->arena);
    g_free(store);
}

static dv_store *open_store(const char *url, const dv_settings *settings, dv_access access,
                            dv_notes *notes, dv_error *err)
{
    dv_mysql *store = g_new(dv_mysql, 1);
    *store = (dv_mysql){
        .base.driver = &dv_mysql_store,
        .access = access,
        .notes = notes,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .plain = access != DV_ACCESS_READ && dv_setting_bool(settings, "store.mysql.plain"),
        .max_connections = (size_t)dv_setting_integer(settings, "store.maxConnections")};
    bool understood = dv_mysql_read_url(url, &store->address, &store->arena, err);
    store->skips_tls = store->address.tls == DV_MYSQL_TLS_DISABLED;
    if (!understood || !dv_mysql_connect(store, NULL, &store->link, err)) {
        err->fault = DV_FATAL;
        close_store(&store->base);
        return NULL;
    }
    /* An option file may have named it. */
    if (store->link.db->db && *store->link.db->db)
        store->address.database = dv_arena_copy(&store->arena, dv_slice_of(store->link.db->db));
    g_autofree char *name = dv_mysql_url_of(store->link.db);
    store->base.name = dv_arena_copy(&store->arena, dv_slice_of(name));
    store->keyspace = dv_setting_text(settings, "schema.keyspace");
    return &store->base;
}

static bool ask_of_table(dv_store *base, const char *before, const dv_table *table,
                         const char *after, uint64_t *answer, dv_error *err)
{
    MYSQL *db = dv_mysql_session((dv_mysql *)base, err);
    g_autofree char *name = dv_mysql_table_name(table);
    g_autofree char *sql = g_strconcat(before, name, after, NULL);
    return db && dv_mysql_ask_number(db, sql, answer, err);
}

static bool is_empty(dv_store *base, const dv_table *table, bool *empty, dv_error *err)
{
    const dv_table *real = NULL;
    uint64_t has_rows = 0;
    bool known =
        table->query ||
        (dv_mysql_describe(base, table->keyspace, table->name, &real, err) &&
         (!real || ask_of_table(base, "SELECT 1 FROM ", real, " LIMIT 1", &has_rows, err)));
    /* Which table a query writes to is not known. */
    *empty = !table->query && !has_rows;
    return known;
}

static bool truncate_table(dv_store *base, const dv_table *table, dv_error *err)
{
    MYSQL *db = dv_mysql_session((dv_mysql *)base, err);
    g_autofree char *name = dv_mysql_table_name(table);
    return (db && dv_mysql_runf(db, err, "TRUNCATE TABLE %s", name)) ||
           dv_fail(err, "cannot empty %s: %s; schema.replace deletes the rows instead", table->name,
                   err->text);
}

/* The server truncates no table that another refers to while it checks foreign keys. So it is told
 * not to, where all that refer to these tables are among them. */
static bool truncate_together(dv_store *base, const dv_table *const *tables, size_t count,
                              dv_error *err)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *database = dv_mysql_string(tables[i]->keyspace);
        g_autofree char *name = dv_mysql_string(tables[i]->name);
        g_string_append_printf(list, "%s(%s, %s)", i ? ", " : "", database, name);
    }
    g_autofree char *outsiders = g_strdup_printf(
        "SELECT count(*) FROM information_schema.key_column_usage WHERE (referenced_table_schema, "
        "referenced_table_name) IN (%s) AND (table_schema, table_name) NOT IN (%s)",
        list->str, list->str);
    MYSQL *db = dv_mysql_session((dv_mysql *)base, err);
    uint64_t others;
    if (!db || !dv_mysql_ask_number(db, outsiders, &others, err))
        return false;
    if (others > 0)
        return dv_fail(err, "schema.truncate: a table outside this job refers to one in it");
    bool ok = dv_mysql_run(db, "SET foreign_key_checks = 0", err);
    for (size_t i = 0; ok && i < count; i++)
        ok = truncate_table(base, tables[i], err);
    dv_mysql_disconnect(&((dv_mysql *)base)->link);
    return ok;
}

/* On a session of their own, so that nothing that they set reaches the load. */
static bool execute(dv_store *base, const char *statements, dv_error *err)
{
    dv_mysql *store = (dv_mysql *)base;
    dv_mysql_link link = {0};
    bool ran = dv_mysql_connect(store, store->keyspace, &link, err) &&
               dv_mysql_run(link.db, statements, err) &&
               (!(link.db->server_status & SERVER_STATUS_IN_TRANS) ||
                dv_fail(err, "the statements leave a transaction open; end them with COMMIT"));
    dv_mysql_disconnect(&link);
    return ran || dv_fail(err, "%s", err->text);
}

static bool count_results(dv_mysql *store, const dv_table *query, uint64_t *total, dv_error *err)
{
    dv_mysql_link link = {0};
    if (!dv_mysql_connect(store, query->keyspace, &link, err))
        return false;
    MYSQL_RES *result = mysql_query(link.db, query->query) ? NULL : mysql_use_result(link.db);
    for (*total = 0; result && mysql_fetch_row(result);)
        ++*total;
    bool counted = mysql_errno(link.db) == 0 || dv_mysql_fail(link.db, err);
    mysql_free_result(result);
    dv_mysql_disconnect(&link);
    return counted;
}

static bool count_part(dv_mysql *store, const dv_read_plan *plan, uint64_t *total, dv_error *err)
{
    dv_mysql_link link = {0};
    if (!dv_mysql_connect(store, plan->table->keyspace, &link, err))
        return false;
    g_autofree char *sql = dv_sql_count_part(&dv_mysql_part_style, plan, NULL);
    bool counted = dv_mysql_ask_number(link.db, sql, total, err);
    dv_mysql_disconnect(&link);
    return counted;
}

static bool count(dv_store *base, const dv_read_plan *plan, uint64_t *total, GString *lines,
                  dv_error *err)
{
    const dv_table *table = plan->table;
    bool counted;
    if (!dv_part_is_whole(&plan->part))
        counted = count_part((dv_mysql *)base, plan, total, err);
    else
        counted = table->query ? count_results((dv_mysql *)base, table, total, err)
                               : ask_of_table(base, "SELECT count(*) FROM ", table, "", total, err);
    if (!counted)
        return dv_fail(err, "cannot count %s: %s", table->name, err->text);
    g_string_append_printf(lines, "%" G_GUINT64_FORMAT "\n", *total);
    return true;
}

const dv_store_driver dv_mysql_store = {
    .title = "MySQL",
    .schemes = DV_CHOICES("mysql", "mariadb"),
    .sections = (const dv_section *const[]){&section, NULL},
    .reads_parts = true,
    .reads_shards = true,
    .sorts = true,
    .default_mode = DV_INSERT,
    .open = open_store,
    .close = close_store,
    .describe = dv_mysql_describe,
    .describe_query = dv_mysql_describe_query,
    .list_tables = dv_mysql_list_tables,
    .extend = dv_mysql_extend,
    .is_empty = is_empty,
    .truncate = truncate_table,
    .truncate_together = truncate_together,
    .overlap = dv_mysql_overlap,
    .execute = execute,
    .open_writer = dv_mysql_open_writer,
    .close_writer = dv_mysql_close_writer,
    .read_progress = dv_mysql_read_progress,
    .drop_progress = dv_mysql_drop_progress,
    .open_lane = dv_mysql_open_lane,
    .write = dv_mysql_write,
    .clear = dv_mysql_clear,
    .commit = dv_mysql_commit,
    .rollback = dv_mysql_rollback,
    .close_lane = dv_mysql_close_lane,
    .open_scan = dv_mysql_open_scan,
    .close_scan = dv_mysql_close_scan,
    .open_cursor = dv_mysql_open_cursor,
    .seek = dv_mysql_seek,
    .fetch = dv_mysql_fetch,
    .rest = dv_mysql_rest,
    .close_cursor = dv_mysql_close_cursor,
    .count = count,
};
