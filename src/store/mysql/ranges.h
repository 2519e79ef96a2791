/* Ranges of a table's primary key. One is written AFTER..LAST: the rows above a key, or above a
 * value of its first column, up to a value of that column. Either end may be open. Integers are
 * digits, and other values t or b and the hexadecimal of their text or bytes. */
#pragma once

#include "core/cell.h"
#include "store/mysql/connection.h"

#define DV_MYSQL_WHOLE_RANGE ".."

/* Whether the values that are read from its key compare as the key is ordered. */
bool dv_mysql_has_ranges(const dv_table *table);
/* Appends ranges that hold each row once. `small` tells whether they are. */
bool dv_mysql_plan_ranges(MYSQL *db, const dv_table *table, GPtrArray *ranges, bool *small,
                          dv_error *err);
/* Appends to a WHERE the condition and ORDER BY that read the range. */
bool dv_mysql_add_range(GString *sql, const dv_table *table, const char *range, dv_error *err);
/* What is left of `range` after the row with this key. The caller frees it. */
char *dv_mysql_range_after(const char *range, const dv_cell *key, size_t key_count);
