/* schema.truncate. */
#pragma once

#include "job/load/sources.h"
#include "store/store.h"

/* Fails if the start of the input does not fit the mapping, or fails job.preflight. */
bool dv_check_first_records(dv_sources *sources, const dv_mapping *mapping, dv_error *err);
/* Empties them all. A table comes before those that it refers to. */
bool dv_truncate_tables(dv_store *store, const GPtrArray *tables, dv_notes *notes, dv_error *err);
/* Carries out schema.truncate, unless the start of the input fails job.preflight. */
bool dv_truncate_first(dv_sources *sources, const dv_mapping *mapping, dv_store *store,
                       const dv_table *table, dv_error *err);
