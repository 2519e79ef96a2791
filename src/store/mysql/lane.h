/* A connection that writes. It connects again by itself after a failure. */
#pragma once

#include "store/store.h"

dv_lane *dv_mysql_open_lane(dv_writer *base, size_t index, dv_error *err);
bool dv_mysql_write(dv_lane *base, dv_write *write, dv_error *err);
bool dv_mysql_clear(dv_lane *base, dv_error *err);
bool dv_mysql_commit(dv_lane *base, const char *mark, dv_error *err);
void dv_mysql_rollback(dv_lane *base);
void dv_mysql_close_lane(dv_lane *base);
