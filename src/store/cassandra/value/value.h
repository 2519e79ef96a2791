/* Cells to CQL values and back. */
#pragma once

#include "core/cell.h"
#include "store/cassandra/value/types.h"

/* Appends a [bytes], which is null for an absent cell. Sets and maps are put in the server's
 * order, with the last of equal keys kept. Returns false for a value that the type cannot hold.
 * `scratch` may be reset afterwards. */
bool dv_cql_encode(dv_buffer *out, const dv_type *type, const dv_cell *cell, dv_arena *scratch);

typedef struct dv_cql_decoder {
    dv_arena *arena;
    bool met_empty; /* Set when zero bytes, where the type has no such value, became null. */
} dv_cql_decoder;

/* The cell borrows from `value` and the arena. Returns false if the value is not of the type. */
bool dv_cql_decode(dv_cql_decoder *decoder, const dv_type *type, dv_slice value, dv_cell *cell);

/* Orders two values as the server does. Null comes first. */
int dv_cql_compare(const dv_type *type, dv_slice a, dv_slice b);

/* The next item of a vector whose items have this dv_cql_vector_item_size. */
static inline dv_slice dv_cql_vector_item(dv_wire *wire, size_t size)
{
    return dv_wire_take(wire, size ? size : dv_wire_vint(wire));
}
