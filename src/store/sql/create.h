/* What making and widening a table have in common. */
#pragma once

#include "store/sql/text.h"

/* A copy of `existing`, or where that is NULL, a table with the wanted name and key and no columns.
 * It has no `native`. *columns are its own, with room for all the wanted ones after them. */
dv_table *dv_sql_draft_table(const dv_table *existing, const dv_table *wanted, dv_column **columns,
                             dv_arena *arena);
/* Appends `separator` and the PRIMARY KEY clause, if the table has a key. */
void dv_sql_add_primary_key(GString *sql, const dv_sql_dialect *dialect, const dv_table *table,
                            const char *separator);
