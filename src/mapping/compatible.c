#include "mapping/compatible.h"

#include <float.h>

#include "codec/convert.h"
#include "codec/json/writer.h"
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

static bool is_same_type(const dv_type *a, const dv_type *b)
{
    bool same = a->kind == b->kind && a->flags == b->flags && a->min == b->min &&
                a->max == b->max && a->length == b->length && a->scale == b->scale &&
                a->part_count == b->part_count;
    for (size_t i = 0; same && i < a->part_count; i++)
        same = is_same_type(a->parts[i], b->parts[i]) &&
               (a->kind != DV_KIND_STRUCT || strcmp(a->part_names[i], b->part_names[i]) == 0);
    return same;
}

/* The codec reads a blank as null and a long number as the nearest float, as suits a file. This
 * lets neither happen to a stored value. */
typedef struct transfer {
    dv_converter base;
    const dv_converter *next;
    const dv_formatter *as_json; /* Only the value's own type can name its members. */
    bool may_be_null, may_round;
} transfer;

static bool is_same_number(const dv_cell *before, const dv_cell *after, dv_arena *arena)
{
    if (before->tag == after->tag || before->tag == DV_FLOAT ||
        (before->tag == DV_DOUBLE && before->real == after->real))
        return true;
    dv_cell given = *before;
    given.tag = given.tag == DV_TEXT ? DV_NUMERAL : given.tag;
    dv_number a, b;
    if (!dv_number_of_cell(&a, &given, arena) || !dv_number_of_cell(&b, after, arena) ||
        a.class != DV_FINITE)
        return true;
    dv_number_trim(&a);
    dv_number_trim(&b);
    return a.count == b.count &&
           (a.count == 0 || (a.scale == b.scale && memcmp(a.digits, b.digits, a.count) == 0));
}

/* Text that only a guess would turn into the column's kind: a code such as 007, or Base64. */
static const char *what_text_loses(const dv_cell *cell, dv_kind kind)
{
    if (cell->tag != DV_TEXT || cell->size == 0)
        return NULL;
    if (kind == DV_KIND_BLOB)
        return "its spelling";
    dv_slice text = dv_slice_trim(dv_cell_slice(cell));
    bool is_number = kind >= DV_KIND_INTEGER && kind <= DV_KIND_NUMERIC;
    bool is_padded = text.size > 1 && text.data[0] == '0' && g_ascii_isdigit(text.data[1]);
    return is_number && is_padded ? "its leading zeros" : NULL;
}

static bool convert(const dv_converter *converter, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    const transfer *self = (const transfer *)converter;
    if (self->as_json) {
        dv_buffer text = {0};
        bool written = self->as_json->format(self->as_json, cell, &text, err);
        *cell = dv_buffer_to_cell(&text, DV_JSON, arena);
        if (!written)
            return false;
    }
    const char *lost = what_text_loses(cell, converter->type->kind);
    if (lost)
        return dv_reject(err,
                         "the value is text, which would lose %s as %s; convert it in schema.query",
                         lost, converter->type->name);
    const dv_cell before = *cell;
    if (!self->next->convert(self->next, cell, arena, err))
        return false;
    if (cell->tag == DV_NULL && !self->may_be_null)
        return dv_reject(err,
                         "the value is blank text, which %s cannot hold; list it in "
                         "codec.nullStrings to copy it as null",
                         converter->type->name);
    bool is_real = cell->tag == DV_FLOAT || cell->tag == DV_DOUBLE;
    return !is_real || self->may_round || is_same_number(&before, cell, arena) ||
           dv_reject(err,
                     "the number has more digits than %s keeps; codec.roundingStrategy "
                     "allows rounding",
                     converter->type->name);
}

bool dv_fit_converter(const dv_typing *typing, size_t field, const char *column,
                      const dv_converter **converter, dv_arena *arena, dv_error *err)
{
    const dv_type *from = typing->types[field], *to = (*converter)->type;
    bool has_null_strings = dv_codec_null_text(typing->codec, column) != NULL;
    if (typing->only_compares || field >= typing->first_time ||
        (is_same_type(to, from) && !typing->loose && !has_null_strings)) {
        *converter = NULL;
        return true;
    }
    bool has_parts = dv_type_is_nested(from) && dv_type_is_nested(to);
    if ((has_parts || !typing->checks_values) && !dv_type_holds(to, from))
        return dv_fail(
            err, "column \"%s\" is %s, which cannot hold every value of %s; widen it, %s", column,
            strcmp(to->name, from->name) == 0 ? "of the target's nearest type" : to->name,
            from->name,
            has_parts ? "or convert the values in schema.query"
                      : "or set schema.onNarrowing = check to copy the values that fit "
                        "and reject the others");
    transfer *made = dv_arena_new(arena, transfer, 1);
    *made = (transfer){.base = {convert, to, (*converter)->keeps_text},
                       .next = *converter,
                       .may_be_null = has_null_strings,
                       .may_round =
                           dv_codec_rules(typing->codec, column)->rounding != DV_ROUND_UNNECESSARY};
    if (dv_type_is_nested(from) && (to->kind == DV_KIND_TEXT || to->kind == DV_KIND_JSON))
        made->as_json = dv_codec_formatter(typing->codec, column, from, DV_SYNTAX_JSON);
    *converter = &made->base;
    return true;
}
