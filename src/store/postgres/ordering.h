/* Which rows of a load can affect each other. */
#pragma once

#include "store/postgres/catalog.h"

/* Appends slots in which any two such rows have equal cells, or none where no two can. Fails
 * where that is not known: then rows must be written in order, on one connection. */
bool dv_pg_find_lane_key(const dv_write_plan *plan, GArray *slots);
/* Appends the slots of schema.key whose cells are equal just when the server's values are.
 * Returns whether that is all of them. */
bool dv_pg_find_matched(const dv_write_plan *plan, GArray *slots);
