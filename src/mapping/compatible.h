/* What becomes of a table's typed values in a column of another type. */
#pragma once

#include "connector/connector.h"

/* Whether every value of `from` is one of `to`, but for the few that the codec rejects one by one:
 * a NUL in text, NaN, a year out of range. */
bool dv_type_holds(const dv_type *to, const dv_type *from);

/* Replaces a column's converter with the one for this field, or with NULL where none is needed.
 * Fails if the column could lose something. */
bool dv_fit_converter(const dv_typing *typing, size_t field, const char *column,
                      const dv_converter **converter, dv_arena *arena, dv_error *err);
