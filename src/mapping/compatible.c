#include "mapping/compatible.h"

#include <float.h>

#include "core/bounds.h"

enum {
    UUID_CHARACTERS = 36,
    SCALAR_CHARACTERS = 48,
    INT64_DIGITS = 19
};

static bool is_unbounded(const dv_type *type)
{
    return type->length == 0 ||
           (type->kind != DV_KIND_DECIMAL && type->length >= DV_MAX_FIELD_BYTES);
}

static bool is_long_enough(const dv_type *to, const dv_type *from)
{
    return is_unbounded(to) || (from->length > 0 && from->length <= to->length);
}

static int64_t least(const dv_type *type)
{
    return type->min || type->max ? type->min : INT64_MIN;
}

static int64_t greatest(const dv_type *type)
{
    return type->min || type->max ? type->max : INT64_MAX;
}

static int64_t digits_of(int64_t value)
{
    int64_t digits = 0;
    for (; value != 0; value /= 10)
        digits++;
    return digits;
}

static bool holds_integer(const dv_type *to, const dv_type *from)
{
    int64_t digits = MAX(digits_of(least(from)), digits_of(greatest(from)));
    switch (to->kind) {
    case DV_KIND_INTEGER:
        return least(to) <= least(from) && greatest(to) >= greatest(from);
    case DV_KIND_DECIMAL:
        return to->length == 0 || (to->scale >= 0 && (int64_t)to->length - to->scale >= digits);
    case DV_KIND_FLOAT:
        return digits <= FLT_DIG;
    case DV_KIND_DOUBLE:
        return digits <= DBL_DIG;
    default:
        return to->kind == DV_KIND_VARINT || to->kind == DV_KIND_NUMERIC;
    }
}

static bool holds_decimal(const dv_type *to, const dv_type *from)
{
    if (to->kind == DV_KIND_DECIMAL && to->length == 0)
        return true;
    if (from->length == 0)
        return to->kind == DV_KIND_VARINT && from->kind == DV_KIND_VARINT;
    int64_t whole = (int64_t)from->length - from->scale;
    switch (to->kind) {
    case DV_KIND_DECIMAL:
        return to->scale >= from->scale && (int64_t)to->length - to->scale >= whole;
    case DV_KIND_INTEGER:
        return from->scale <= 0 && least(to) < 0 && whole < digits_of(greatest(to));
    case DV_KIND_VARINT:
        return from->scale <= 0;
    default:
        return (to->kind == DV_KIND_DOUBLE || to->kind == DV_KIND_NUMERIC) &&
               from->length <= DBL_DIG;
    }
}

static bool holds_as_text(const dv_type *to, const dv_type *from)
{
    if (from->kind == DV_KIND_TEXT)
        return is_long_enough(to, from) && !(to->flags & ~from->flags & DV_TYPE_ASCII);
    bool is_short = from->kind != DV_KIND_VARINT && from->kind != DV_KIND_DECIMAL &&
                    from->kind != DV_KIND_BLOB && from->kind < DV_KIND_DURATION;
    uint32_t needed = from->kind == DV_KIND_UUID      ? UUID_CHARACTERS
                      : from->kind == DV_KIND_INTEGER ? INT64_DIGITS + 1
                                                      : SCALAR_CHARACTERS;
    return is_unbounded(to) || (is_short && to->length >= needed);
}

static bool holds_parts(const dv_type *to, const dv_type *from)
{
    bool is_sequence = from->kind >= DV_KIND_LIST && from->kind <= DV_KIND_VECTOR;
    if (to->kind == DV_KIND_LIST ? !is_sequence
                                 : to->kind != from->kind || to->length != from->length)
        return false;
    bool holds = to->part_count == from->part_count;
    for (size_t i = 0; holds && i < to->part_count; i++)
        holds = dv_type_holds(to->parts[i], from->parts[i]) &&
                (to->kind != DV_KIND_STRUCT || strcmp(to->part_names[i], from->part_names[i]) == 0);
    return holds;
}

