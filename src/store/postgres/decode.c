#include "store/postgres/decode.h"

#include "store/postgres/numeric.h"
#include "store/postgres/wire.h"

#define MOST_DIMENSIONS 6
#define MILLION 1000000
#define DAY_MICROSECONDS (INT64_C(86400) * MILLION)

static bool read_array(dv_pg_decoder *decoder, const dv_type *type, dv_slice bytes, dv_cell *cell);

static dv_cell word_cell(dv_arena *arena, const char *word)
{
    return dv_bytes_cell(DV_TEXT, dv_arena_copy(arena, dv_slice_of(word)), strlen(word));
}

static inline dv_cell timestamp_cell(int64_t microseconds)
{
    int64_t seconds = microseconds / MILLION, rest = microseconds % MILLION;
    return (dv_cell){.tag = DV_TIMESTAMP,
                     .integer = seconds - (rest < 0) + DV_PG_EPOCH_SECONDS,
                     .nanos = (uint32_t)(rest < 0 ? rest + MILLION : rest) * 1000};
}

/* Reads a whole word, which the buffer's padding allows. */
static inline dv_cell fixed_cell(const dv_type *type, dv_slice bytes, dv_arena *arena)
{
    int64_t value = dv_pg_get(bytes.data, 8) >> ((64 - 8 * bytes.size) & 63);
    union {
        uint32_t bits;
        float real;
    } narrow = {(uint32_t)value};
    switch ((dv_pg_wire)type->code) {
    case DV_PG_BOOL:
        return dv_integer_cell(DV_BOOL, value != 0);
    case DV_PG_FLOAT4:
        return dv_real_cell(DV_FLOAT, narrow.real);
    case DV_PG_FLOAT8:
        return dv_integer_cell(DV_DOUBLE, value);
    case DV_PG_DATE:
        return value >= INT32_MAX || value <= INT32_MIN
                   ? word_cell(arena, type->words[value < 0])
                   : dv_integer_cell(DV_DATE, value + DV_PG_EPOCH_DAYS);
    case DV_PG_TIME:
        return (uint64_t)value >= DAY_MICROSECONDS ? word_cell(arena, type->words[0])
                                                   : dv_integer_cell(DV_TIME, value * 1000);
    case DV_PG_TIMESTAMP:
        return value == INT64_MAX || value == INT64_MIN ? word_cell(arena, type->words[value < 0])
                                                        : timestamp_cell(value);
    default:
        return dv_integer_cell(DV_INT, value);
    }
}

G_ALWAYS_INLINE static inline bool read_field(dv_pg_decoder *decoder, const dv_type *type,
                                              dv_slice *rest, dv_cell *cell)
{
    if (rest->size < 4)
        return false;
    int64_t length = dv_pg_get(rest->data, 4);
    *rest = dv_slice_from(*rest, 4);
    if (length < 0 || (size_t)length > rest->size) {
        *cell = (dv_cell){.tag = DV_NULL};
        return length < 0;
    }
    dv_slice bytes = {rest->data, (size_t)length};
    *rest = dv_slice_from(*rest, bytes.size);
    switch ((dv_pg_wire)type->code) {
    case DV_PG_OTHER:
    case DV_PG_TEXT:
        *cell = dv_bytes_cell(DV_TEXT, bytes.data, bytes.size);
        return true;
    case DV_PG_JSONB:
        *cell = dv_bytes_cell(DV_TEXT, bytes.data + 1, bytes.size - 1);
        return bytes.size > 0;
    case DV_PG_BYTEA:
        *cell = dv_bytes_cell(DV_BLOB, bytes.data, bytes.size);
        return true;
    case DV_PG_UUID:
        *cell = dv_bytes_cell(DV_UUID, bytes.data, bytes.size);
        return bytes.size == 16;
    case DV_PG_NUMERIC:
        return dv_pg_read_numeric(bytes, cell, decoder->arena);
    case DV_PG_ARRAY:
        return read_array(decoder, type, bytes, cell);
    default:
        *cell = fixed_cell(type, bytes, decoder->arena);
        return true;
    }
}

/* `bounds` has a length and a lower bound for each dimension. */
static bool read_items(dv_pg_decoder *decoder, const dv_type *item, dv_slice bounds, dv_slice *rest,
                       dv_cell *cell)
{
    size_t count = (uint32_t)dv_pg_get(bounds.data, 4);
    if (count > rest->size / 4)
        return false;
    decoder->saw_odd_bounds |= dv_pg_get(bounds.data + 4, 4) != 1;
    bounds = dv_slice_from(bounds, 8);
    *cell = (dv_cell){.tag = DV_ITEMS,
                      .size = (uint32_t)count,
                      .items = dv_arena_alloc(decoder->arena, count * sizeof(dv_cell))};
    for (size_t i = 0; i < count; i++)
        if (!(bounds.size > 0 ? read_items(decoder, item, bounds, rest, &cell->items[i])
                              : read_field(decoder, item, rest, &cell->items[i])))
            return false;
    return true;
}

/* A value may have any number of dimensions, whatever its column was declared with. */
static bool read_array(dv_pg_decoder *decoder, const dv_type *type, dv_slice bytes, dv_cell *cell)
{
    const size_t header = 12;
    size_t dimensions = bytes.size >= header ? (uint32_t)dv_pg_get(bytes.data, 4) : SIZE_MAX;
    if (dimensions > MOST_DIMENSIONS || bytes.size < header + 8 * dimensions)
        return false;
    while (type->code == DV_PG_ARRAY)
        type = type->parts[0];
    dv_slice bounds = {bytes.data + header, 8 * dimensions};
    dv_slice rest = dv_slice_from(bytes, header + bounds.size);
    *cell = (dv_cell){.tag = DV_ITEMS};
    return dimensions == 0 || read_items(decoder, type, bounds, &rest, cell);
}

bool dv_pg_read_tuple(dv_pg_decoder *decoder, dv_slice *bytes, dv_cell *cells)
{
    if (bytes->size < 2 || (size_t)dv_pg_get(bytes->data, 2) != decoder->width)
        return false;
    dv_slice rest = dv_slice_from(*bytes, 2);
    for (size_t i = 0; i < decoder->width; i++)
        if (!read_field(decoder, decoder->types[i], &rest, &cells[i]))
            return false;
    *bytes = rest;
    return true;
}
