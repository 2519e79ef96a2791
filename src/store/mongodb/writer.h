/* A write plan, checked against a collection. Each row's first cell is its whole document. */
#pragma once

#include "store/mongodb/link.h"

typedef struct dv_mongo_writer {
    const dv_mongo *store;
    const dv_table *table;
    dv_write_mode mode;
    const char *const *key;
    bool key_is_unique;
    bson_t *pipeline; /* Of an update, which has the row's document as `$$row`. */
} dv_mongo_writer;

extern const char *const dv_mongo_id_key[];

dv_writer *dv_mongo_open_writer(dv_store *store, dv_write_plan *plan, const char *job,
                                size_t memory, dv_write_traits *traits, dv_error *err);
void dv_mongo_close_writer(dv_writer *writer);
