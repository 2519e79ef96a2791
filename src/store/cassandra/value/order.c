#include "store/cassandra/value/bignum.h"
#include "store/cassandra/value/value.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define SIGN_BIT (UINT64_C(1) << 63)

static int compare_bytes(dv_slice a, dv_slice b)
{
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : ORDER(a.size, b.size);
}

/* Bits that sort as Java sorts floats: -0 before 0, and every NaN last. */
static uint64_t float_rank(dv_slice value)
{
    uint64_t bits = dv_wire_unsigned(value.data, value.size) << (64 - 8 * value.size);
    uint64_t infinity = value.size == 4 ? UINT64_C(0x7f8) << 52 : UINT64_C(0x7ff) << 52;
    if ((bits & ~SIGN_BIT) > infinity)
        return UINT64_MAX;
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* The first half of a UUID, as its version and then its time or its plain bits. */
static int compare_uuid_fronts(const char *a, const char *b)
{
    uint64_t x = dv_wire_unsigned(a, 8), y = dv_wire_unsigned(b, 8);
    uint64_t x_version = x >> 12 & 0xf, y_version = y >> 12 & 0xf;
    if (x_version != y_version)
        return ORDER(x_version, y_version);
    if (x_version == 1) {
        x = x << 48 | (x & 0xffff0000) << 16 | x >> 32;
        y = y << 48 | (y & 0xffff0000) << 16 | y >> 32;
    }
    return ORDER(x, y);
}

static int compare_uuids(const dv_type *type, const char *a, const char *b)
{
    int order = compare_uuid_fronts(a, b);
    /* A timeuuid compares its last bytes as signed. */
    uint64_t flip = type->code == DV_CQL_TIMEUUID ? UINT64_C(0x8080808080808080) : 0;
    uint64_t x = dv_wire_unsigned(a + 8, 8) ^ flip, y = dv_wire_unsigned(b + 8, 8) ^ flip;
    return order ? order : ORDER(x, y);
}

static dv_slice next_part(dv_wire *wire, const dv_type *type)
{
    if (type->code == DV_CQL_VECTOR)
        return dv_cql_vector_item(wire, dv_cql_vector_item_size(type->parts[0]));
    return wire->rest.size > 0 ? dv_wire_bytes(wire) : (dv_slice){0};
}

static int compare_nested(const dv_type *type, dv_slice a, dv_slice b)
{
    dv_wire x = {.rest = a}, y = {.rest = b};
    if (dv_cql_is_collection(type)) {
        dv_wire_take(&x, 4);
        dv_wire_take(&y, 4);
    }
    for (size_t i = 0; type->part_count > 0 && (x.rest.size > 0 || y.rest.size > 0); i++) {
        const dv_type *part = type->parts[i % type->part_count];
        int order = dv_cql_compare(part, next_part(&x, type), next_part(&y, type));
        if (order)
            return order;
    }
    return 0;
}

int dv_cql_compare(const dv_type *type, dv_slice a, dv_slice b)
{
    if (!a.data || !b.data)
        return ORDER(a.data != NULL, b.data != NULL);
    if (a.size == 0 || b.size == 0)
        return ORDER(a.size, b.size);
    if (dv_type_is_nested(type))
        return compare_nested(type, a, b);
    if (type->kind == DV_KIND_VARINT)
        return dv_cql_compare_numbers(a, 0, b, 0);
    if (type->kind == DV_KIND_DECIMAL && a.size > 4 && b.size > 4)
        return dv_cql_compare_numbers(dv_slice_from(a, 4), (int32_t)dv_wire_signed(a.data, 4),
                                      dv_slice_from(b, 4), (int32_t)dv_wire_signed(b.data, 4));
    if (type->kind == DV_KIND_UUID && a.size == 16 && b.size == 16)
        return compare_uuids(type, a.data, b.data);
    if (a.size == b.size && a.size <= 8) {
        if (type->kind == DV_KIND_INTEGER || type->kind == DV_KIND_TIMESTAMP)
            return ORDER(dv_wire_signed(a.data, a.size), dv_wire_signed(b.data, b.size));
        if (type->kind == DV_KIND_FLOAT || type->kind == DV_KIND_DOUBLE)
            return ORDER(float_rank(a), float_rank(b));
    }
    return compare_bytes(a, b);
}
