/* The tables that a pattern names. */
#pragma once

#include "executor/context.h"
#include "store/store.h"

/* Appends those that fit schema.table, each after those that it refers to, as text to be freed.
 * Appends none where schema.table is no pattern, or is also a table's exact name. */
bool dv_tables_in_order(const dv_context *context, dv_store *store, GPtrArray *tables,
                        dv_error *err);
