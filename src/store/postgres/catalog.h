/* Tables as the server's catalog has them. */
#pragma once

#include "store/postgres/types.h"

typedef struct dv_pg_column {
    const char *sequence; /* The one that gives its default, as SQL; or NULL. */
    bool exact;           /* Values are equal only if their cells are. */
} dv_pg_column;

/* A table's `native`. What is said of it covers its partitions. */
typedef struct dv_pg_table {
    const char *sql;      /* The qualified name. NULL for a query, and in a dry run's new table. */
    const char *numbered; /* A query, with $1 and so on for its named parameters. */
    const dv_pg_column *columns;
    bool imagined;     /* By a dry run, in whole or in part. */
    bool takes_copy;   /* COPY does what INSERT would. */
    bool has_triggers; /* Or is anything else whose writes can have further effects. */
    bool refers_to_itself;
    const char *cascades_to; /* Another table that deleting its rows changes, or NULL. */
    bool cascades;           /* To any table, also itself. */
    /* Of each unique or exclusion index, NULL-ended: for each column, whether rows must be
     * plainly equal in it to conflict. */
    const bool *const *unique;
} dv_pg_table;

/* The table named by $1, and all that inherit from it, as `family(oid)`. */
#define DV_PG_FAMILY                                                                      \
    "WITH RECURSIVE family(oid) AS (SELECT $1::regclass::oid UNION SELECT inhrelid FROM " \
    "pg_inherits JOIN family ON inhparent = family.oid) "

bool dv_pg_describe(dv_store *base, const char *keyspace, const char *name, const dv_table **table,
                    dv_error *err);
bool dv_pg_list_tables(dv_store *base, const char *keyspace, GPtrArray *names,
                       GPtrArray *references, dv_error *err);
const dv_table *dv_pg_extend(dv_store *base, const dv_table *wanted, dv_error *err);
const dv_table *dv_pg_describe_query(dv_store *base, const char *keyspace, const char *query,
                                     bool writing, dv_error *err);
/* The columns of the result of a statement, which is not run. They live as long as the store. */
dv_column *dv_pg_result_columns(dv_pg *store, const char *statement, size_t *count, dv_error *err);
/* Appends what follows FROM to read a table or a query. */
void dv_pg_add_source(GString *sql, const dv_table *table);
