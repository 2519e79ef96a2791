/* What a load checks when its input is a table. */
#pragma once

#include "job/load/sources.h"
#include "store/store.h"

/* Refuses a table as input if it is the one to be written, or reads rows that the job removes. */
bool dv_check_ends_apart(const dv_table_source *source, dv_store *store, const dv_table *table,
                         dv_error *err);
/* As that, and if its columns do not fit. */
bool dv_check_table_input(const dv_table_source *source, const dv_mapping *mapping, dv_store *store,
                          const dv_table *table, dv_arena *arena, dv_error *err);
/* Refuses to copy counters into a table that has rows, to which they would be added. */
bool dv_check_counters(const dv_sources *sources, dv_store *store, const dv_table *table,
                       dv_error *err);
