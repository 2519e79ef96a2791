#include "store/sql/shape.h"

/* Bounds the memory of prepared statements, which grows with shapes times columns. */
#define MAX_KNOWN_CELLS 16384

static bool unset_matters(const dv_write_plan *plan, const dv_assignment *assignment)
{
    if (assignment->value.kind != DV_TERM_SLOT || plan->table->query || plan->mode == DV_DELETE)
        return false;
    return plan->mode == DV_UPDATE || plan->mode == DV_UPSERT || assignment->column->has_default;
}

void dv_sql_shapes_init(dv_sql_shapes *shapes, const dv_write_plan *plan,
                        GDestroyNotify free_statements)
{
    *shapes = (dv_sql_shapes){
        .slots = g_new(size_t, plan->assignment_count),
        .width = plan->slot_count,
        .known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .free_statements = free_statements,
        .key = g_string_new(NULL),
    };
    for (size_t i = 0; i < plan->assignment_count; i++)
        if (unset_matters(plan, &plan->assignments[i]))
            shapes->slots[shapes->count++] = plan->assignments[i].value.slot;
}

static void forget_shapes(dv_sql_shapes *shapes)
{
    GHashTableIter each;
    void *value;
    g_hash_table_iter_init(&each, shapes->known);
    while (g_hash_table_iter_next(&each, NULL, &value)) {
        dv_sql_shape *shape = value;
        if (shape->statements)
            shapes->free_statements(shape->statements);
    }
    g_hash_table_remove_all(shapes->known);
}

void dv_sql_shapes_clear(dv_sql_shapes *shapes)
{
    forget_shapes(shapes);
    g_hash_table_unref(shapes->known);
    g_string_free(shapes->key, TRUE);
    g_free(shapes->slots);
}

dv_sql_shape *dv_sql_shape_of(dv_sql_shapes *shapes, const dv_cell *cells)
{
    char *key = g_string_set_size(shapes->key, shapes->count)->str;
    for (size_t i = 0; i < shapes->count; i++)
        key[i] = cells[shapes->slots[i]].tag == DV_UNSET ? '-' : '+';
    dv_sql_shape *shape = g_hash_table_lookup(shapes->known, key);
    if (shape)
        return shape;

    if (g_hash_table_size(shapes->known) * shapes->width > MAX_KNOWN_CELLS)
        forget_shapes(shapes);
    shape = g_malloc0(sizeof *shape + shapes->width * sizeof(bool));
    for (size_t i = 0; i < shapes->count; i++)
        shape->unset[shapes->slots[i]] = key[i] == '-';
    g_hash_table_insert(shapes->known, g_strdup(key), shape);
    return shape;
}
