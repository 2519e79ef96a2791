#include "store/mysql/connection.h"

#include <errmsg.h>

#include "store/mysql/values.h"

/* The smallest default of max_allowed_packet. */
#define PLAIN_PACKET ((size_t)4 << 20)
#define OLDEST_FOR_BULK 100600

const dv_sql_dialect dv_mysql_dialect = {
    .name_quote = '`', .blob_open = "X'", .now = "UTC_TIMESTAMP(6)"};

/* Those that a user's SQL or a table's owner may count on, and that change no value. */
static const char *const kept_modes[] = {"ANSI_QUOTES", "PIPES_AS_CONCAT", "IGNORE_SPACE",
                                         "NO_UNSIGNED_SUBTRACTION", NULL};

static int open_stream(void **stream, G_GNUC_UNUSED const char *name, void *link)
{
    *stream = &((dv_mysql_link *)link)->stream;
    return ((dv_mysql_link *)link)->stream.data == NULL;
}

static int read_stream(void *context, char *out, unsigned room)
{
    dv_slice *stream = context;
    size_t size = MIN(room, stream->size);
    memcpy(out, stream->data, size);
    *stream = dv_slice_from(*stream, size);
    return (int)size;
}

static void end_stream(void *stream)
{
    *(dv_slice *)stream = (dv_slice){0};
}

static int explain_stream(G_GNUC_UNUSED void *stream, char *out, unsigned room)
{
    g_strlcpy(out, "the server asked for a local file, and davit sends none", room);
    return CR_UNKNOWN_ERROR;
}

static void serve_streams(dv_mysql_link *link)
{
    mysql_set_local_infile_handler(link->db, open_stream, read_stream, end_stream, explain_stream,
                                   link);
}

static bool log_in(dv_mysql *store, dv_mysql_link *link, dv_error *err)
{
    const dv_mysql_address *address = &store->address;
    link->db = mysql_init(NULL);
    serve_streams(link);
    if (dv_mysql_dial(link->db, address, !store->skips_tls))
        return address->tls < DV_MYSQL_TLS_REQUIRED || mysql_get_ssl_cipher(link->db) ||
               dv_fail(err, "the server has no TLS, which ssl-mode asks for");
    /* Some versions of the library go on in the clear by themselves, and others stop here. */
    if (!store->sql_mode && !store->skips_tls && address->tls == DV_MYSQL_TLS_PREFERRED &&
        strstr(mysql_error(link->db), "server does not support it")) {
        store->skips_tls = true;
        dv_mysql_disconnect(link);
        return log_in(store, link, err);
    }
    return dv_mysql_fail(link->db, err);
}

static bool has_bulk_execution(MYSQL *db)
{
    unsigned long capabilities = 0;
    mariadb_get_infov(db, MARIADB_CONNECTION_EXTENDED_SERVER_CAPABILITIES, &capabilities);
    return mariadb_connection(db) && mysql_get_server_version(db) >= OLDEST_FOR_BULK &&
           capabilities & MARIADB_CLIENT_STMT_BULK_OPERATIONS >> 32;
}

static bool learn_server(dv_mysql *store, MYSQL *db, dv_error *err)
{
    g_autoptr(MYSQL_RES) result =
        dv_mysql_ask(db, err,
                     "SELECT @@sql_mode, @@max_allowed_packet, @@local_infile, "
                     "@@log_bin AND @@binlog_format = 'STATEMENT'");
    if (!result)
        return false;
    MYSQL_ROW row = mysql_fetch_row(result);
    g_autoptr(GString) mode = g_string_new("STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION");
    g_auto(GStrv) modes = g_strsplit(row[0], ",", -1);
    for (char **each = modes; *each; each++)
        if (g_strv_contains(kept_modes, *each) ||
            (store->access != DV_ACCESS_READ && strstr(*each, "ZERO") && !strstr(*each, "AUTO")))
            g_string_append_printf(mode, ",%s", *each);
    store->sql_mode = dv_arena_copy(&store->arena, dv_slice_of(mode->str));
    store->is_mariadb = mariadb_connection(db);
    store->names_new_rows = !store->is_mariadb && mysql_get_server_version(db) >= 80019;
    store->max_packet = g_ascii_strtoull(row[1], NULL, 10);
    store->takes_streams = g_strcmp0(row[2], "1") == 0;
    store->logs_statements = g_strcmp0(row[3], "1") == 0;
    store->takes_bulk = !store->logs_statements && has_bulk_execution(db);
    return true;
}

/* Undoes what an option file or the server's defaults may have set. */
static bool set_up(dv_mysql *store, MYSQL *db, const char *database, dv_error *err)
{
    mysql_optionsv(db, MYSQL_OPT_RECONNECT, &(my_bool){false});
    if (mysql_set_character_set(db, "utf8mb4") || (database && mysql_select_db(db, database)))
        return dv_mysql_fail(db, err);
    if (store->plain && !store->sql_mode) {
        store->sql_mode = "";
        store->max_packet = PLAIN_PACKET;
    }
    if (store->plain)
        return true;
    return (store->sql_mode || learn_server(store, db, err)) &&
           dv_mysql_runf(
               db, err,
               "SET sql_mode = '%s', time_zone = '+00:00', autocommit = 1, "
               "lc_messages = 'en_US', completion_type = 0, sql_notes = 1, sql_safe_updates = 0, "
               "sql_select_limit = 18446744073709551615, net_write_timeout = 86400%s",
               store->sql_mode,
               store->access == DV_ACCESS_READ ? "; SET SESSION TRANSACTION READ ONLY" : "");
}

