#include <math.h>

#include "codec/convert.h"
#include "codec/format.h"
#include "codec/items.h"
#include "codec/json/nested.h"

typedef struct column_rules {
    const char *name;
    const dv_rules *rules;
    bool is_used;
} column_rules;

struct dv_codec {
    dv_arena arena;
    const dv_settings *settings;
    dv_zones *zones;
    const dv_rules *rules;
    column_rules *columns; /* Ends with one that has no name. */
};

dv_codec *dv_codec_new(const dv_settings *settings, dv_error *err)
{
    const char *const *names = dv_settings_names(settings, "codec.columns");
    dv_codec *codec = g_new0(dv_codec, 1);
    dv_arena *arena = &codec->arena;
    codec->settings = settings;
    codec->zones = dv_zones_new();
    codec->columns = dv_arena_new(arena, column_rules, g_strv_length((char **)names) + 1);
    codec->rules = dv_rules_new(dv_settings_at(settings, "codec"), codec->zones, arena, err);
    bool valid = codec->rules || dv_fail_within(err, "codec");
    for (size_t i = 0; valid && names[i]; i++) {
        const dv_settings *own = dv_settings_child(settings, "codec.columns", names[i]);
        codec->columns[i].name = names[i];
        codec->columns[i].rules = dv_rules_new(own, codec->zones, arena, err);
        valid = codec->columns[i].rules || dv_fail_within(err, "codec.columns.%s", names[i]);
    }
    if (valid)
        return codec;
    dv_codec_free(codec);
    return NULL;
}

void dv_codec_free(dv_codec *codec)
{
    if (!codec)
        return;
    dv_zones_free(codec->zones);
    dv_arena_clear(&codec->arena);
    g_free(codec);
}

dv_arena *dv_codec_arena(dv_codec *codec)
{
    return &codec->arena;
}

const dv_settings *dv_codec_settings(const dv_codec *codec)
{
    return codec->settings;
}

/* By its exact name, or else in any case. */
static column_rules *find_column(const dv_codec *codec, const char *name)
{
    column_rules *found = NULL;
    for (column_rules *column = codec->columns; name && column->name; column++) {
        if (strcmp(column->name, name) == 0)
            return column;
        if (g_ascii_strcasecmp(column->name, name) == 0)
            found = column;
    }
    return found;
}

const dv_rules *dv_codec_rules(const dv_codec *codec, const char *column)
{
    const column_rules *own = find_column(codec, column);
    return own ? own->rules : codec->rules;
}

static const dv_rules *use_rules(dv_codec *codec, const char *column)
{
    column_rules *own = find_column(codec, column);
    if (own)
        own->is_used = true;
    return own ? own->rules : codec->rules;
}

static const dv_rules *for_type(const dv_rules *rules, const dv_type *type)
{
    bool holds_text = type->kind == DV_KIND_TEXT || type->kind == DV_KIND_ANY;
    return rules->for_non_text && !holds_text ? rules->for_non_text : rules;
}

bool dv_codec_check_columns(const dv_codec *codec, dv_error *err)
{
    for (const column_rules *column = codec->columns; column->name; column++)
        if (!column->is_used)
            return dv_fail(err, "codec.columns.%s: the job has no column of that name",
                           column->name);
    return true;
}

static bool has_parts(const dv_type *type)
{
    return dv_type_is_nested(type) || type->kind == DV_KIND_JSON || type->kind == DV_KIND_DOCUMENT;
}

/* Stands before the converter of a type that has words. */
typedef struct word_filter {
    dv_converter base;
    const dv_converter *next;
    size_t longest;
    bool starts[256];
} word_filter;

static bool filter_words(const dv_converter *converter, dv_cell *cell, dv_arena *arena,
                         dv_error *err)
{
    const word_filter *self = (const word_filter *)converter;
    bool is_real = cell->tag == DV_FLOAT || cell->tag == DV_DOUBLE;
    if (G_UNLIKELY(is_real && !isfinite(cell->real))) {
        const char *name = isnan(cell->real) ? "NaN" : cell->real < 0 ? "-Infinity" : "Infinity";
        *cell = dv_bytes_cell(DV_TEXT, dv_arena_copy(arena, dv_slice_of(name)), strlen(name));
    }
    bool may_be_word = cell->tag == DV_TEXT && cell->size > 0 && cell->size <= self->longest &&
                       self->starts[(unsigned char)*cell->bytes];
    for (const char *const *word = converter->type->words; may_be_word && *word; word++) {
        if (strlen(*word) == cell->size &&
            g_ascii_strncasecmp(*word, cell->bytes, cell->size) == 0) {
            cell->bytes = dv_arena_copy(arena, dv_slice_of(*word));
            return true;
        }
    }
    return self->next->convert(self->next, cell, arena, err);
}

static const dv_converter *with_words(dv_codec *codec, const dv_converter *next)
{
    if (!next->type->words)
        return next;
    word_filter *filter = dv_arena_new(&codec->arena, word_filter, 1);
    *filter = (word_filter){.base = {.convert = filter_words, .type = next->type}, .next = next};
    for (const char *const *word = next->type->words; *word; word++) {
        filter->longest = MAX(filter->longest, strlen(*word));
        filter->starts[(unsigned char)g_ascii_tolower(**word)] = true;
        filter->starts[(unsigned char)g_ascii_toupper(**word)] = true;
    }
    return &filter->base;
}

