/* Part of a collection, as a filter and a sort. */
#pragma once

#include "store/mongodb/link.h"

/* The caller destroys it. */
bson_t *dv_mongo_filter(const dv_part *part, dv_error *err);
/* Adds `sort` and `limit` to the options of a find. `_id` settles ties. */
void dv_mongo_add_order(bson_t *options, const dv_part *part);
