/* SQL keeps a default or an old value only for a column that the statement leaves out, so rows
 * that differ in which cells are unset need different statements. That pattern is their shape. */
#pragma once

#include "core/cell.h"
#include "core/plan.h"

typedef struct dv_sql_shape {
    void *statements; /* The store's own. NULL at first. */
    bool unset[];     /* For each slot. False too where unset means no more than null. */
} dv_sql_shape;

/* The shapes lately seen. Not thread-safe. */
typedef struct dv_sql_shapes {
    size_t *slots; /* Those in which unset differs from null. */
    size_t count;
    size_t width;
    GHashTable *known;
    GDestroyNotify free_statements;
    GString *key;
} dv_sql_shapes;

void dv_sql_shapes_init(dv_sql_shapes *shapes, const dv_write_plan *plan,
                        GDestroyNotify free_statements);
void dv_sql_shapes_clear(dv_sql_shapes *shapes);
/* May free every shape that it returned before. */
dv_sql_shape *dv_sql_shape_of(dv_sql_shapes *shapes, const dv_cell *cells);

static inline bool dv_sql_has_shape(const dv_sql_shapes *shapes, const dv_sql_shape *shape,
                                    const dv_cell *cells)
{
    for (size_t i = 0; i < shapes->count; i++) {
        size_t slot = shapes->slots[i];
        if ((cells[slot].tag == DV_UNSET) != shape->unset[slot])
            return false;
    }
    return true;
}
