/* Statements that read part of a table. */
#pragma once

#include "store/sql/part.h"
#include "store/sqlite/connection.h"

/* Leaves the parameters ?1 and ?2 free. */
extern const dv_sql_part_style dv_sqlite_part_style;

/* Prepares a statement that was written in that style, and binds the part's values. */
sqlite3_stmt *dv_sqlite_prepare_part(sqlite3 *db, const char *sql, const dv_part *part,
                                     dv_error *err);
bool dv_sqlite_count_part(sqlite3 *db, const dv_read_plan *plan, int64_t *rows, dv_error *err);
