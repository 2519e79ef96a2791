/* The binary form of numeric: four 16-bit fields (count, weight, sign, scale), and then digits in
 * base 10000, of which the first is worth 10000^weight. */
#pragma once

#include "core/buffer.h"
#include "core/cell.h"

/* Takes a DV_DECIMAL, a DV_NUMERAL or one of the type's words. A number that numeric cannot hold
 * gets a scale that the server refuses. */
void dv_pg_add_numeric(dv_buffer *out, const dv_cell *cell);
bool dv_pg_read_numeric(dv_slice bytes, dv_cell *cell, dv_arena *arena);
