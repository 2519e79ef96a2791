/* Arrays as PostgreSQL writes them, such as {a,"b c",NULL}. */
#pragma once

#include "core/arena.h"
#include "core/cell.h"

/* Gives DV_ITEMS of texts, nulls and further DV_ITEMS. Fails if the text is not one array. */
bool dv_read_sql_array(dv_slice text, dv_cell *cell, dv_arena *arena);
