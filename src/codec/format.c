#include "codec/format.h"

#include <math.h>

#include "codec/convert.h"
#include "codec/json/lexer.h"
#include "codec/json/nested.h"
#include "codec/kept_time.h"
#include "core/text.h"

#define TAG(tag) (UINT32_C(1) << DV_##tag)
#define NUMBER_TAGS (TAG(INT) | TAG(FLOAT) | TAG(DOUBLE) | TAG(DECIMAL))

typedef struct scalar_formatter {
    dv_formatter base;
    const dv_rules *rules;
    const dv_formatter *scalars; /* For the items of a nested value. */
    uint32_t standard_tags;      /* Those that no setting changes from dv_put_scalar's text. */
    bool is_json, formats_numbers;
    bool rewrites_text;    /* Of a date or time that its column keeps as text. */
    const char *null_text; /* What no text may be written as. */
} scalar_formatter;

static void add_text(const scalar_formatter *self, dv_slice text, dv_buffer *out)
{
    if (self->is_json)
        dv_json_add_string(out, text);
    else
        dv_buffer_add(out, text.data, text.size);
}

static bool end_at(dv_buffer *out, const char *end)
{
    out->size = (size_t)(end - out->data);
    return true;
}

/* Writes a quote that only counts if `quoted`. */
DV_HOT char *put_quote(char *out, bool quoted)
{
    *out = '"';
    return out + quoted;
}

DV_HOT bool add_standard(const scalar_formatter *self, const dv_cell *cell, dv_buffer *out,
                         dv_error *err)
{
    bool quoted = self->is_json &&
                  (cell->tag >= DV_DATE ||
                   ((cell->tag == DV_FLOAT || cell->tag == DV_DOUBLE) && !isfinite(cell->real)));
    char *at = put_quote(dv_buffer_reserve(out, DV_SCALAR_TEXT_MAX), quoted);
    at = dv_put_scalar(at, cell, self->rules->exponents);
    return at ? end_at(out, put_quote(at, quoted)) : dv_reject(err, DV_TIME_OUT_OF_RANGE);
}

static bool add_by_pattern(const scalar_formatter *self, const dv_cell *cell, dv_buffer *out,
                           dv_error *err)
{
    dv_arena arena = {0};
    dv_number number;
    bool done = true;
    if (dv_number_of_cell(&number, cell, &arena) && number.class == DV_FINITE)
        done =
            dv_number_pattern_write(&self->rules->number, &number, self->rules->rounding, out, err);
    else if (cell->tag == DV_NUMERAL)
        dv_buffer_add(out, cell->bytes, cell->size);
    else
        done = add_standard(self, cell, out, err);
    dv_arena_clear(&arena);
    return done;
}

static bool add_units(const scalar_formatter *self, dv_moment moment, dv_buffer *out, dv_error *err)
{
    const dv_rules *rules = self->rules;
    moment.days = moment.has_date ? moment.days : rules->epoch_day;
    int32_t offset;
    dv_moment_offset(&moment, rules->zone, rules->zones, &offset);
    int64_t seconds = moment.days * DV_DAY_SECONDS + moment.seconds - offset;
    __int128 units = dv_units_since_epoch(rules, seconds, moment.nanos);
    if (!moment.has_time && rules->unit_nanos == DV_DAY_NANOS)
        units = moment.days - rules->epoch_day;
    if (units != (int64_t)units)
        return dv_reject(
            err, "the count since codec.epoch does not fit 64 bits; set a larger codec.unit");
    return end_at(out, dv_put_integer(dv_buffer_reserve(out, DV_NUMBER_TEXT_MAX), (int64_t)units));
}

