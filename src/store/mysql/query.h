/* A user's query. */
#pragma once

#include "store/mysql/connection.h"

const dv_table *dv_mysql_describe_query(dv_store *base, const char *keyspace, const char *query,
                                        bool writing, dv_error *err);
/* Fails if a query that reads no longer gives the types that it was described with. */
bool dv_mysql_check_results(dv_mysql *store, MYSQL *db, const dv_table *query, dv_error *err);
