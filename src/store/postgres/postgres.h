/* PostgreSQL 13 and later, through libpq. */
#pragma once

#include "store/store.h"

extern const dv_store_driver dv_postgres_store;
