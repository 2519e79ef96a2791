/* Compression in two steps: any thread packs bytes into independent blocks, and the file's owner
 * joins them in order. The result is one stream, since many readers stop after a first member. */
#pragma once

#include <stdint.h>

#include "core/buffer.h"
#include "io/compression.h"

typedef struct dv_packing dv_packing;
typedef struct dv_joiner dv_joiner;

/* Packed bytes. Zeroed is empty. */
typedef struct dv_piece {
    dv_buffer bytes;
    dv_buffer blocks;  /* What the joiner needs to know of each. */
    dv_buffer scratch; /* A compressor's working memory. */
} dv_piece;

/* NULL for none, and for one that cannot be written. */
const dv_packing *dv_packing_of(dv_compression compression);
/* The format has no blocks, so its joiner does all the work, and holds megabytes. */
bool dv_packing_is_serial(const dv_packing *packing);

/* Replaces what the piece holds. */
void dv_pack(const dv_packing *packing, dv_slice raw, dv_piece *piece);
size_t dv_piece_memory(const dv_piece *piece);
void dv_piece_clear(dv_piece *piece);

/* These append the stream's start, middle and end to `out`. */
dv_joiner *dv_joiner_new(const dv_packing *packing, dv_buffer *out);
void dv_joiner_add(dv_joiner *joiner, const dv_piece *piece, dv_buffer *out);
void dv_joiner_end(dv_joiner *joiner, dv_buffer *out);
/* Accepts NULL. */
void dv_joiner_free(dv_joiner *joiner);
