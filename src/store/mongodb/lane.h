/* The calls of dv_store_driver that write rows. */
#pragma once

#include "store/store.h"

dv_lane *dv_mongo_open_lane(dv_writer *writer, size_t index, dv_error *err);
bool dv_mongo_write_rows(dv_lane *lane, dv_write *write, dv_error *err);
void dv_mongo_close_lane(dv_lane *lane);
