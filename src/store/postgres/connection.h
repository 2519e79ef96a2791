/* The store, its connections, and what their errors mean. */
#pragma once

#include <libpq-fe.h>

#include "store/sql/text.h"
#include "store/store.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

typedef struct dv_pg {
    dv_store base;
    const char *url;
    const char *search; /* Sets a connection's search path. May be NULL. */
    dv_access access;
    dv_notes *notes;
    size_t max_connections;
    bool keeps_progress;
    PGconn *db;        /* For all but moving rows. One thread at a time. */
    GHashTable *types; /* dv_pg_type, by OID and modifier. */
    dv_arena arena;
} dv_pg;

extern const dv_sql_dialect dv_pg_dialect;

bool dv_pg_check_url(const char *url, dv_error *err);
/* Makes *db a live connection if it is not one. Fails with DV_TRANSIENT. */
bool dv_pg_connect(const dv_pg *store, PGconn **db, dv_error *err);

/* Waits for more input, and cancels a statement that holds up a request to stop. */
bool dv_pg_wait(PGconn *db);
/* PQgetResult, waiting as above. */
PGresult *dv_pg_next(PGconn *db);
/* The last result of what was sent, or its error, or the start of its COPY. May be NULL. */
PGresult *dv_pg_last(PGconn *db);
bool dv_pg_succeeded(const PGresult *result);
/* Whether the values of a row can cause this error. */
bool dv_pg_blames_row(const PGresult *result);
/* Sets `err` from a result that failed or is NULL. Never DV_BAD_ROW. */
bool dv_pg_fail(PGconn *db, const PGresult *result, dv_error *err);
bool dv_pg_has_state(const PGresult *result, const char *prefix);

/* Runs any number of statements, and returns the last one's result or NULL. */
PGresult *dv_pg_run(PGconn *db, const char *statements, dv_error *err);
bool dv_pg_do(PGconn *db, const char *statements, dv_error *err);
/* Runs exactly one, with text parameters that end with NULL. `parameters` may be NULL. */
PGresult *dv_pg_ask(PGconn *db, const char *statement, const char *const *parameters,
                    dv_error *err);
/* The parameters and results of a statement, which is not run. An OID of 0 is left open. */
PGresult *dv_pg_inspect(PGconn *db, const char *statement, size_t count, const Oid *types,
                        dv_error *err);
/* Ends any transaction, by closing the connection if need be. */
void dv_pg_roll_back(PGconn **db);

int64_t dv_pg_integer(const PGresult *result, int row, int column);
bool dv_pg_is_true(const PGresult *result, int row, int column);
