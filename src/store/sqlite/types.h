/* Declared types. SQLite enforces none, but converts values by the affinity that each implies. */
#pragma once

#include "core/type.h"

/* The `code` of this store's types. */
typedef enum dv_affinity {
    DV_AFFINITY_NONE,
    DV_AFFINITY_TEXT,
    DV_AFFINITY_NUMBER, /* INTEGER, REAL or NUMERIC: text that looks like a number becomes one. */
} dv_affinity;

const dv_type *dv_sqlite_type(const char *declared, bool strict, dv_arena *arena);
/* How to declare a column that loses nothing of this type. */
const char *dv_sqlite_declaration(const dv_type *type, bool strict);
