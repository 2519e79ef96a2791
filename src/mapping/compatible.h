/* What becomes of a table's typed values in a column of another type. */
#pragma once

#include "connector/connector.h"

/* Whether every value of `from` is one of `to`, but for the few that the codec rejects one by one:
 * a NUL in text, NaN, a year out of range. */
bool dv_type_holds(const dv_type *to, const dv_type *from);

/* The type that holds the values of both, which is text where they have nothing else in common.
 * It may be, or borrow from, either. */
const dv_type *dv_type_join(const dv_type *a, const dv_type *b, dv_arena *arena);

/* The converter for a file's field of this type. Where only one of the field and the column has a
 * zone, it moves timestamps by codec.timeZone, as their text would be. */
const dv_converter *dv_zone_converter(const dv_type *from, const dv_converter *converter,
                                      const dv_codec *codec, const char *column, dv_arena *arena);

/* The converter for a field of a stored document, which takes none of the liberties of a file's. */
const dv_converter *dv_stored_converter(const dv_converter *converter, const dv_codec *codec,
                                        const char *column, dv_arena *arena);

/* Replaces a column's converter with the one for this field, or with NULL where none is needed.
 * Fails if the column could lose something. */
bool dv_fit_converter(const dv_typing *typing, size_t field, const char *column,
                      const dv_converter **converter, dv_arena *arena, dv_error *err);
