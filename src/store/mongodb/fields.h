/* The fields that a collection's documents use, and the type that holds each one's values. */
#pragma once

#include "store/mongodb/link.h"

bool dv_mongo_list_fields(dv_store *store, const dv_table *table, dv_names *names, GPtrArray *types,
                          dv_error *err);

/* False where dv_mongo_list_fields chose the type, and had met no such value. */
bool dv_mongo_type_holds(const dv_type *type, const bson_iter_t *value);
