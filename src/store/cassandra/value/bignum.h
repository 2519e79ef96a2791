/* CQL's varint, a two's complement number of any size, and decimal, a scale and then a varint. */
#pragma once

#include "core/cell.h"
#include "store/cassandra/protocol/wire.h"

/* Both append the bare value of a DV_INT, DV_DECIMAL or DV_NUMERAL; false if it has none. */
bool dv_cql_put_varint(dv_buffer *out, const dv_cell *cell);
bool dv_cql_put_decimal(dv_buffer *out, const dv_cell *cell);

/* `bytes` is a varint, and is not empty. `small` is the tag for one that fits 64 bits. */
dv_cell dv_cql_number_cell(dv_slice bytes, int32_t scale, dv_tag small, dv_arena *arena);
int dv_cql_compare_numbers(dv_slice a, int32_t a_scale, dv_slice b, int32_t b_scale);
