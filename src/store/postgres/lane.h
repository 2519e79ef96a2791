/* A connection's transactions. It is made when needed, and again when lost. */
#pragma once

#include "store/store.h"

dv_lane *dv_pg_open_lane(dv_writer *writer, size_t index, dv_error *err);
bool dv_pg_write(dv_lane *base, dv_write *write, dv_error *err);
bool dv_pg_clear(dv_lane *base, dv_error *err);
char *dv_pg_receipt(dv_lane *base, dv_error *err);
bool dv_pg_commit(dv_lane *base, const char *mark, dv_error *err);
void dv_pg_rollback(dv_lane *base);
void dv_pg_close_lane(dv_lane *base);
