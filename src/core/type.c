#include "core/type.h"

#define PLAIN(KIND, ...) [DV_KIND_##KIND] = {.kind = DV_KIND_##KIND, __VA_ARGS__}

const dv_type dv_bson_value_type = {
    .kind = DV_KIND_DOCUMENT, .flags = DV_TYPE_ANY_VALUE, .name = "value"};

const dv_type *dv_plain_type(dv_kind kind)
{
    static const dv_type types[] = {
        PLAIN(ANY, .name = "any"),
        PLAIN(BOOLEAN, .name = "boolean"),
        PLAIN(INTEGER, .name = "bigint", .min = INT64_MIN, .max = INT64_MAX),
        PLAIN(VARINT, .name = "varint"),
        PLAIN(FLOAT, .name = "float"),
        PLAIN(DOUBLE, .name = "double"),
        PLAIN(DECIMAL, .name = "decimal"),
        PLAIN(NUMERIC, .name = "numeric"),
        PLAIN(TEXT, .name = "text"),
        PLAIN(BLOB, .name = "blob"),
        PLAIN(UUID, .name = "uuid"),
        PLAIN(INET, .name = "inet"),
        PLAIN(DATE, .name = "date"),
        PLAIN(TIME, .name = "time", .scale = 9),
        PLAIN(TIMESTAMP, .name = "timestamp", .scale = 9),
        PLAIN(DURATION, .name = "duration"),
        PLAIN(JSON, .name = "json"),
        PLAIN(DOCUMENT, .name = "document"),
        PLAIN(OPAQUE, .name = "opaque"),
    };
    g_assert((size_t)kind < G_N_ELEMENTS(types));
    return &types[kind];
}