static bool add_patterned_time(const scalar_formatter *self, const dv_time_format *format,
                               const dv_moment *moment, dv_buffer *out, dv_error *err)
{
    size_t start = out->size;
    if (self->is_json)
        dv_buffer_add_byte(out, '"');
    if (!dv_time_pattern_write(format->pattern, moment, self->rules->zone, out, err)) {
        out->size = start;
        return dv_fail_within(err, "codec.%s", format->setting);
    }
    if (!self->is_json)
        return true;
    const char *text = out->data + start + 1, *end = out->data + out->size;
    if (G_LIKELY(dv_json_plain_end(text, end) >= end)) {
        dv_buffer_add_byte(out, '"');
        return true;
    }
    g_autofree char *unescaped = g_strndup(text, (size_t)(end - text));
    out->size = start;
    dv_json_add_string(out, dv_slice_of(unescaped));
    return true;
}

static const dv_time_format *format_of(const dv_rules *rules, dv_tag tag)
{
    return tag == DV_DATE ? &rules->date : tag == DV_TIME ? &rules->time : &rules->timestamp;
}

static bool add_iso_timestamp(const scalar_formatter *self, const dv_cell *cell, dv_buffer *out,
                              dv_error *err)
{
    if (!dv_time_cell_is_valid(cell))
        return dv_reject(err, DV_TIME_OUT_OF_RANGE);
    bool is_local = self->base.type->flags & DV_TYPE_LOCAL;
    int32_t offset = is_local ? 0 : dv_zone_offset(self->rules->zone, cell->integer);
    char *at = put_quote(dv_buffer_reserve(out, DV_SCALAR_TEXT_MAX), self->is_json);
    at = dv_put_date_time(at, cell->integer + offset, cell->nanos);
    return end_at(out, put_quote(is_local ? at : dv_put_offset(at, offset), self->is_json));
}

static bool add_temporal(const scalar_formatter *self, const dv_cell *cell, dv_buffer *out,
                         dv_error *err)
{
    const dv_time_format *format = format_of(self->rules, cell->tag);
    if (dv_time_format_is_iso(format))
        return add_iso_timestamp(self, cell, out, err);
    bool is_local = self->base.type->flags & DV_TYPE_LOCAL;
    bool in_utc = is_local || (format->pattern && dv_time_pattern_is_utc(format->pattern));
    dv_moment moment;
    if (!dv_moment_of_cell(cell, in_utc ? NULL : self->rules->zone, &moment))
        return dv_reject(err, DV_TIME_OUT_OF_RANGE);
    if (is_local)
        moment.offset = dv_zone_local_offset(self->rules->zone, cell->integer, false);
    return format->counts_units ? add_units(self, moment, out, err)
                                : add_patterned_time(self, format, &moment, out, err);
}

static bool add_text_cell(const scalar_formatter *self, const dv_cell *cell, dv_buffer *out,
                          dv_error *err)
{
    dv_slice text = dv_cell_slice(cell);
    dv_cell value = dv_bytes_cell(DV_TEXT, text.data, text.size);
    if (self->rewrites_text && dv_read_kept_time(self->base.type, &value))
        return add_temporal(self, &value, out, err);
    if (self->null_text && dv_slice_is(text, self->null_text))
        return dv_reject(err, "the text is the first of codec.nullStrings, so it could not be told "
                              "from null; put a word first that the data does not hold");
    add_text(self, text, out);
    return true;
}

static bool add_blob(const scalar_formatter *self, const dv_cell *cell, dv_buffer *out,
                     dv_error *err)
{
    dv_binary form = self->rules->binary;
    if (form == DV_BINARY_RAW) {
        if (self->is_json && !dv_is_utf8(dv_cell_slice(cell)))
            return dv_reject(err, DV_BLOB_IS_NOT_TEXT);
        return add_text_cell(self, cell, out, err);
    }
    char *at = put_quote(dv_buffer_reserve(out, dv_scalar_text_size(cell)), self->is_json);
    if (self->is_json && form == DV_BINARY_BYTEA)
        *at++ = '\\';
    return end_at(out, put_quote(dv_put_blob(at, dv_cell_slice(cell), form), self->is_json));
}

