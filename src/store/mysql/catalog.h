/* Tables as the server describes them. */
#pragma once

#include "store/mysql/connection.h"

typedef struct dv_mysql_column {
    const char *declared; /* Its type in the server's words, or NULL where it was not asked. */
    bool not_null, auto_increment;
    bool compares_exactly;
} dv_mysql_column;

/* A unique index. */
typedef struct dv_mysql_index {
    size_t *columns; /* Those that it has whole. */
    size_t count;
    bool partial; /* It also has a prefix or an expression. */
} dv_mysql_index;

/* A dv_table's `native`. */
typedef struct dv_mysql_table {
    dv_mysql_column *columns;
    dv_mysql_index *unique;
    size_t unique_count;
    bool is_view, transactional, has_triggers, refers_to_itself;
    bool imagined; /* Not yet as described: a dry run would have made or widened it. */
    /* A query that writes: the text around its parameters, and the column of each parameter. */
    const char **pieces;
    size_t *parameters;
    size_t parameter_count;
} dv_mysql_table;

/* `keyspace`, or else that of the connection. */
const char *dv_mysql_database(dv_mysql *store, const char *keyspace, dv_error *err);
bool dv_mysql_describe(dv_store *base, const char *keyspace, const char *name,
                       const dv_table **table, dv_error *err);
/* Fails if a column no longer has the type that it was described with. */
bool dv_mysql_check_columns(MYSQL *db, const dv_table *table, dv_error *err);
bool dv_mysql_list_tables(dv_store *base, const char *keyspace, GPtrArray *names,
                          GPtrArray *references, dv_error *err);
/* Whether `statements` name a table that cannot roll back, in `database` or one that they name. */
bool dv_mysql_names_untransactional(MYSQL *db, const char *database, const char *statements,
                                    bool *named, dv_error *err);
