/* Converting a value that a table stored, for a column of another. */
#include "codec/convert.h"
#include "codec/items.h"
#include "codec/json/writer.h"
#include "mapping/compatible.h"

/* `a` may also hold values beyond its kind that `b` does not. */
static bool is_same_type(const dv_type *a, const dv_type *b)
{
    bool same =
        a->kind == b->kind && a->flags == b->flags && a->min == b->min && a->max == b->max &&
        a->length == b->length && a->scale == b->scale && (!b->words || a->words == b->words) &&
        (!b->also_holds || a->also_holds == b->also_holds) && a->part_count == b->part_count;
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
    const dv_type *from;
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
    } else if (dv_type_is_nested(converter->type) && !dv_check_dimensions(self->from, cell, err)) {
        return false;
    }
    const char *lost = what_text_loses(cell, converter->type->kind);
    if (lost)
        return dv_reject(err,
                         "the value is text, which would lose %s as %s; convert it in schema.query",
                         lost, converter->type->name);
    bool is_stray_blob = cell->tag == DV_BLOB &&
                         (self->from->kind == DV_KIND_TEXT || self->from->kind == DV_KIND_ANY);
    if (is_stray_blob && converter->type->kind == DV_KIND_TEXT)
        return dv_reject(err, DV_BLOB_AMONG_TEXT);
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

static transfer *new_transfer(const dv_type *from, const dv_converter *converter,
                              const dv_codec *codec, const char *column, dv_arena *arena)
{
    const dv_type *to = converter->type;
    transfer *made = dv_arena_new(arena, transfer, 1);
    *made =
        (transfer){.base = {.convert = convert, .type = to, .keeps_text = converter->keeps_text},
                   .next = converter,
                   .from = from,
                   .may_be_null = dv_codec_null_text(codec, column) != NULL,
                   .may_round = dv_codec_rules(codec, column)->rounding != DV_ROUND_UNNECESSARY};
    return made;
}

const dv_converter *dv_stored_converter(const dv_converter *converter, const dv_codec *codec,
                                        const char *column, dv_arena *arena)
{
    return &new_transfer(&dv_bson_value_type, converter, codec, column, arena)->base;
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
    transfer *made = new_transfer(from, *converter, typing->codec, column, arena);
    if (dv_type_is_nested(from) && (to->kind == DV_KIND_TEXT || to->kind == DV_KIND_JSON))
        made->as_json = dv_codec_formatter(typing->codec, column, from, DV_SYNTAX_JSON);
    *converter = &made->base;
    return true;
}
