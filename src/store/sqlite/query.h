/* A user's query. */
#pragma once

#include "store/store.h"

const dv_table *dv_sqlite_describe_query(dv_store *base, const char *keyspace, const char *query,
                                         bool writing, dv_error *err);
