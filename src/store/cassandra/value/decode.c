#include "store/cassandra/value/bignum.h"
#include "store/cassandra/value/value.h"

static inline bool get_integer(dv_slice value, size_t size, dv_tag tag, dv_cell *cell)
{
    if (value.size != size)
        return false;
    *cell = dv_integer_cell(tag, dv_wire_signed(value.data, size));
    return true;
}

static inline bool get_instant(dv_slice value, int64_t per_second, dv_cell *cell)
{
    if (!get_integer(value, 8, DV_TIMESTAMP, cell))
        return false;
    int64_t fraction = cell->integer % per_second;
    cell->integer = cell->integer / per_second - (fraction < 0);
    fraction += fraction < 0 ? per_second : 0;
    cell->nanos = (uint32_t)(fraction * (1000000000 / per_second));
    return true;
}

static inline dv_cell float_cell(const char *bytes)
{
    uint32_t bits = (uint32_t)dv_wire_unsigned(bytes, 4);
    float real;
    memcpy(&real, &bits, sizeof real);
    return dv_real_cell(DV_FLOAT, real);
}

static bool get_duration(dv_slice value, dv_arena *arena, dv_cell *cell)
{
    dv_wire wire = {.rest = value};
    int64_t parts[3];
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        uint64_t folded = dv_wire_vint(&wire);
        parts[i] = (int64_t)(folded >> 1) ^ -(int64_t)(folded & 1);
    }
    dv_duration *duration = dv_arena_alloc(arena, sizeof *duration);
    *duration = (dv_duration){(int32_t)parts[0], (int32_t)parts[1], parts[2]};
    *cell = dv_bytes_cell(DV_DURATION, (const char *)duration, sizeof *duration);
    return !wire.broken;
}

static dv_cell *start_items(dv_cell *cell, dv_tag tag, size_t count, dv_arena *arena)
{
    *cell = (dv_cell){.tag = tag, .size = (uint32_t)count};
    cell->items = dv_arena_alloc(arena, count * sizeof *cell);
    return cell->items;
}

static bool get_collection(dv_cql_decoder *decoder, const dv_type *type, dv_slice value,
                           dv_cell *cell)
{
    dv_wire wire = {.rest = value};
    size_t last_part = type->part_count - 1, count = dv_wire_count(&wire, 4, 4) << last_part;
    dv_cell *items = start_items(cell, last_part ? DV_PAIRS : DV_ITEMS, count, decoder->arena);
    for (size_t i = 0; i < count; i++)
        if (!dv_cql_decode(decoder, type->parts[i & last_part], dv_wire_bytes(&wire), &items[i]))
            return false;
    return !wire.broken;
}

/* A value that was written before its type gained members ends early. */
static bool get_members(dv_cql_decoder *decoder, const dv_type *type, dv_slice value, dv_cell *cell)
{
    dv_wire wire = {.rest = value};
    dv_cell *items = start_items(cell, DV_ITEMS, type->part_count, decoder->arena);
    for (size_t i = 0; i < type->part_count; i++) {
        dv_slice member = wire.rest.size > 0 ? dv_wire_bytes(&wire) : (dv_slice){0};
        if (!dv_cql_decode(decoder, type->parts[i], member, &items[i]))
            return false;
    }
    return !wire.broken && wire.rest.size == 0;
}

static bool get_vector(dv_cql_decoder *decoder, const dv_type *type, dv_slice value, dv_cell *cell)
{
    const dv_type *item = type->parts[0];
    size_t size = dv_cql_vector_item_size(item);
    if (value.size < type->length * MAX(size, 1))
        return false;
    dv_wire wire = {.rest = value};
    dv_cell *items = start_items(cell, DV_ITEMS, type->length, decoder->arena);
    for (size_t i = 0; i < type->length; i++) {
        dv_slice bytes = dv_cql_vector_item(&wire, size);
        if (item->code == DV_CQL_FLOAT)
            items[i] = float_cell(bytes.data);
        else if (!dv_cql_decode(decoder, item, bytes, &items[i]))
            return false;
    }
    return !wire.broken && wire.rest.size == 0;
}

static bool get_nested(dv_cql_decoder *decoder, const dv_type *type, dv_slice value, dv_cell *cell)
{
    if (dv_cql_is_collection(type))
        return get_collection(decoder, type, value, cell);
    return type->code == DV_CQL_VECTOR ? get_vector(decoder, type, value, cell)
                                       : get_members(decoder, type, value, cell);
}

static bool get_scalar(const dv_type *type, dv_slice value, dv_arena *arena, dv_cell *cell)
{
    switch ((dv_cql_type_code)type->code) {
    case DV_CQL_BOOLEAN:
        *cell = dv_integer_cell(DV_BOOL, value.data[0] != 0);
        return true;
    case DV_CQL_TINYINT:
        return get_integer(value, 1, DV_INT, cell);
    case DV_CQL_SMALLINT:
        return get_integer(value, 2, DV_INT, cell);
    case DV_CQL_INT:
        return get_integer(value, 4, DV_INT, cell);
    case DV_CQL_TIME:
        return get_integer(value, 8, DV_TIME, cell);
    case DV_CQL_DOUBLE:
        return get_integer(value, 8, DV_DOUBLE, cell);
    case DV_CQL_DATE:
        if (value.size == 4)
            *cell = dv_integer_cell(DV_DATE, (int64_t)dv_wire_unsigned(value.data, 4) + INT32_MIN);
        return value.size == 4;
    case DV_CQL_TIMESTAMP:
        return get_instant(value, 1000, cell);
    case DV_CQL_WRITE_TIME:
        return get_instant(value, 1000000, cell);
    case DV_CQL_FLOAT:
        if (value.size == 4)
            *cell = float_cell(value.data);
        return value.size == 4;
    case DV_CQL_VARINT:
        *cell = dv_cql_number_cell(value, 0, DV_INT, arena);
        return true;
    case DV_CQL_DECIMAL:
        if (value.size > 4)
            *cell = dv_cql_number_cell(dv_slice_from(value, 4),
                                       (int32_t)dv_wire_signed(value.data, 4), DV_DECIMAL, arena);
        return value.size > 4;
    case DV_CQL_UUID:
    case DV_CQL_TIMEUUID:
        *cell = dv_bytes_cell(DV_UUID, value.data, value.size);
        return value.size == 16;
    case DV_CQL_INET:
        *cell = dv_bytes_cell(DV_INET, value.data, value.size);
        return value.size == 4 || value.size == 16;
    case DV_CQL_DURATION:
        return get_duration(value, arena, cell);
    default:
        return get_integer(value, 8, DV_INT, cell);
    }
}

bool dv_cql_decode(dv_cql_decoder *decoder, const dv_type *type, dv_slice value, dv_cell *cell)
{
    if (value.data && (type->kind == DV_KIND_TEXT || type->kind == DV_KIND_BLOB)) {
        *cell =
            dv_bytes_cell(type->kind == DV_KIND_TEXT ? DV_TEXT : DV_BLOB, value.data, value.size);
        return true;
    }
    if (!value.data || value.size == 0) {
        decoder->met_empty |= value.data != NULL;
        *cell = (dv_cell){.tag = DV_NULL};
        return true;
    }
    return dv_type_is_nested(type) ? get_nested(decoder, type, value, cell)
                                   : get_scalar(type, value, decoder->arena, cell);
}
