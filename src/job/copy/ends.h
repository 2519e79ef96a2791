/* The two ends of a copy or a comparison, and the tables that it pairs. */
#pragma once

#include "executor/table/table.h"

/* `target`, and the `schema.*` options of copying. */
extern const dv_section dv_target_section, dv_copy_section;

typedef enum dv_times {
    DV_TIMES_KEEP,
    DV_TIMES_WHERE_POSSIBLE,
    DV_TIMES_DROP,
} dv_times;

/* One table of the job, at both ends. */
typedef struct dv_pairing {
    dv_context source, target;
    dv_store *store; /* The source's. */
    const dv_table *table;
    const dv_store_driver *target_driver;
    dv_times times; /* DV_TIMES_DROP also where an end has none. */
    bool is_one_of_many;
} dv_pairing;

bool dv_names_target(const dv_settings *settings);

typedef bool dv_pairing_use(const dv_pairing *pairing, dv_error *err);

/* Gives `use` each table that the job names, with one that others refer to before them. Of several
 * tables, `check` first sees all; it may be NULL. */
bool dv_for_each_pairing(const dv_context *context, dv_pairing_use *check, dv_pairing_use *use,
                         dv_error *err);

/* Opens every column of the table for reading, and the write times and expiries that it has unless
 * they are dropped; `in_part`, only what the settings choose of it. Close it even if this fails. */
bool dv_open_table(dv_table_source *source, const dv_context *context, dv_store *store,
                   const dv_table *table, dv_times times, bool in_part, dv_error *err);
