/* What the server's errors and warnings mean for a load. */
#pragma once

#include <mysql.h>

#include "store/store.h"

/* MySQL's own numbers, which MariaDB's headers lack. */
enum {
    DV_MYSQL_JSON_TOO_DEEP = 3157,
    DV_MYSQL_WRONG_SRID = 3643,
    DV_MYSQL_CHECK_VIOLATED = 3819,
    DV_MYSQL_CANNOT_CONVERT = 3854,
    DV_MYSQL_LOCAL_FILES_DISABLED = 3948,
    DV_MYSQL_CANNOT_CONVERT_PARAMETER = 3988,
    DV_MYSQL_IDLE_TOO_LONG = 4031,
};

/* Sets `err` from a failure. Returns false. */
bool dv_mysql_fail_with(unsigned code, const char *state, const char *message, dv_error *err);
bool dv_mysql_fail(MYSQL *db, dv_error *err);
bool dv_mysql_statement_fail(MYSQL_STMT *statement, dv_error *err);

bool dv_mysql_is_denial(unsigned code);
/* A warning about the statement, and not about a value or row. */
bool dv_mysql_is_advice(unsigned code);
/* Rejects the row for the server's error or warning. */
void dv_mysql_refuse(dv_write *write, size_t row, unsigned code, const char *message);
