/* The workers' part of a load: from chunks to typed rows. */
#pragma once

#include "executor/load/load.h"
#include "executor/read/workers.h"

dv_work dv_converting(const dv_loading *loading, size_t memory);
