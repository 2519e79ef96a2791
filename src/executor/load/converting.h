/* The workers' part of a load: from chunks to typed rows. */
#pragma once

#include "executor/load/load.h"
#include "executor/read/workers.h"

dv_work dv_converting(const dv_loadings *all, size_t memory);
/* A converted chunk as this table has it. The chunk itself is the last table's, which is the last
 * to need its bytes. */
dv_chunk *dv_chunk_for(const dv_loadings *all, size_t table, dv_chunk *chunk);
