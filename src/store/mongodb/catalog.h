/* Collections and their indexes. Most of these are calls of dv_store_driver. */
#pragma once

#include "store/mongodb/link.h"

bool dv_mongo_describe(dv_store *store, const char *keyspace, const char *name,
                       const dv_table **table, dv_error *err);
const dv_table *dv_mongo_extend(dv_store *store, const dv_table *wanted, dv_error *err);
bool dv_mongo_list_tables(dv_store *store, const char *keyspace, GPtrArray *names,
                          GPtrArray *references, dv_error *err);
bool dv_mongo_is_empty(dv_store *store, const dv_table *table, bool *empty, dv_error *err);
bool dv_mongo_truncate(dv_store *store, const dv_table *table, dv_error *err);
bool dv_mongo_count(dv_store *store, const dv_read_plan *plan, uint64_t *total, GString *lines,
                    dv_error *err);
bool dv_mongo_execute(dv_store *store, const char *statements, dv_error *err);

/* Makes a failure one that is not tried again. Returns false. */
bool dv_mongo_make_final(dv_error *err);
/* Runs a command on the store's own link, where any failure is final. */
bson_t *dv_mongo_ask(dv_mongo *store, const char *database, bson_t *command, dv_error *err);

typedef enum dv_mongo_indexing {
    DV_MONGO_NOT_INDEXED,
    DV_MONGO_INDEXED,
    DV_MONGO_UNIQUE,
} dv_mongo_indexing;

/* What the collection's indexes do for these fields, which end with NULL. */
bool dv_mongo_find_index(dv_mongo *store, const dv_table *table, const char *const *key,
                         dv_mongo_indexing *indexing, dv_error *err);
