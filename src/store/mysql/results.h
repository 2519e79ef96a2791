/* The rows of a SELECT as cells. They come in the binary protocol, where floats keep every bit. */
#pragma once

#include "store/mysql/connection.h"

typedef struct dv_mysql_results dv_mysql_results;

/* Runs the query, which must have a column for each of `types`. Those must outlive it. */
dv_mysql_results *dv_mysql_select(MYSQL *db, const char *sql, const dv_type *const *types,
                                  size_t count, dv_error *err);
/* Sets `found`, and if so a cell for each column, which borrows only from `arena`. */
bool dv_mysql_next_row(dv_mysql_results *results, dv_cell *cells, dv_arena *arena, bool *found,
                       dv_error *err);
/* Reads the rows that are left, unless the connection was closed first. */
void dv_mysql_free_results(dv_mysql_results *results);
