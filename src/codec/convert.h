/* The converters of scalar kinds, as their files share them. */
#pragma once

#include "codec/codec.h"
#include "codec/rules.h"

typedef struct dv_scalar_converter {
    dv_converter base;
    const dv_rules *rules;
    const dv_formatter *scalars; /* Writes typed and nested values for a column of text. */
    int64_t min, max;            /* The type's bounds, also where it states none. */
    uint32_t tick;               /* The nanoseconds in the finest time that the column keeps. */
} dv_scalar_converter;

static inline const dv_scalar_converter *dv_scalar_of(const dv_converter *converter)
{
    return (const dv_scalar_converter *)converter;
}

/* Each takes the usual spelling of its kind at once, and leaves the rest to a slower function. */
dv_convert_fn dv_to_integer, dv_to_varint, dv_to_float, dv_to_double, dv_to_decimal, dv_to_numeric;
dv_convert_fn dv_to_date, dv_to_time, dv_to_timestamp;
dv_convert_fn dv_to_any, dv_to_text, dv_to_boolean, dv_to_blob, dv_to_uuid, dv_to_inet,
    dv_to_duration, dv_to_interval;

static inline bool dv_is_written(const dv_cell *cell)
{
    return cell->tag == DV_TEXT || cell->tag == DV_NUMERAL;
}

/* Takes the blanks off text. Returns true, with the cell made null, if nothing else is there. */
static inline bool dv_trim_to_null(dv_cell *cell)
{
    if (cell->tag != DV_TEXT)
        return false;
    dv_slice text = dv_slice_trim(dv_cell_slice(cell));
    *cell = text.size ? dv_bytes_cell(DV_TEXT, text.data, text.size) : (dv_cell){.tag = DV_NULL};
    return text.size == 0;
}

/* A number, or text that spells one by codec.number or plainly. */
bool dv_read_number(const dv_rules *rules, const dv_cell *cell, dv_number *number, dv_arena *arena);
/* Makes a DV_TIMESTAMP of text that fits codec.timestamp. */
bool dv_read_instant(const dv_rules *rules, dv_cell *cell, dv_arena *arena, dv_error *err);
/* The DV_DOUBLE whose shortest digits have the same value as `number`, if there is one. */
bool dv_exact_double(dv_number *number, dv_cell *cell, dv_arena *arena);

/* Whole units of codec.unit since codec.epoch, rounded down. */
static inline __int128 dv_units_since_epoch(const dv_rules *rules, int64_t seconds, uint32_t nanos)
{
    __int128 since =
        ((__int128)seconds - rules->epoch_seconds) * DV_SECOND_NANOS + nanos - rules->epoch_nanos;
    return since / rules->unit_nanos - (since % rules->unit_nanos < 0);
}

/* `column` may be NULL. */
const dv_rules *dv_codec_rules(const dv_codec *codec, const char *column);
