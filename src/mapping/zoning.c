/* Timestamps that go between a field and a column of which only one has a zone. */
#include "codec/convert.h"
#include "mapping/compatible.h"

typedef struct zoning {
    dv_converter base;
    const dv_converter *next;
    const dv_type *from;
    const dv_zone *zone;
} zoning;

/* The type that an item of `from` goes to. Where `to` has no parts, it takes them all. */
static const dv_type *part_for(const dv_type *to, const dv_type *from, size_t part)
{
    if (to->kind != DV_KIND_STRUCT || from->kind != DV_KIND_STRUCT)
        return to->part_count > 0 ? to->parts[part % to->part_count] : to;
    for (size_t i = 0; i < to->part_count; i++)
        if (g_ascii_strcasecmp(to->part_names[i], from->part_names[part]) == 0)
            return to->parts[i];
    return to;
}

static void move_to_zone(dv_cell *cell, const dv_type *from, const dv_type *to, const dv_zone *zone)
{
    if (cell->tag == DV_TIMESTAMP && (from->flags ^ to->flags) & DV_TYPE_LOCAL)
        cell->integer += from->flags & DV_TYPE_LOCAL
                             ? -dv_zone_local_offset(zone, cell->integer, false)
                             : dv_zone_offset(zone, cell->integer);
    if ((cell->tag != DV_ITEMS && cell->tag != DV_PAIRS) || from->part_count == 0)
        return;
    /* A struct's members come after their names. */
    size_t step = from->kind == DV_KIND_STRUCT && cell->tag == DV_PAIRS ? 2 : 1;
    dv_cell *items = cell->items;
    for (size_t i = step - 1; i < cell->size; i += step) {
        size_t part = i / step % from->part_count;
        move_to_zone(&items[i], from->parts[part], part_for(to, from, part), zone);
    }
}

static void copy_items(dv_cell *cell, dv_arena *arena)
{
    if ((cell->tag != DV_ITEMS && cell->tag != DV_PAIRS) || cell->size == 0)
        return;
    size_t size = cell->size * sizeof *cell;
    cell->items = memcpy(dv_arena_alloc(arena, size), cell->items, size);
    for (size_t i = 0; i < cell->size; i++)
        copy_items(&cell->items[i], arena);
}

static bool convert_in_zone(const dv_converter *converter, dv_cell *cell, dv_arena *arena,
                            dv_error *err)
{
    const zoning *self = (const zoning *)converter;
    copy_items(cell, arena); /* Another column may take the same field. */
    move_to_zone(cell, self->from, converter->type, self->zone);
    return self->next->convert(self->next, cell, arena, err);
}

static bool has_timestamps(const dv_type *type)
{
    bool has = type->kind == DV_KIND_TIMESTAMP;
    for (size_t i = 0; !has && i < type->part_count; i++)
        has = has_timestamps(type->parts[i]);
    return has;
}

const dv_converter *dv_zone_converter(const dv_type *from, const dv_converter *converter,
                                      const dv_codec *codec, const char *column, dv_arena *arena)
{
    const dv_rules *rules = dv_codec_rules(codec, column);
    if (rules->is_utc || !has_timestamps(from))
        return converter;
    zoning *made = dv_arena_new(arena, zoning, 1);
    *made = (zoning){*converter, converter, from, rules->zone};
    made->base.convert = convert_in_zone;
    return &made->base;
}
