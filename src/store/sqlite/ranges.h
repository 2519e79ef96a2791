/* A table cut into ranges of rowids. */
#pragma once

#include "store/sqlite/connection.h"

typedef struct dv_rowid_range {
    int64_t first, last; /* Both within it. It is empty where first > last. */
    /* Tells one numbering of the table's rows from another: VACUUM, which changes the schema's
     * version, may give new rowids to a table that has no column for them. */
    int64_t numbering;
} dv_rowid_range;

/* Appends the texts of ranges that together hold every possible rowid, in order, with at most
 * about `rows` rows in each. */
bool dv_sqlite_plan_ranges(sqlite3 *db, const dv_table *table, int64_t rows, GPtrArray *ranges,
                           dv_error *err);
/* The caller frees it. */
char *dv_rowid_range_text(dv_rowid_range range);
bool dv_rowid_range_parse(const char *text, dv_rowid_range *range, dv_error *err);
const char *dv_rowid_range_why_outdated(const char *saved, const char *planned);
