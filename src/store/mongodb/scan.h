/* Reading a collection by ranges of its `_id` index. These are calls of dv_store_driver. */
#pragma once

#include "store/mongodb/link.h"

typedef struct dv_mongo_scan {
    const dv_mongo *store;
    const dv_table *table;
    dv_part part;
    bson_t *filter;
    bool whole;      /* The only cell of a row is its document. */
    bool by_id;      /* Else there is one range, in the part's order. */
    dv_names *names; /* Of the table's columns. */
    size_t *columns; /* For each cell. */
    size_t width;
} dv_mongo_scan;

dv_scan *dv_mongo_open_scan(dv_store *store, const dv_read_plan *plan, size_t threads,
                            dv_scan_traits *traits, dv_error *err);
void dv_mongo_close_scan(dv_scan *scan);

/* A range is Base64 of a document with `min` or `after`, and `max`, where it has those bounds. Each
 * is a document that has only an `_id`, or has no data. The caller frees the text. */
char *dv_mongo_range(const char *start_name, dv_slice start, dv_slice max);

dv_cursor *dv_mongo_open_cursor(dv_scan *scan, dv_error *err);
bool dv_mongo_seek(dv_cursor *cursor, const char *range, dv_error *err);
bool dv_mongo_fetch(dv_cursor *cursor, dv_batch *batch, dv_error *err);
char *dv_mongo_rest(dv_cursor *cursor, const dv_batch *batch, size_t row);
void dv_mongo_close_cursor(dv_cursor *cursor);
