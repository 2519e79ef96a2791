/* The columns under which a table with no schema is read. */
#pragma once

#include "connector/connector.h"
#include "mapping/mapping.h"
#include "store/store.h"

/* Where the plan reads all of a bucket that has columns, makes it read whole documents. */
void dv_read_bucket_whole(dv_read_plan *plan, const char *const **names, dv_arena *arena);
/* For a format of documents, values keep their BSON types, and where the mapping changes nothing,
 * the only column is the whole document. For a columnar one, each field gets the type that holds
 * its values. The result lives in the arena. */
const dv_table *dv_collection_columns(dv_store *store, const dv_table *table,
                                      const dv_mapping *mapping, const dv_settings *settings,
                                      const dv_connector *connector, dv_arena *arena,
                                      dv_error *err);
