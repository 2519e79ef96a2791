/* Cells that the codec has converted, as PostgreSQL reads them. */
#pragma once

#include "store/postgres/types.h"

/* A length and the binary form, or the length -1. For types that are `binary`. */
void dv_pg_add_binary(dv_buffer *out, const dv_type *type, const dv_cell *cell);
/* The same with the text form, for arrays and types that are not `binary`. */
void dv_pg_add_text(dv_buffer *out, const dv_cell *cell);
/* One row of a binary COPY, of these slots. */
void dv_pg_add_tuple(dv_buffer *out, const dv_slot *slots, const size_t *chosen, size_t count,
                     const dv_cell *cells);

#define DV_PG_ARRAY_HEADER_BYTES 20
/* What comes before the items of an array of one dimension. */
void dv_pg_put_array_header(char *out, Oid item, size_t count);
