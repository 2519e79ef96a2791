#include "connector/columnar/file_type.h"

#include "codec/calendar.h"

#define MAX_DECIMAL_DIGITS 38

static void fit_time(dv_type *made, const dv_type *type, dv_columnar_format format)
{
    /* Where a store keeps text, nothing says how fine it is, and most readers stop at micros. */
    int32_t scale = type->flags & DV_TYPE_KEPT_AS_TEXT ? 6 : type->scale;
    made->scale = format == DV_ORC || scale > 6             ? 9
                  : scale > 3 || type->kind == DV_KIND_TIME ? 6
                                                            : 3;
    made->name = type->kind == DV_KIND_TIME ? "time" : "timestamp";
    if (type->kind == DV_KIND_TIME) {
        made->flags = format == DV_ORC ? DV_TYPE_KEPT_AS_TEXT : 0;
        return;
    }
    made->flags = type->flags & DV_TYPE_LOCAL;
    made->max = INT64_MAX / (int64_t)dv_powers_of_ten[made->scale] - 1;
    made->min = -made->max;
}

static void fit_decimal(dv_type *made, const dv_type *type)
{
    bool fits = type->length > 0 && type->length <= MAX_DECIMAL_DIGITS && type->scale >= 0 &&
                (uint32_t)type->scale <= type->length;
    if (!fits) {
        made->flags = DV_TYPE_KEPT_AS_TEXT;
        return;
    }
    made->kind = DV_KIND_DECIMAL;
    made->length = type->length;
    made->scale = type->scale;
}

static void fit_parts(dv_type *made, const dv_type *type, dv_columnar_format format,
                      dv_arena *arena)
{
    const dv_type **parts = dv_arena_new(arena, const dv_type *, type->part_count);
    for (size_t i = 0; i < type->part_count; i++)
        parts[i] = dv_file_type(type->parts[i], format, arena);
    made->parts = parts;
    made->part_names = type->part_names;
    made->part_count = type->part_count;
    made->length = type->length;
    made->flags = DV_TYPE_NULL_ITEMS;
}

const dv_type *dv_file_type(const dv_type *type, dv_columnar_format format, dv_arena *arena)
{
    if (type->flags & DV_TYPE_ANY_VALUE)
        return dv_plain_type(DV_KIND_JSON);
    if (type->flags & DV_TYPE_OBJECT_ID)
        return type;
    dv_type *made = dv_arena_new(arena, dv_type, 1);
    *made = (dv_type){.kind = type->kind, .name = type->name};
    switch (type->kind) {
    case DV_KIND_BOOLEAN:
    case DV_KIND_FLOAT:
    case DV_KIND_DOUBLE:
    case DV_KIND_BLOB:
    case DV_KIND_JSON:
        break;
    case DV_KIND_INTEGER:
        made->min = type->min || type->max ? type->min : INT64_MIN;
        made->max = type->min || type->max ? type->max : INT64_MAX;
        break;
    case DV_KIND_NUMERIC:
        return dv_plain_type(DV_KIND_DOUBLE);
    case DV_KIND_VARINT:
    case DV_KIND_DECIMAL:
        fit_decimal(made, type);
        break;
    case DV_KIND_DATE:
        made->min = INT32_MIN;
        made->max = INT32_MAX;
        break;
    case DV_KIND_TIME:
    case DV_KIND_TIMESTAMP:
        fit_time(made, type, format);
        break;
    case DV_KIND_UUID:
        made->flags = format == DV_ORC ? DV_TYPE_KEPT_AS_TEXT : 0;
        break;
    case DV_KIND_INET:
    case DV_KIND_DURATION:
        made->flags = DV_TYPE_KEPT_AS_TEXT;
        break;
    default:
        if (!dv_type_is_nested(type))
            return dv_plain_type(DV_KIND_TEXT);
        fit_parts(made, type, format, arena);
    }
    return made;
}
