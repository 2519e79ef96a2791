/* Rows as a virtual table, so that one INSERT ... SELECT takes any number of them with nothing to
 * bind, and so that the row at which it fails is known. */
#pragma once

#include "store/sql/shape.h"
#include "store/sqlite/values.h"

#define DV_SQLITE_FEED "_davit_rows"

/* The table holds the rows from `at`, which has the shape and has passed the checks, up to the
 * first that does not, or `end`. Reading it moves `at`. */
typedef struct dv_sqlite_feed {
    const dv_row *at, *end;
    const dv_sql_shapes *shapes;
    const dv_sql_shape *shape;
    dv_sqlite_checks *checks;
    bool ended;
} dv_sqlite_feed;

bool dv_sqlite_attach_feed(sqlite3 *db, dv_sqlite_feed *feed, dv_error *err);
void dv_sqlite_detach_feed(sqlite3 *db);
