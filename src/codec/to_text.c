/* Converters to text, to booleans, and for columns that take anything. */
#include <math.h>

#include "codec/convert.h"
#include "codec/json/nested.h"
#include "core/text.h"

static bool make_text(const dv_scalar_converter *self, dv_cell *cell, dv_arena *arena,
                      dv_error *err)
{
    if (dv_is_written(cell)) {
        cell->tag = DV_TEXT;
        return true;
    }
    if (cell->tag >= DV_JSON)
        return dv_nested_to_text(self->scalars, cell, arena, err);
    char *text = dv_arena_alloc(arena, dv_scalar_text_size(cell));
    char *end = cell->tag == DV_BLOB ? dv_put_blob(text, dv_cell_slice(cell), self->rules->binary)
                                     : dv_put_scalar(text, cell, self->rules->exponents);
    if (!end)
        return dv_reject(err, DV_TIME_OUT_OF_RANGE);
    if (cell->tag == DV_BLOB && !dv_is_utf8((dv_slice){text, (size_t)(end - text)}))
        return dv_reject(err, DV_BLOB_IS_NOT_TEXT);
    *cell = dv_bytes_cell(DV_TEXT, text, (size_t)(end - text));
    return true;
}

static size_t count_characters(dv_slice text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

bool dv_to_text(const dv_converter *converter, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    const dv_type *type = converter->type;
    if (cell->tag != DV_TEXT && !make_text(dv_scalar_of(converter), cell, arena, err))
        return false;
    dv_slice text = dv_cell_slice(cell);
    if (type->flags & DV_TYPE_ASCII) {
        char all = 0;
        for (size_t i = 0; i < text.size; i++)
            all = (char)(all | text.data[i]);
        if (all & 0x80)
            return dv_reject(err, "expected only ASCII characters; a text column takes others");
    }
    if (type->flags & DV_TYPE_NO_NUL && text.size > 0 && memchr(text.data, 0, text.size))
        return dv_reject(err, "the text has a NUL character, which this column cannot hold");
    if (type->length > 0 && text.size > type->length && count_characters(text) > type->length)
        return dv_reject(err, "expected at most %u characters", type->length);
    return true;
}

/* A number that neither 64 bits nor a double would keep becomes text. */
static void settle_number(const dv_scalar_converter *self, dv_cell *cell, dv_arena *arena,
                          dv_error *err)
{
    dv_number number;
    int64_t whole;
    bool read = dv_number_of_cell(&number, cell, arena);
    bool is_integer = read && number.class == DV_FINITE && number.scale == 0;
    if (is_integer && dv_number_unscaled(&number, 0, &whole))
        *cell = dv_integer_cell(DV_INT, whole);
    else if (!read || is_integer || !dv_exact_double(&number, cell, arena))
        make_text(self, cell, arena, err);
}

bool dv_to_any(const dv_converter *converter, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    if (cell->tag >= DV_JSON)
        return make_text(dv_scalar_of(converter), cell, arena, err);
    if (cell->tag == DV_NUMERAL || cell->tag == DV_DECIMAL)
        settle_number(dv_scalar_of(converter), cell, arena, err);
    if ((cell->tag == DV_DOUBLE || cell->tag == DV_FLOAT) && !isfinite(cell->real))
        return dv_to_double(converter, cell, arena, err);
    return true;
}

DV_SLOW bool to_any_boolean(const dv_rules *rules, dv_cell *cell, dv_error *err)
{
    bool value;
    if (dv_trim_to_null(cell))
        return true;
    if ((cell->tag == DV_BOOL || cell->tag == DV_INT) && (uint64_t)cell->integer <= 1)
        value = cell->integer;
    else if (!dv_is_written(cell) || !dv_rules_read_boolean(rules, dv_cell_slice(cell), &value))
        return dv_reject(
            err, "expected a boolean such as %s or %s; codec.booleanStrings lists the words",
            rules->boolean_text[true].data, rules->boolean_text[false].data);
    *cell = dv_integer_cell(DV_BOOL, value);
    return true;
}

bool dv_to_boolean(const dv_converter *converter, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    (void)arena;
    const dv_rules *rules = dv_scalar_of(converter)->rules;
    if (dv_is_written(cell) && cell->size < 8) {
        uint64_t word = dv_quick_word(dv_cell_slice(cell));
        uint64_t known = rules->quick_words[dv_quick_word_slot(word)];
        if ((known & INT64_MAX) == word) {
            *cell = dv_integer_cell(DV_BOOL, (int64_t)(known >> 63));
            return true;
        }
    }
    return cell->tag == DV_BOOL || to_any_boolean(rules, cell, err);
}
