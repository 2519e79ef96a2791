/* Brings rows into the order that a store writes fastest. Always stable. */
#pragma once

#include "store/store.h"

/* What sorting takes for each row, besides the row. */
#define DV_SORT_BYTES_PER_ROW 32

uint64_t dv_key_hash(const dv_write_traits *traits, const dv_cell *cells);
/* Returns the rows in the traits' order; `rows` is freed or returned. */
dv_row *dv_sort_rows(dv_row *rows, size_t count, const dv_write_traits *traits);