const dv_converter *dv_codec_item_converter(dv_codec *codec, const char *column,
                                            const dv_type *type)
{
    static dv_convert_fn *const functions[] = {
        [DV_KIND_ANY] = dv_to_any,
        [DV_KIND_BOOLEAN] = dv_to_boolean,
        [DV_KIND_INTEGER] = dv_to_integer,
        [DV_KIND_VARINT] = dv_to_varint,
        [DV_KIND_FLOAT] = dv_to_float,
        [DV_KIND_DOUBLE] = dv_to_double,
        [DV_KIND_DECIMAL] = dv_to_decimal,
        [DV_KIND_NUMERIC] = dv_to_numeric,
        [DV_KIND_TEXT] = dv_to_text,
        [DV_KIND_BLOB] = dv_to_blob,
        [DV_KIND_UUID] = dv_to_uuid,
        [DV_KIND_INET] = dv_to_inet,
        [DV_KIND_DATE] = dv_to_date,
        [DV_KIND_TIME] = dv_to_time,
        [DV_KIND_TIMESTAMP] = dv_to_timestamp,
        [DV_KIND_DURATION] = dv_to_duration,
        [DV_KIND_OPAQUE] = dv_to_text,
    };
    if (has_parts(type))
        return dv_nested_converter(codec, column, type);
    dv_convert_fn *convert =
        type->flags & DV_TYPE_INTERVAL ? dv_to_interval : functions[type->kind];
    bool is_bounded = type->min != 0 || type->max != 0;
    bool takes_any_text = type->length == 0 && !(type->flags & (DV_TYPE_ASCII | DV_TYPE_NO_NUL));
    int32_t scale = type->flags & DV_TYPE_KEPT_AS_TEXT ? 9 : CLAMP(type->scale, 0, 9);
    dv_scalar_converter *self = dv_arena_alloc(&codec->arena, sizeof *self);
    *self = (dv_scalar_converter){
        .base = {.convert = convert,
                 .type = type,
                 .keeps_text = convert == dv_to_any || (convert == dv_to_text && takes_any_text)},
        .rules = use_rules(codec, column),
        .scalars =
            dv_codec_item_formatter(codec, column, dv_plain_type(DV_KIND_ANY), DV_SYNTAX_JSON),
        .min = is_bounded ? type->min : INT64_MIN,
        .max = is_bounded                   ? type->max
               : type->kind == DV_KIND_TIME ? DV_DAY_NANOS - 1
                                            : INT64_MAX,
        .tick = (uint32_t)dv_powers_of_ten[9 - scale],
    };
    self->base.takes_bytes = convert == dv_to_blob && self->rules->binary == DV_BINARY_RAW;
    return with_words(codec, &self->base);
}

/* Stands before a column's converter where there are null strings, or values beyond its kind. */
typedef struct value_filter {
    dv_converter base;
    const dv_rules *rules;
    const dv_converter *next;
} value_filter;

static bool filter_values(const dv_converter *converter, dv_cell *cell, dv_arena *arena,
                          dv_error *err)
{
    const value_filter *self = (const value_filter *)converter;
    if (self->rules->null_strings[0] && dv_rules_is_null(self->rules, cell)) {
        *cell = (dv_cell){.tag = DV_NULL};
        return true;
    }
    dv_cell given = *cell;
    if (self->next->convert(self->next, cell, arena, err))
        return true;
    const dv_type *type = converter->type;
    *cell = given;
    if (!type->also_holds || !dv_is_written(cell) || !type->also_holds(type, dv_cell_slice(cell)))
        return false;
    cell->tag = DV_TEXT;
    return true;
}

const dv_converter *dv_codec_converter(dv_codec *codec, const char *column, const dv_type *type)
{
    const dv_rules *rules = for_type(use_rules(codec, column), type);
    const dv_converter *converter = dv_codec_item_converter(codec, column, type);
    if (!rules->null_strings[0] && !type->also_holds)
        return converter;
    value_filter *filter = dv_arena_alloc(&codec->arena, sizeof *filter);
    *filter = (value_filter){{.convert = filter_values, .type = type}, rules, converter};
    filter->base.takes_bytes = converter->takes_bytes;
    return &filter->base;
}

static const dv_formatter *make_formatter(dv_codec *codec, const char *column, const dv_type *type,
                                          dv_syntax syntax, bool is_item)
{
    return has_parts(type) ? dv_nested_formatter(codec, column, type, syntax)
                           : dv_scalar_formatter(for_type(use_rules(codec, column), type), type,
                                                 syntax, is_item, &codec->arena);
}

const dv_formatter *dv_codec_item_formatter(dv_codec *codec, const char *column,
                                            const dv_type *type, dv_syntax syntax)
{
    return make_formatter(codec, column, type, syntax, true);
}

const dv_formatter *dv_codec_formatter(dv_codec *codec, const char *column, const dv_type *type,
                                       dv_syntax syntax)
{
    return make_formatter(codec, column, type, syntax, false);
}

const char *dv_codec_written_null(const dv_codec *codec, const char *column, const dv_type *type)
{
    return for_type(dv_codec_rules(codec, column), type)->null_strings[0];
}

const char *dv_codec_null_text(const dv_codec *codec, const char *column)
{
    return dv_codec_rules(codec, column)->null_strings[0];
}
