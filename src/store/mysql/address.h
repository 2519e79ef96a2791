/* What a mysql:// URL says. Option files and the environment give the rest. */
#pragma once

#include <mysql.h>

#include "core/arena.h"
#include "core/error.h"

/* In the order of ssl-mode's values. */
typedef enum dv_mysql_tls {
    DV_MYSQL_TLS_DISABLED,
    DV_MYSQL_TLS_PREFERRED,
    DV_MYSQL_TLS_REQUIRED,
    DV_MYSQL_TLS_VERIFY_CA,
    DV_MYSQL_TLS_VERIFY_IDENTITY,
    DV_MYSQL_TLS_UNSTATED,
} dv_mysql_tls;

/* Any text may be NULL. */
typedef struct dv_mysql_address {
    const char *host, *user, *password, *database, *socket;
    const char *option_file, *authority, *certificate, *key;
    unsigned port, timeout;
    dv_mysql_tls tls;
} dv_mysql_address;

bool dv_mysql_read_url(const char *url, dv_mysql_address *address, dv_arena *arena, dv_error *err);
/* Logs in. On failure, the reason is that of `db`. */
bool dv_mysql_dial(MYSQL *db, const dv_mysql_address *address, bool with_tls);
/* Where `db` is connected, as a URL with no user. The caller frees it. */
char *dv_mysql_url_of(MYSQL *db);
