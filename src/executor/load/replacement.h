/* The end of a load that replaces a table's rows in one transaction. */
#pragma once

#include "executor/load/load.h"

/* Commits if every record was `written` and the result is acceptable; else rolls back. Only now do
 * the rows count as written. */
bool dv_end_replacement(const dv_loading *loading, dv_lane *lane, bool written, dv_error *err);
