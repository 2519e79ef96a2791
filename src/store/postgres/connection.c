#include "store/postgres/connection.h"

#include <poll.h>

#include "core/stop.h"

#define OLDEST_SERVER 130000
/* Rows that were read are still written after a request to stop, if that is quick. */
#define PATIENCE_MS 2000

const dv_sql_dialect dv_pg_dialect = {
    .name_quote = '"', .parameter = '$', .blob_open = "bytea '\\x", .now = "now()"};

/* Saved progress relies on commits that last. Keepalives end a session whose client is gone. */
static const char session_settings[] =
    "SET standard_conforming_strings = on; SET DateStyle = ISO; SET IntervalStyle = iso_8601;"
    "SET extra_float_digits = 3; SET jit = off; SET idle_in_transaction_session_timeout = 0;"
    "SET default_transaction_isolation = 'read committed'; SET tcp_keepalives_idle = 60;"
    "SELECT set_config('synchronous_commit', 'local', false) "
    "WHERE current_setting('synchronous_commit') = 'off'";

/* libpq's own complaints quote the URL, or take part of a password for the host: it ends the user's
 * part at the first @ before a slash, even one in a parameter. */
bool dv_pg_check_url(const char *url, dv_error *err)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool parsed = options != NULL;
    PQconninfoFree(options);
    return (parsed && g_regex_match_simple(
                          "^\\w+://(?![^@/]*\\?\\w+=[^@/]*@)([^@/]*@)?[^@?]*(\\?(\\w+=[^&]*&?)*)?$",
                          url, 0, 0)) ||
           dv_fail(err, "store.url: expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with "
                        "libpq's parameters after a ?; write @ / ? and %% in a password as %%40 "
                        "%%2F %%3F and %%25");
}

/* A notice from a trigger may quote a row. */
static void drop_notice(G_GNUC_UNUSED void *unused, G_GNUC_UNUSED const char *text)
{
}

static bool fail_with_libpq(PGconn *db, const char *what, dv_error *err)
{
    const char *text = PQerrorMessage(db);
    return dv_fail_as(err, DV_TRANSIENT, "%s: %.*s", what, (int)strcspn(text, "\n"), text);
}

bool dv_pg_connect(const dv_pg *store, PGconn **db, dv_error *err)
{
    if (PQstatus(*db) == CONNECTION_OK)
        return true;
    PQfinish(*db);
    /* The URL overrides what comes before it. */
    const char *names[] = {"fallback_application_name", "connect_timeout", "dbname",
                           "client_encoding", NULL};
    const char *values[] = {"davit", g_getenv("PGCONNECT_TIMEOUT") ? NULL : "30", store->url,
                            "UTF8", NULL};
    *db = PQconnectdbParams(names, values, true);
    PQsetNoticeProcessor(*db, drop_notice, NULL);
    if (PQstatus(*db) != CONNECTION_OK)
        fail_with_libpq(*db, "cannot connect to PostgreSQL (store.url, store.maxConnections)", err);
    else if (PQserverVersion(*db) < OLDEST_SERVER)
        dv_fail(err, "the server is older than PostgreSQL 13, which davit needs");
    else if (dv_pg_do(*db, session_settings, err) &&
             (!store->search || dv_pg_do(*db, store->search, err)))
        return true;
    g_clear_pointer(db, PQfinish);
    return false;
}

bool dv_pg_wait(PGconn *db)
{
    struct pollfd socket = {.fd = PQsocket(db), .events = POLLIN};
    while (socket.fd >= 0 && poll(&socket, 1, PATIENCE_MS) == 0) {
        if (!dv_stop_requested())
            continue;
        char ignored[256];
        PGcancel *cancel = PQgetCancel(db);
        PQcancel(cancel, ignored, sizeof ignored);
        PQfreeCancel(cancel);
    }
    return PQconsumeInput(db);
}

PGresult *dv_pg_next(PGconn *db)
{
    while (PQisBusy(db) && dv_pg_wait(db))
        ;
    return PQgetResult(db);
}

