#include "store/mysql/faults.h"

#include <errmsg.h>
#include <mysqld_error.h>

static bool is_transient(unsigned code)
{
    switch (code) {
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case CR_SERVER_GONE_ERROR:
    case CR_SERVER_LOST:
    case CR_SERVER_LOST_EXTENDED:
    case CR_SSL_CONNECTION_ERROR:
    case CR_ERR_NET_READ:
    case CR_ERR_NET_WRITE:
    case ER_CON_COUNT_ERROR:
    case ER_SERVER_SHUTDOWN:
    case ER_CONNECTION_KILLED:
    case ER_QUERY_INTERRUPTED:
    case ER_NET_READ_ERROR ... ER_NET_WRITE_INTERRUPTED:
    case ER_LOCK_DEADLOCK:
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_CHECKREAD:
    case DV_MYSQL_IDLE_TOO_LONG:
        return true;
    default:
        return false;
    }
}

static bool blames_row(unsigned code, const char *state)
{
    switch (code) {
    case ER_NO_DEFAULT_FOR_FIELD:
    case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
    case ER_INVALID_CHARACTER_STRING:
    case ER_WRONG_VALUE_FOR_TYPE:
    case ER_WRONG_VALUE:
    case ER_NO_PARTITION_FOR_GIVEN_VALUE:
    case ER_VIEW_CHECK_FAILED:
    case ER_TOO_BIG_ROWSIZE:
    case ER_CANT_AGGREGATE_2COLLATIONS:
    case ER_SIGNAL_NOT_FOUND:
    case ER_SIGNAL_EXCEPTION:
    case DV_MYSQL_JSON_TOO_DEEP:
    case DV_MYSQL_WRONG_SRID:
    case DV_MYSQL_CHECK_VIOLATED:
    case DV_MYSQL_CANNOT_CONVERT:
    case DV_MYSQL_CANNOT_CONVERT_PARAMETER:
        return true;
    default:
        return g_str_has_prefix(state, "01") || g_str_has_prefix(state, "22") ||
               (g_str_has_prefix(state, "23") && code != ER_NON_UNIQ_ERROR) ||
               g_str_has_prefix(state, "45");
    }
}

bool dv_mysql_fail_with(unsigned code, const char *state, const char *message, dv_error *err)
{
    dv_fault fault = is_transient(code)        ? DV_TRANSIENT
                     : blames_row(code, state) ? DV_BAD_ROW
                                               : DV_FATAL;
    return dv_fail_as(err, fault, "%s (MySQL error %u)", message, code);
}

bool dv_mysql_fail(MYSQL *db, dv_error *err)
{
    return dv_mysql_fail_with(mysql_errno(db), mysql_sqlstate(db), mysql_error(db), err);
}

bool dv_mysql_statement_fail(MYSQL_STMT *statement, dv_error *err)
{
    return dv_mysql_fail_with(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                              mysql_stmt_error(statement), err);
}

bool dv_mysql_is_denial(unsigned code)
{
    return code == ER_DBACCESS_DENIED_ERROR || code == ER_TABLEACCESS_DENIED_ERROR ||
           code == ER_COLUMNACCESS_DENIED_ERROR || code == ER_SPECIFIC_ACCESS_DENIED_ERROR;
}

bool dv_mysql_is_advice(unsigned code)
{
    return code == ER_WARN_DEPRECATED_SYNTAX || code == ER_WARN_DEPRECATED_SYNTAX_NO_REPLACEMENT ||
           code == ER_BINLOG_UNSAFE_STATEMENT || code == ER_SIGNAL_WARN;
}

/* The part of the message that quotes no value. The caller frees it. */
static char *cause_of(unsigned code, const char *message)
{
    const char *key = g_strrstr(message, "' for key '");
    const char *column = g_strrstr(message, " for column "), *row = g_strrstr(message, " at row ");
    switch (code) {
    case ER_DUP_ENTRY:
    case ER_DUP_ENTRY_WITH_KEY_NAME:
        return g_strconcat("duplicate entry", key ? key + 1 : "", NULL);
    case ER_BAD_NULL_ERROR:
    case ER_NO_DEFAULT_FOR_FIELD:
    case ER_ROW_IS_REFERENCED_2:
    case ER_NO_REFERENCED_ROW_2:
    case ER_CONSTRAINT_FAILED:
    case DV_MYSQL_CHECK_VIOLATED:
        return g_strdup(message);
    case ER_SIGNAL_EXCEPTION:
        return g_strdup("a trigger refused the row");
    default:
        if (column && row > column)
            return g_strdup_printf("the database would not keep the value%.*s", (int)(row - column),
                                   column);
        return g_strdup_printf("the database refused the row (MySQL error %u)", code);
    }
}

void dv_mysql_refuse(dv_write *write, size_t row, unsigned code, const char *message)
{
    g_autofree char *cause = cause_of(code, message);
    dv_write_mark(write, row, DV_ROW_REFUSED, cause, strcmp(cause, message) != 0 ? message : NULL);
}
