/* The clauses that read part of a table. */
#pragma once

#include "store/cassandra/read/scan.h"

/* Appends all that follows the table's name. Sets whether the scan splits, and the values that
 * come before its two tokens. */
bool dv_cql_add_part(GString *text, dv_cql_scan *scan, const dv_part *part, dv_arena *arena,
                     dv_error *err);