bool dv_mysql_connect(dv_mysql *store, const char *database, dv_mysql_link *link, dv_error *err)
{
    dv_mysql_disconnect(link);
    if (log_in(store, link, err) && set_up(store, link->db, database, err))
        return true;
    dv_mysql_disconnect(link);
    return dv_fail_within(err, "cannot connect to %s",
                          store->base.name ? store->base.name : "the database of store.url");
}

void dv_mysql_disconnect(dv_mysql_link *link)
{
    g_clear_pointer(&link->db, mysql_close);
    g_clear_pointer(&link->bulk, mysql_stmt_close);
}

static void move(dv_mysql_link *from, dv_mysql_link *to)
{
    to->db = g_steal_pointer(&from->db);
    if (to->db)
        serve_streams(to);
}

bool dv_mysql_borrow(dv_mysql *store, dv_mysql_link *lender, const char *database,
                     dv_mysql_link *link, dv_error *err)
{
    dv_mysql_disconnect(link);
    pthread_mutex_lock(&store->lock);
    if (database)
        move(lender, link);
    pthread_mutex_unlock(&store->lock);
    return (link->db && mysql_select_db(link->db, database) == 0) ||
           dv_mysql_connect(store, database, link, err);
}

void dv_mysql_keep_spare(dv_mysql *store, dv_mysql_link *link)
{
    pthread_mutex_lock(&store->lock);
    if (link->db && !store->spare.db && mysql_rollback(link->db) == 0)
        move(link, &store->spare);
    pthread_mutex_unlock(&store->lock);
    dv_mysql_disconnect(link);
}

void dv_mysql_give_back(dv_mysql *store, dv_mysql_link *link)
{
    pthread_mutex_lock(&store->lock);
    if (link->db && !store->link.db && mysql_reset_connection(link->db) == 0 &&
        set_up(store, link->db, store->address.database, &(dv_error){0}))
        move(link, &store->link);
    pthread_mutex_unlock(&store->lock);
    dv_mysql_disconnect(link);
}

MYSQL *dv_mysql_session(dv_mysql *store, dv_error *err)
{
    if (store->link.db && mysql_ping(store->link.db) == 0)
        return store->link.db;
    return dv_mysql_connect(store, NULL, &store->link, err) ? store->link.db : NULL;
}

bool dv_mysql_run(MYSQL *db, const char *sql, dv_error *err)
{
    int status = mysql_query(db, sql);
    for (; status == 0; status = mysql_next_result(db)) {
        mysql_free_result(mysql_use_result(db));
        if (mysql_errno(db))
            break;
        if (!mysql_more_results(db))
            return true;
    }
    return dv_mysql_fail(db, err);
}

bool dv_mysql_runf(MYSQL *db, dv_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return dv_mysql_run(db, sql, err);
}

MYSQL_RES *dv_mysql_ask(MYSQL *db, dv_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    MYSQL_RES *result = mysql_query(db, sql) == 0 ? mysql_store_result(db) : NULL;
    if (!result)
        dv_mysql_fail(db, err);
    return result;
}

bool dv_mysql_ask_number(MYSQL *db, const char *sql, uint64_t *number, dv_error *err)
{
    g_autoptr(MYSQL_RES) result = dv_mysql_ask(db, err, "%s", sql);
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    *number = row && row[0] ? g_ascii_strtoull(row[0], NULL, 10) : 0;
    return result != NULL;
}

uint64_t dv_mysql_rows_matched(MYSQL *db)
{
    const char *label = "Rows matched: ", *info = mysql_info(db);
    return info && g_str_has_prefix(info, label) ? g_ascii_strtoull(info + strlen(label), NULL, 10)
                                                 : mysql_affected_rows(db);
}

MYSQL_STMT *dv_mysql_prepare(MYSQL *db, const char *sql, dv_error *err)
{
    g_autoptr(MYSQL_STMT) statement = mysql_stmt_init(db);
    if (mysql_stmt_prepare(statement, sql, strlen(sql)) == 0)
        return g_steal_pointer(&statement);
    dv_mysql_statement_fail(statement, err);
    return NULL;
}

char *dv_mysql_string(const char *text)
{
    dv_buffer sql = {0};
    dv_mysql_add_string(&sql, dv_slice_of(text));
    char *copy = g_strndup(sql.data, sql.size);
    dv_buffer_clear(&sql);
    return copy;
}

char *dv_mysql_name(const char *name)
{
    GString *sql = g_string_new(NULL);
    dv_sql_add_name(sql, &dv_mysql_dialect, name);
    return g_string_free(sql, FALSE);
}

char *dv_mysql_table_name(const dv_table *table)
{
    GString *sql = g_string_new(NULL);
    dv_sql_add_table(sql, &dv_mysql_dialect, table);
    return g_string_free(sql, FALSE);
}
