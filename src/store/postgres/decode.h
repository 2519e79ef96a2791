/* The rows of a binary COPY as cells, which borrow its bytes. */
#pragma once

#include "store/postgres/types.h"

typedef struct dv_pg_decoder {
    const dv_type *const *types; /* A value of DV_PG_OTHER must arrive as text. */
    size_t width;
    dv_arena *arena;
    bool saw_odd_bounds; /* An array that does not count from 1, which a list cannot tell. */
} dv_pg_decoder;

/* Takes one row off the front of `bytes`. Fails if they are not one. */
bool dv_pg_read_tuple(dv_pg_decoder *decoder, dv_slice *bytes, dv_cell *cells);