DV_SLOW bool format_by_settings(const scalar_formatter *self, const dv_cell *cell, dv_buffer *out,
                                dv_error *err)
{
    bool is_truth = self->base.type->kind == DV_KIND_BOOLEAN && cell->tag == DV_INT &&
                    (uint64_t)cell->integer <= 1;
    if (is_truth || cell->tag == DV_BOOL) {
        if (self->is_json)
            return add_standard(self, &(dv_cell){.tag = DV_BOOL, .integer = cell->integer}, out,
                                err);
        add_text(self, self->rules->boolean_text[cell->integer != 0], out);
        return true;
    }
    switch (cell->tag) {
    case DV_UNSET:
    case DV_NULL:
        dv_buffer_add_text(out, self->is_json ? "null" : "");
        return true;
    case DV_TEXT:
        return add_text_cell(self, cell, out, err);
    case DV_BLOB:
        return add_blob(self, cell, out, err);
    case DV_DATE:
    case DV_TIME:
    case DV_TIMESTAMP:
        return add_temporal(self, cell, out, err);
    case DV_JSON:
    case DV_BSON:
    case DV_ITEMS:
    case DV_PAIRS:
        return dv_json_add_nested(self->scalars, cell, out, err);
    default:
        if (self->formats_numbers)
            return add_by_pattern(self, cell, out, err);
        if (cell->tag != DV_NUMERAL)
            return add_standard(self, cell, out, err);
        dv_buffer_add(out, cell->bytes, cell->size);
        return true;
    }
}

static bool format_scalar(const dv_formatter *formatter, const dv_cell *cell, dv_buffer *out,
                          dv_error *err)
{
    const scalar_formatter *self = (const scalar_formatter *)formatter;
    return self->standard_tags >> cell->tag & 1 ? add_standard(self, cell, out, err)
                                                : format_by_settings(self, cell, out, err);
}

static uint32_t standard_tags(const scalar_formatter *self)
{
    const dv_rules *rules = self->rules;
    const dv_type *type = self->base.type;
    uint32_t tags = TAG(UUID) | TAG(INET) | TAG(DURATION);
    if (!self->formats_numbers)
        tags |= type->kind == DV_KIND_BOOLEAN ? NUMBER_TAGS & ~TAG(INT) : NUMBER_TAGS;
    if (self->is_json || (dv_slice_is(rules->boolean_text[true], "true") &&
                          dv_slice_is(rules->boolean_text[false], "false")))
        tags |= TAG(BOOL);
    if (dv_time_format_is_iso(&rules->date))
        tags |= TAG(DATE);
    if (dv_time_format_is_iso(&rules->time))
        tags |= TAG(TIME);
    if (dv_time_format_is_iso(&rules->timestamp) && rules->is_utc && !(type->flags & DV_TYPE_LOCAL))
        tags |= TAG(TIMESTAMP);
    return tags;
}

static bool rewrites_text(const dv_rules *rules, const dv_type *type)
{
    if (!dv_keeps_time_as_text(type))
        return false;
    if (type->kind == DV_KIND_TIMESTAMP)
        return !dv_time_format_is_iso(&rules->timestamp) || !rules->is_utc;
    return !dv_time_format_is_iso(type->kind == DV_KIND_DATE ? &rules->date : &rules->time);
}

const dv_formatter *dv_scalar_formatter(const dv_rules *rules, const dv_type *type,
                                        dv_syntax syntax, bool is_item, dv_arena *arena)
{
    scalar_formatter *self = dv_arena_alloc(arena, sizeof *self);
    bool is_json = syntax == DV_SYNTAX_JSON, is_field = !is_json && !is_item;
    const char *null_text = rules->null_strings[0];
    *self = (scalar_formatter){
        .base = {.format = format_scalar, .type = type},
        .rules = rules,
        .is_json = is_json,
        .formats_numbers = is_field && rules->formats_numbers,
        .rewrites_text = rewrites_text(rules, type),
        .null_text = is_field && null_text && *null_text ? null_text : NULL,
    };
    self->scalars =
        is_json && type->kind == DV_KIND_ANY
            ? &self->base
            : dv_scalar_formatter(rules, dv_plain_type(DV_KIND_ANY), DV_SYNTAX_JSON, true, arena);
    self->standard_tags = standard_tags(self);
    self->base.keeps_text = !is_json && !self->rewrites_text && !self->null_text;
    return &self->base;
}
