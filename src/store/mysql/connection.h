/* The store, and its sessions. A link belongs to one thread at a time. */
#pragma once

#include <pthread.h>

#include "store/mysql/address.h"
#include "store/mysql/faults.h"
#include "store/sql/text.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_RES, mysql_free_result)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_STMT, mysql_stmt_close)

/* A session in UTC and UTF-8 that is strict about values. Zeroed is closed. It must not move. */
typedef struct dv_mysql_link {
    MYSQL *db;
    MYSQL_STMT *bulk; /* A lane's INSERT, or NULL. */
    dv_slice stream;  /* All that LOAD DATA LOCAL can get, whatever file the server names. */
} dv_mysql_link;

typedef struct dv_mysql {
    dv_store base;
    dv_mysql_address address;
    const char *keyspace; /* schema.keyspace, or NULL. */
    dv_access access;
    dv_notes *notes;
    size_t max_connections;
    bool plain; /* store.mysql.plain: the session is left as it is, and nothing is learned. */
    dv_mysql_link link;
    dv_mysql_link spare;  /* What the last scan left for the next. */
    pthread_mutex_t lock; /* For those two, while lanes run. */
    dv_arena arena;

    /* Learned on the first connection. */
    const char *sql_mode;
    bool is_mariadb, skips_tls;
    bool takes_streams, takes_bulk, logs_statements;
    bool names_new_rows; /* INSERT takes an alias, in place of VALUES(). */
    size_t max_packet;
} dv_mysql;

extern const dv_sql_dialect dv_mysql_dialect;

/* Closes the link first. `database` is NULL for that of the URL. */
bool dv_mysql_connect(dv_mysql *store, const char *database, dv_mysql_link *link, dv_error *err);
void dv_mysql_disconnect(dv_mysql_link *link);
/* As dv_mysql_connect, but takes over the connection of `lender`, one of the store's links, if it
 * has one. With TLS, a new one costs more than a thousand rows do. */
bool dv_mysql_borrow(dv_mysql *store, dv_mysql_link *lender, const char *database,
                     dv_mysql_link *link, dv_error *err);
/* Ends the link's transaction and makes it the spare, or else closes it. */
void dv_mysql_keep_spare(dv_mysql *store, dv_mysql_link *link);
/* Closes the link, or makes it the store's own, as new, if that has none. */
void dv_mysql_give_back(dv_mysql *store, dv_mysql_link *link);
/* The store's own session, made again if it has been idle too long or was lost. */
MYSQL *dv_mysql_session(dv_mysql *store, dv_error *err);

/* Runs statements up to the first that fails, and drops their results. */
bool dv_mysql_run(MYSQL *db, const char *sql, dv_error *err);
bool dv_mysql_runf(MYSQL *db, dv_error *err, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The rows of one statement. */
MYSQL_RES *dv_mysql_ask(MYSQL *db, dv_error *err, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The first column of the first row; 0 where there is none. */
bool dv_mysql_ask_number(MYSQL *db, const char *sql, uint64_t *number, dv_error *err);
/* The rows that the last statement changed; for an UPDATE, also those that needed no change. */
uint64_t dv_mysql_rows_matched(MYSQL *db);
MYSQL_STMT *dv_mysql_prepare(MYSQL *db, const char *sql, dv_error *err);

/* As SQL. The caller frees these. */
char *dv_mysql_string(const char *text);
char *dv_mysql_name(const char *name);
char *dv_mysql_table_name(const dv_table *table);
