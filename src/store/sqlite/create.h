/* Making and widening tables. */
#pragma once

#include "store/store.h"

const dv_table *dv_sqlite_extend(dv_store *base, const dv_table *wanted, dv_error *err);
