#include "store/cassandra/value/bignum.h"
#include "store/cassandra/value/value.h"

/* An item of a set, or a pair of a map, once encoded. */
typedef struct entry {
    dv_slice key, whole;
} entry;

static bool put_bare(dv_buffer *out, const dv_type *type, const dv_cell *cell, dv_arena *scratch);

static inline bool put_integer(dv_buffer *out, const dv_type *type, int64_t value, size_t size)
{
    dv_wire_put(out, (uint64_t)value, size);
    return value >= type->min && value <= type->max;
}

static inline bool put_instant(dv_buffer *out, const dv_cell *cell, int64_t per_second)
{
    __int128 units = (__int128)cell->integer * per_second + cell->nanos / (1000000000 / per_second);
    dv_wire_put(out, (uint64_t)units, 8);
    return units == (int64_t)units;
}

static inline uint32_t float_bits(double real)
{
    float narrow = (float)real;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return bits;
}

static void put_duration(dv_buffer *out, const dv_cell *cell)
{
    dv_duration duration;
    memcpy(&duration, cell->bytes, sizeof duration);
    const int64_t parts[] = {duration.months, duration.days, duration.nanos};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        dv_wire_put_vint(out, ((uint64_t)parts[i] << 1) ^ (uint64_t)(parts[i] >> 63));
}

static int compare_entries(const void *a, const void *b, void *type)
{
    return dv_cql_compare(type, ((const entry *)a)->key, ((const entry *)b)->key);
}

/* The server keeps a nested set or map as it is given, and relies on its order. */
static void normalise(dv_buffer *out, size_t start, const dv_type *type, dv_arena *scratch)
{
    dv_slice encoded = {out->data + start, out->size - start};
    dv_wire wire = {.rest = {dv_arena_copy(scratch, encoded), encoded.size}};
    size_t count = dv_wire_number(&wire, 4), kept = 0;
    entry *entries = dv_arena_alloc(scratch, count * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        const char *first = wire.rest.data;
        entries[i].key = dv_wire_bytes(&wire);
        if (type->code == DV_CQL_MAP)
            dv_wire_bytes(&wire);
        entries[i].whole = (dv_slice){first, (size_t)(wire.rest.data - first)};
    }
    void *key_type = (void *)type->parts[0];
    g_qsort_with_data(entries, (int)count, sizeof *entries, compare_entries, key_type);
    out->size = start + 4;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && compare_entries(&entries[i], &entries[i + 1], key_type) == 0)
            continue;
        dv_buffer_add(out, entries[i].whole.data, entries[i].whole.size);
        kept++;
    }
    dv_wire_set(out->data + start, kept, 4);
}

static bool put_collection(dv_buffer *out, const dv_type *type, const dv_cell *cell,
                           dv_arena *scratch)
{
    size_t start = out->size, last_part = type->part_count - 1;
    size_t count = cell->size >> last_part;
    dv_wire_put(out, count, 4);
    for (size_t i = 0; i < cell->size; i++)
        if (dv_cell_is_absent(&cell->items[i]) ||
            !dv_cql_encode(out, type->parts[i & last_part], &cell->items[i], scratch))
            return false;
    if (type->code != DV_CQL_LIST && count > 1)
        normalise(out, start, type, scratch);
    return true;
}

static bool put_members(dv_buffer *out, const dv_type *type, const dv_cell *cell, dv_arena *scratch)
{
    if (cell->size > type->part_count)
        return false;
    for (size_t i = 0; i < cell->size; i++)
        if (!dv_cql_encode(out, type->parts[i], &cell->items[i], scratch))
            return false;
    return true;
}

static bool put_vector(dv_buffer *out, const dv_type *type, const dv_cell *cell, dv_arena *scratch)
{
    const dv_type *item = type->parts[0];
    bool sized = dv_cql_vector_item_size(item) == 0;
    for (size_t i = 0; i < cell->size; i++) {
        size_t start = out->size;
        if (cell->items[i].tag == DV_FLOAT && item->code == DV_CQL_FLOAT)
            dv_wire_put(out, float_bits(cell->items[i].real), 4);
        else if (dv_cell_is_absent(&cell->items[i]) ||
                 !put_bare(out, item, &cell->items[i], scratch))
            return false;
        if (sized) {
            dv_slice value = {out->data + start, out->size - start};
            value.data = dv_arena_copy(scratch, value);
            out->size = start;
            dv_wire_put_vint(out, value.size);
            dv_buffer_add(out, value.data, value.size);
        }
    }
    return cell->size == type->length;
}

static bool put_bare(dv_buffer *out, const dv_type *type, const dv_cell *cell, dv_arena *scratch)
{
    switch ((dv_cql_type_code)type->code) {
    case DV_CQL_BOOLEAN:
        dv_wire_put(out, cell->integer != 0, 1);
        return true;
    case DV_CQL_TINYINT:
        return put_integer(out, type, cell->integer, 1);
    case DV_CQL_SMALLINT:
        return put_integer(out, type, cell->integer, 2);
    case DV_CQL_INT:
        return put_integer(out, type, cell->integer, 4);
    case DV_CQL_BIGINT:
    case DV_CQL_COUNTER:
    case DV_CQL_TIME:
        return put_integer(out, type, cell->integer, 8);
    case DV_CQL_DATE:
        dv_wire_put(out, (uint64_t)cell->integer + (1U << 31), 4);
        return cell->integer == (int32_t)cell->integer;
    case DV_CQL_TIMESTAMP:
        return put_instant(out, cell, 1000);
    case DV_CQL_WRITE_TIME:
        return put_instant(out, cell, 1000000);
    case DV_CQL_FLOAT:
        dv_wire_put(out, float_bits(cell->real), 4);
        return true;
    case DV_CQL_DOUBLE:
        dv_wire_put(out, (uint64_t)cell->integer, 8);
        return true;
    case DV_CQL_VARINT:
        return dv_cql_put_varint(out, cell);
    case DV_CQL_DECIMAL:
        return dv_cql_put_decimal(out, cell);
    case DV_CQL_DURATION:
        put_duration(out, cell);
        return true;
    case DV_CQL_LIST:
    case DV_CQL_SET:
    case DV_CQL_MAP:
        return put_collection(out, type, cell, scratch);
    case DV_CQL_UDT:
    case DV_CQL_TUPLE:
        return put_members(out, type, cell, scratch);
    case DV_CQL_VECTOR:
        return put_vector(out, type, cell, scratch);
    default:
        dv_buffer_add(out, cell->bytes, cell->size);
        return true;
    }
}

bool dv_cql_encode(dv_buffer *out, const dv_type *type, const dv_cell *cell, dv_arena *scratch)
{
    if (dv_cell_is_absent(cell)) {
        dv_wire_put(out, DV_WIRE_NULL, 4);
        return true;
    }
    size_t start = dv_wire_open(out);
    bool fits = put_bare(out, type, cell, scratch);
    dv_wire_close(out, start);
    return fits;
}
