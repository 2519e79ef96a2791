/* Types as schema.types spells them. */
#include "codec/digits.h"
#include "codec/guess.h"
#include "core/bounds.h"
#include "core/text.h"

#define INTEGER(word, bits)                                                                     \
    {                                                                                           \
        .name = (word), .kind = DV_KIND_INTEGER, .min = INT##bits##_MIN, .max = INT##bits##_MAX \
    }
#define NAMED(word, KIND)                      \
    {                                          \
        .name = (word), .kind = DV_KIND_##KIND \
    }

static const dv_type known_types[] = {
    INTEGER("tinyint", 8),
    INTEGER("smallint", 16),
    INTEGER("int", 32),
    INTEGER("integer", 64),
    INTEGER("bigint", 64),
    NAMED("any", ANY),
    NAMED("boolean", BOOLEAN),
    NAMED("bool", BOOLEAN),
    NAMED("varint", VARINT),
    NAMED("float", FLOAT),
    NAMED("double", DOUBLE),
    NAMED("real", DOUBLE),
    NAMED("decimal", DECIMAL),
    NAMED("numeric", NUMERIC),
    NAMED("text", TEXT),
    NAMED("varchar", TEXT),
    NAMED("string", TEXT),
    {.name = "ascii", .kind = DV_KIND_TEXT, .flags = DV_TYPE_ASCII},
    NAMED("blob", BLOB),
    NAMED("uuid", UUID),
    {.name = "timeuuid", .kind = DV_KIND_UUID, .flags = DV_TYPE_TIME_BASED},
    {.name = "objectid", .kind = DV_KIND_TEXT, .flags = DV_TYPE_OBJECT_ID, .length = 24},
    NAMED("inet", INET),
    NAMED("date", DATE),
    {.name = "time", .kind = DV_KIND_TIME, .scale = 9},
    {.name = "timestamp", .kind = DV_KIND_TIMESTAMP, .scale = 9},
    {.name = "datetime", .kind = DV_KIND_TIMESTAMP, .scale = 9, .flags = DV_TYPE_LOCAL},
    NAMED("duration", DURATION),
    NAMED("json", JSON),
    NAMED("document", DOCUMENT),
    NAMED("list", LIST),
    NAMED("set", SET),
    NAMED("vector", VECTOR),
    NAMED("map", MAP),
    NAMED("tuple", TUPLE),
};

typedef struct parser {
    const char *at;
    dv_arena *arena;
    dv_error *err;
} parser;

static bool take(parser *p, const char *word)
{
    while (dv_is_blank(*p->at))
        p->at++;
    if (g_ascii_strncasecmp(p->at, word, strlen(word)) != 0)
        return false;
    p->at += strlen(word);
    return true;
}

static bool expect(parser *p, const char *mark)
{
    return take(p, mark) || dv_fail(p->err, "expected '%s' in the type", mark);
}

static bool take_size(parser *p, uint32_t min, uint32_t max, uint32_t *size)
{
    take(p, "");
    char *end;
    guint64 value = g_ascii_strtoull(p->at, &end, 10);
    if (!dv_is_digit(*p->at) || value < min || value > max)
        return dv_fail(p->err, "expected a number from %u to %u in the type", min, max);
    p->at = end;
    *size = (uint32_t)value;
    return true;
}

static bool take_limits(parser *p, dv_type *type)
{
    uint32_t scale = 0;
    bool is_time = type->kind == DV_KIND_TIME || type->kind == DV_KIND_TIMESTAMP;
    bool is_decimal = type->kind == DV_KIND_DECIMAL || type->kind == DV_KIND_NUMERIC;
    if (!is_time && !is_decimal && type->kind != DV_KIND_TEXT && type->kind != DV_KIND_BLOB)
        return dv_fail(p->err, "%s takes no size", type->name);
    if (is_time ? !take_size(p, 0, 9, &scale)
                : !take_size(p, 1, is_decimal ? 1000 : DV_MAX_FIELD_BYTES, &type->length))
        return false;
    if (is_decimal && take(p, ",") && !take_size(p, 0, type->length, &scale))
        return false;
    type->scale = (int32_t)scale;
    return expect(p, ")");
}

static const dv_type *take_type(parser *p, int depth);

static bool take_parts(parser *p, dv_type *type, int depth)
{
    size_t wanted = type->kind == DV_KIND_MAP ? 2 : 1;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    while (parts->len < wanted) {
        const dv_type *part = expect(p, parts->len ? "," : "<") ? take_type(p, depth + 1) : NULL;
        if (!part)
            return false;
        g_ptr_array_add(parts, (void *)part);
        wanted += type->kind == DV_KIND_TUPLE && take(p, "") && *p->at == ',';
    }
    size_t size = parts->len * sizeof(void *);
    type->parts = memcpy(dv_arena_alloc(p->arena, size), (const void *)parts->pdata, size);
    type->part_count = parts->len;
    if (type->kind == DV_KIND_VECTOR &&
        !(expect(p, ",") && take_size(p, 1, DV_MAX_FIELD_BYTES, &type->length)))
        return false;
    return expect(p, ">");
}

static dv_type *take_name(parser *p)
{
    size_t size = 0;
    while (g_ascii_isalnum(p->at[size]))
        size++;
    g_autofree char *name = g_ascii_strdown(p->at, (gssize)size);
    const char *names[G_N_ELEMENTS(known_types)];
    p->at += size;
    for (size_t i = 0; i < G_N_ELEMENTS(known_types); i++) {
        names[i] = known_types[i].name;
        if (strcmp(name, names[i]) == 0)
            return memcpy(dv_arena_alloc(p->arena, sizeof(dv_type)), &known_types[i],
                          sizeof(dv_type));
    }
    const char *nearest = dv_nearest(name, names, G_N_ELEMENTS(names));
    dv_fail(p->err, "'%s' is not a type; expected one such as %s", name,
            nearest ? nearest : "text, bigint, double, decimal(12,2) or timestamp");
    return NULL;
}

static const dv_type *take_type(parser *p, int depth)
{
    if (depth > DV_MAX_NESTING) {
        dv_fail(p->err, "the type is nested more than %d deep", DV_MAX_NESTING);
        return NULL;
    }
    if (take(p, "frozen")) {
        const dv_type *inner = expect(p, "<") ? take_type(p, depth + 1) : NULL;
        return inner && expect(p, ">") ? inner : NULL;
    }
    const char *start = p->at;
    dv_type *type = take_name(p);
    if (!type || !(dv_type_is_nested(type) ? take_parts(p, type, depth)
                                           : !take(p, "(") || take_limits(p, type)))
        return NULL;
    type->name = dv_arena_copy(p->arena, dv_slice_trim((dv_slice){start, (size_t)(p->at - start)}));
    return type;
}

const dv_type *dv_type_parse(const char *text, dv_arena *arena, dv_error *err)
{
    parser p = {text, arena, err};
    const dv_type *type = take_type(&p, 0);
    if (type && take(&p, "") && *p.at) {
        dv_fail(err, "expected nothing after the type %s", type->name);
        return NULL;
    }
    return type;
}