bool dv_type_holds(const dv_type *to, const dv_type *from)
{
    if (to->kind == DV_KIND_ANY || to->kind == DV_KIND_OPAQUE || from->kind == DV_KIND_ANY)
        return true;
    if (to->kind == DV_KIND_TEXT)
        return holds_as_text(to, from);
    if (to->kind == DV_KIND_JSON)
        return from->kind != DV_KIND_TEXT && from->kind != DV_KIND_OPAQUE;
    if (dv_type_is_nested(to))
        return holds_parts(to, from);
    bool takes_doubles = to->kind == DV_KIND_DOUBLE || to->kind == DV_KIND_NUMERIC ||
                         (to->kind == DV_KIND_DECIMAL && to->length == 0);
    switch (from->kind) {
    case DV_KIND_BOOLEAN:
        return to->kind == DV_KIND_BOOLEAN || to->kind == DV_KIND_INTEGER;
    case DV_KIND_INTEGER:
        return holds_integer(to, from);
    case DV_KIND_VARINT:
    case DV_KIND_DECIMAL:
        return holds_decimal(to, from);
    case DV_KIND_FLOAT:
    case DV_KIND_DOUBLE:
    case DV_KIND_NUMERIC:
        return takes_doubles || to->kind == from->kind;
    case DV_KIND_DATE:
        return to->kind == DV_KIND_DATE || to->kind == DV_KIND_TIMESTAMP;
    case DV_KIND_TIME:
    case DV_KIND_TIMESTAMP:
        return to->kind == from->kind && to->scale >= from->scale;
    default:
        return to->kind == from->kind && is_long_enough(to, from) &&
               !(to->flags & ~from->flags & DV_TYPE_TIME_BASED);
    }
}

static bool is_number(const dv_type *type)
{
    return type->kind >= DV_KIND_INTEGER && type->kind <= DV_KIND_NUMERIC;
}

static bool is_day_or_instant(const dv_type *type)
{
    return type->kind == DV_KIND_DATE || type->kind == DV_KIND_TIMESTAMP;
}

static const dv_type *join_numbers(const dv_type *a, const dv_type *b)
{
    if (dv_type_holds(a, b) || dv_type_holds(b, a))
        return dv_type_holds(a, b) ? a : b;
    const dv_type *whole_or_double = dv_plain_type(DV_KIND_NUMERIC);
    return dv_type_holds(whole_or_double, a) && dv_type_holds(whole_or_double, b)
               ? whole_or_double
               : dv_plain_type(DV_KIND_DECIMAL);
}

static const dv_type *join_moments(const dv_type *a, const dv_type *b, dv_arena *arena)
{
    if (a->kind != b->kind)
        return a->kind == DV_KIND_TIMESTAMP ? a : b;
    dv_type *joined = dv_arena_new(arena, dv_type, 1);
    *joined = a->flags & DV_TYPE_LOCAL ? *b : *a;
    joined->scale = MAX(a->scale, b->scale);
    return joined;
}

static const dv_type *join_parts(const dv_type *a, const dv_type *b, dv_arena *arena)
{
    bool alike = a->kind == b->kind && a->part_count == b->part_count;
    for (size_t i = 0; alike && a->kind == DV_KIND_STRUCT && i < a->part_count; i++)
        alike = strcmp(a->part_names[i], b->part_names[i]) == 0;
    if (!alike)
        return dv_plain_type(DV_KIND_JSON);
    const dv_type **parts = dv_arena_new(arena, const dv_type *, a->part_count);
    for (size_t i = 0; i < a->part_count; i++)
        parts[i] = dv_type_join(a->parts[i], b->parts[i], arena);
    dv_type *joined = dv_arena_new(arena, dv_type, 1);
    *joined = *a;
    joined->parts = parts;
    return joined;
}

const dv_type *dv_type_join(const dv_type *a, const dv_type *b, dv_arena *arena)
{
    if (is_number(a) && is_number(b))
        return join_numbers(a, b);
    if (is_day_or_instant(a) && is_day_or_instant(b))
        return join_moments(a, b, arena);
    if ((dv_type_is_nested(a) || a->kind == DV_KIND_JSON) &&
        (dv_type_is_nested(b) || b->kind == DV_KIND_JSON))
        return join_parts(a, b, arena);
    if (a->kind != b->kind || (a->flags ^ b->flags) & DV_TYPE_OBJECT_ID)
        return dv_plain_type(DV_KIND_TEXT);
    return dv_type_holds(a, b) ? a : b;
}
