/* The store for `sqlite:PATH`. */
#pragma once

#include "store/store.h"

extern const dv_store_driver dv_sqlite_store;
