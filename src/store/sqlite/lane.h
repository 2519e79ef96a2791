/* The one lane of a writer: its transactions, and what becomes of each row. The cells of a
 * transaction's rows must last until it ends, unless its plan replaces rows. */
#pragma once

#include "store/store.h"

dv_lane *dv_sqlite_open_lane(dv_writer *base, size_t index, dv_error *err);
bool dv_sqlite_clear(dv_lane *base, dv_error *err);
bool dv_sqlite_write(dv_lane *base, dv_write *write, dv_error *err);
bool dv_sqlite_commit(dv_lane *base, const char *mark, dv_error *err);
void dv_sqlite_rollback(dv_lane *base);
void dv_sqlite_close_lane(dv_lane *base);
