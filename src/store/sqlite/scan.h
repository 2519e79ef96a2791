/* Reading: a rowid table in ranges, on several connections that see one snapshot; anything else
 * whole, on one. */
#pragma once

#include "store/store.h"

dv_scan *dv_sqlite_open_scan(dv_store *base, const dv_read_plan *plan, size_t threads,
                             dv_scan_traits *traits, dv_error *err);
void dv_sqlite_close_scan(dv_scan *base);
dv_cursor *dv_sqlite_open_cursor(dv_scan *base, dv_error *err);
void dv_sqlite_close_cursor(dv_cursor *base);
