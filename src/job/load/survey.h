/* Reading an input for the columns that it needs. */
#pragma once

#include "job/load/sources.h"

/* The table, to be created, with a column for each field; or `existing` with those that it lacks.
 * It lives in the arena, and has no columns if the input has no fields. */
dv_table *dv_survey(dv_sources *sources, const dv_mapping *mapping, const dv_codec *codec,
                    const dv_table *existing, bool schemaless, dv_arena *arena, dv_error *err);
