/* A SELECT and the token ranges that it is read in. Cursors only read it. */
#pragma once

#include "store/cassandra/cql/query.h"

/* One cell of each row that is fetched. */
typedef struct dv_cql_field {
    size_t result;
    const dv_type *type;
    bool null_is_empty;
} dv_cql_field;

typedef struct dv_cql_scan {
    const dv_cql_session *session;
    const dv_cql_table *table;
    dv_cql_reading select;
    dv_slice values; /* Of the variables before the two tokens. */
    size_t value_count;
    GPtrArray *statements;
    const dv_cql_field *fields;
    size_t field_count;
    /* The result that has each column of the primary key. NULL for a user's query and for a
     * part that is not read by tokens, which therefore cannot go on from a row. */
    const size_t *key;
    GPtrArray
        *ranges; /* NULL-ended texts. Where the query splits, each is within one ring range. */
    size_t cursors;
} dv_cql_scan;

/* Reads only what it takes to count rows and tell partitions apart. */
dv_cql_scan *dv_cql_open_key_scan(dv_cql_session *session, const dv_read_plan *plan, dv_error *err);

/* These are the store's. */
dv_scan *dv_cql_open_scan(dv_store *store, const dv_read_plan *plan, size_t threads,
                          dv_scan_traits *traits, dv_error *err);
void dv_cql_close_scan(dv_scan *scan);
dv_cursor *dv_cql_open_cursor(dv_scan *scan, dv_error *err);
bool dv_cql_seek(dv_cursor *handle, const char *range, dv_error *err);
bool dv_cql_fetch(dv_cursor *handle, dv_batch *batch, dv_error *err);
char *dv_cql_rest(dv_cursor *handle, const dv_batch *batch, size_t row);
void dv_cql_close_cursor(dv_cursor *handle);
bool dv_cql_is_empty(dv_store *store, const dv_table *table, bool *empty, dv_error *err);
bool dv_cql_count(dv_store *store, const dv_read_plan *plan, uint64_t *total, GString *lines,
                  dv_error *err);