static bool is_copying(const PGresult *result)
{
    return PQresultStatus(result) == PGRES_COPY_IN || PQresultStatus(result) == PGRES_COPY_OUT;
}

PGresult *dv_pg_last(PGconn *db)
{
    PGresult *last = NULL, *next;
    while (!is_copying(last) && (next = dv_pg_next(db))) {
        bool keeps_error = last && !dv_pg_succeeded(last);
        PQclear(keeps_error ? next : last);
        last = keeps_error ? last : next;
    }
    return last;
}

bool dv_pg_succeeded(const PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_EMPTY_QUERY ||
           is_copying(result);
}

bool dv_pg_has_state(const PGresult *result, const char *prefix)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    return state && g_str_has_prefix(state, prefix);
}

static bool has_any_state(const PGresult *result, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (dv_pg_has_state(result, *prefixes))
            return true;
    return false;
}

static bool is_transient(const PGresult *result)
{
    return !dv_pg_has_state(result, "") ||
           has_any_state(result, DV_CHOICES("08", "40", "55P03", "57P0"));
}

/* Triggers and policies can refuse a row under any SQLSTATE, and some types' input functions do
 * so as a syntax error or an internal one. */
bool dv_pg_blames_row(const PGresult *result)
{
    const char *source = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);
    return !is_transient(result) &&
           (has_any_state(result, DV_CHOICES("21", "22", "23", "27", "2F", "38", "39", "44", "P0",
                                             "54000", "54001", "42601", "XX000")) ||
            (source &&
             g_strv_contains(DV_CHOICES("exec_stmt_raise", "ExecWithCheckOptions"), source)));
}

bool dv_pg_fail(PGconn *db, const PGresult *result, dv_error *err)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!dv_pg_has_state(result, ""))
        return fail_with_libpq(db, "the connection to PostgreSQL was lost", err);
    if (dv_pg_has_state(result, "57014") && !dv_keep_going(err))
        return false;
    bool transient = is_transient(result) || PQstatus(db) != CONNECTION_OK;
    return dv_fail_as(err, transient ? DV_TRANSIENT : DV_FATAL, "PostgreSQL: %s", message);
}

static PGresult *finish(PGconn *db, bool sent, dv_error *err)
{
    PGresult *result = sent ? dv_pg_last(db) : NULL;
    if (dv_pg_succeeded(result))
        return result;
    dv_pg_fail(db, result, err);
    PQclear(result);
    return NULL;
}

PGresult *dv_pg_run(PGconn *db, const char *statements, dv_error *err)
{
    return finish(db, PQsendQuery(db, statements), err);
}

bool dv_pg_do(PGconn *db, const char *statements, dv_error *err)
{
    g_autoptr(PGresult) result = dv_pg_run(db, statements, err);
    return result != NULL;
}

PGresult *dv_pg_ask(PGconn *db, const char *statement, const char *const *parameters, dv_error *err)
{
    int count = parameters ? (int)g_strv_length((char **)parameters) : 0;
    return finish(db, PQsendQueryParams(db, statement, count, NULL, parameters, NULL, NULL, 0),
                  err);
}

PGresult *dv_pg_inspect(PGconn *db, const char *statement, size_t count, const Oid *types,
                        dv_error *err)
{
    g_autoptr(PGresult) prepared =
        finish(db, PQsendPrepare(db, "", statement, (int)count, types), err);
    return prepared ? finish(db, PQsendDescribePrepared(db, ""), err) : NULL;
}

void dv_pg_roll_back(PGconn **db)
{
    PGTransactionStatusType status = PQtransactionStatus(*db);
    dv_error ignored;
    if (status != PQTRANS_IDLE && (status == PQTRANS_ACTIVE || status == PQTRANS_UNKNOWN ||
                                   !dv_pg_do(*db, "ROLLBACK", &ignored)))
        g_clear_pointer(db, PQfinish);
}

int64_t dv_pg_integer(const PGresult *result, int row, int column)
{
    return g_ascii_strtoll(PQgetvalue(result, row, column), NULL, 10);
}

bool dv_pg_is_true(const PGresult *result, int row, int column)
{
    return *PQgetvalue(result, row, column) == 't';
}
