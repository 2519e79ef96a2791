#include "core/cell.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t dv_cell_hash(const dv_cell *cell, uint64_t seed)
{
    if (dv_cell_is_absent(cell))
        return seed + 1;
    if (dv_cell_has_bytes(cell))
        return XXH3_64bits_withSeed(cell->bytes, cell->size, seed);
    if (cell->tag < DV_ITEMS)
        return XXH3_64bits_withSeed(&cell->integer, sizeof cell->integer, seed);
    for (uint32_t i = 0; i < cell->size; i++)
        seed = dv_cell_hash(&cell->items[i], seed);
    return seed;
}
