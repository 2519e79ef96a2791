/* A table cut into ranges of rowids. */
#pragma once

#include "store/sqlite/connection.h"

/* Tells one numbering of a table's rows from another, where it has no column for its rowids. */
typedef struct dv_numbering {
    int64_t schema_version; /* VACUUM changes it. */
    /* A restored dump may have the same version, but if any row has moved, so has the last, or one
     * with a rowid below 1. The witness is a hash of those, or 0 where there is none. An equal row
     * may take the last one's place, so it also holds the count of rows up to there. */
    int64_t last_rowid, witness;
} dv_numbering;

typedef struct dv_rowid_range {
    int64_t first, last; /* Both within it. It is empty where first > last. */
    dv_numbering numbering;
} dv_rowid_range;

bool dv_sqlite_find_numbering(sqlite3 *db, const dv_table *table, dv_numbering *numbering,
                              dv_error *err);
/* Whether rowids mean the rows that they did at `then`. A failure says that they do not. */
bool dv_sqlite_is_numbered(sqlite3 *db, const dv_table *table, dv_numbering then);

/* Appends the texts of ranges that together hold every possible rowid, in order, with at most
 * about `rows` rows in each. */
bool dv_sqlite_plan_ranges(sqlite3 *db, const dv_table *table, int64_t rows, dv_numbering numbering,
                           GPtrArray *ranges, dv_error *err);
/* The caller frees it. */
char *dv_rowid_range_text(dv_rowid_range range);
bool dv_rowid_range_parse(const char *text, dv_rowid_range *range, dv_error *err);
