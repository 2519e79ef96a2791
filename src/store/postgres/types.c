#include "store/postgres/types.h"

#define MODIFIER_BASE 4
#define MOST_DIGITS 1000
#define MOST_CHARACTERS 10485760

#define TYPE(KIND, WIRE, ...)                                     \
    {                                                             \
        .kind = DV_KIND_##KIND, .code = DV_PG_##WIRE, __VA_ARGS__ \
    }
#define INTEGER(WIRE, bits) TYPE(INTEGER, WIRE, .min = INT##bits##_MIN, .max = INT##bits##_MAX)
#define TEXT TYPE(TEXT, TEXT, .flags = DV_TYPE_NO_NUL)
#define TIMESTAMP(FLAGS)                                                                     \
    TYPE(TIMESTAMP, TIMESTAMP, .flags = (FLAGS), .min = -210866803200, .max = 9224318015999, \
         .scale = 6, .words = infinities)

static const char *const infinities[] = {"infinity", "-infinity", NULL};
static const char *const odd_numbers[] = {"NaN", "Infinity", "-Infinity", NULL};
static const char *const end_of_day[] = {"24:00:00", NULL};

/* By the function that reads the binary form, which enums and extensions' types share. */
static const struct {
    const char *receiver;
    bool exact;
    dv_type type;
} known[] = {
    {"boolrecv", true, TYPE(BOOLEAN, BOOL, )},
    {"int2recv", true, INTEGER(INT2, 16)},
    {"int4recv", true, INTEGER(INT4, 32)},
    {"int8recv", true, INTEGER(INT8, 64)},
    {"float4recv", false, TYPE(FLOAT, FLOAT4, )},
    {"float8recv", false, TYPE(DOUBLE, FLOAT8, )},
    {"numeric_recv", false, TYPE(DECIMAL, NUMERIC, .words = odd_numbers)},
    {"textrecv", true, TEXT},
    {"varcharrecv", true, TEXT},
    {"enum_recv", true, TEXT},
    {"namerecv", true, TYPE(TEXT, TEXT, .flags = DV_TYPE_NO_NUL, .length = DV_PG_NAME_BYTES)},
    {"bpcharrecv", false, TEXT},
    {"citextrecv", false, TEXT},
    {"json_recv", false, TYPE(JSON, TEXT, .flags = DV_TYPE_VERBATIM)},
    {"jsonb_recv", false, TYPE(JSON, JSONB, )},
    {"bytearecv", true, TYPE(BLOB, BYTEA, )},
    {"uuid_recv", true, TYPE(UUID, UUID, )},
    {"date_recv", true, TYPE(DATE, DATE, .min = -2440588, .max = 2145042905, .words = infinities)},
    {"time_recv", true, TYPE(TIME, TIME, .scale = 6, .words = end_of_day)},
    {"timestamp_recv", true, TIMESTAMP(DV_TYPE_LOCAL)},
    {"timestamptz_recv", true, TIMESTAMP(0)},
};

static const char type_query[] =
    "SELECT p.proname, format_type(t.oid, $2), format_type(t.oid, -1), t.typarray, t.typbasetype, "
    "t.typtypmod, t.typndims, CASE WHEN p.proname = 'array_recv' AND t.typdelim = ',' "
    "THEN t.typelem END FROM pg_type t LEFT JOIN pg_proc p ON p.oid = t.typreceive "
    "WHERE t.oid = $1";
enum {
    RECEIVER,
    NAME,
    CAST,
    ARRAY_OID,
    BASE_OID,
    BASE_MODIFIER,
    BASE_DIMENSIONS,
    ITEM_OID
};

static void apply_modifier(dv_type *type, int modifier)
{
    if (type->kind == DV_KIND_TIME || type->kind == DV_KIND_TIMESTAMP) {
        type->scale = modifier;
    } else if (type->kind == DV_KIND_TEXT) {
        type->length = (uint32_t)(modifier - MODIFIER_BASE);
    } else if (type->kind == DV_KIND_DECIMAL) {
        /* The scale is the low eleven bits, signed. */
        type->length = (uint32_t)(modifier - MODIFIER_BASE) >> 16;
        type->scale = (((modifier - MODIFIER_BASE) & 0x7ff) ^ 0x400) - 0x400;
    }
}

/* The low half is the digits of a second, and the high half has a bit for each field. With no
 * modifier, all bits are set. */
static int32_t interval_scale(int modifier)
{
    static const struct {
        unsigned bit;
        int32_t scale;
    } fields[] = {
        {12, 6},
        {11, DV_WHOLE_MINUTES},
        {10, DV_WHOLE_HOURS},
        {3, DV_WHOLE_DAYS},
        {1, DV_WHOLE_MONTHS},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if ((unsigned)modifier >> 16 >> fields[i].bit & 1)
            return MIN(fields[i].scale, modifier & 0xffff);
    return DV_WHOLE_YEARS;
}

static void describe_scalar(dv_pg_type *type, const char *receiver, int modifier)
{
    type->base = (dv_type)TYPE(OPAQUE, OTHER, .flags = DV_TYPE_NO_NUL);
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (strcmp(known[i].receiver, receiver) == 0) {
            type->base = known[i].type;
            type->exact = known[i].exact;
            type->binary = true;
        }
    }
    type->has_names = strcmp(receiver, "namerecv") == 0;
    if (strcmp(receiver, "interval_recv") == 0) {
        type->base.flags |= DV_TYPE_INTERVAL;
        type->base.scale = interval_scale(modifier);
    }
    /* The server keeps the first byte of a "char", and says nothing of the rest. */
    if (strcmp(receiver, "charrecv") == 0) {
        type->base.flags |= DV_TYPE_ASCII;
        type->base.length = 1;
    }
    if (modifier >= 0)
        apply_modifier(&type->base, modifier);
}

/* Several dimensions are written as text, in which the server checks that they are regular. */
static bool describe_array(dv_pg *store, dv_pg_type *type, int modifier, int dimensions,
                           dv_error *err)
{
    const dv_type **item = dv_arena_new(&store->arena, const dv_type *, 1);
    *item = dimensions > 1 ? dv_pg_find_type(store, type->oid, modifier, dimensions - 1, err)
                           : dv_pg_find_type(store, type->item_oid, modifier, 0, err);
    if (!*item)
        return false;
    /* An array of a domain over arrays nests otherwise than dimensions do. */
    if (dimensions <= 1 && (*item)->code == DV_PG_ARRAY) {
        describe_scalar(type, "", -1);
        return true;
    }
    type->base = (dv_type)TYPE(LIST, ARRAY, .flags = DV_TYPE_NULL_ITEMS | DV_TYPE_SQL_ARRAY,
                               .parts = item, .part_count = 1);
    type->has_names = dv_pg_type_of(*item)->has_names;
    type->binary = dimensions <= 1 && dv_pg_type_of(*item)->binary;
    return true;
}

static const dv_type *look_up(dv_pg *store, Oid oid, int modifier, int dimensions, dv_error *err)
{
    g_autofree char *oid_text = g_strdup_printf("%u", oid);
    g_autofree char *modifier_text = g_strdup_printf("%d", modifier);
    g_autoptr(PGresult) row =
        dv_pg_ask(store->db, type_query, DV_CHOICES(oid_text, modifier_text), err);
    if (!row || (PQntuples(row) == 0 && !dv_fail(err, "type %u has just been dropped", oid)))
        return NULL;
    if (dv_pg_integer(row, 0, BASE_OID) != 0)
        return dv_pg_find_type(store, (Oid)dv_pg_integer(row, 0, BASE_OID),
                               (int)dv_pg_integer(row, 0, BASE_MODIFIER),
                               (int)dv_pg_integer(row, 0, BASE_DIMENSIONS), err);
    dv_pg_type *type = dv_arena_new(&store->arena, dv_pg_type, 1);
    type->oid = oid;
    type->array_oid = (Oid)dv_pg_integer(row, 0, ARRAY_OID);
    type->item_oid = (Oid)dv_pg_integer(row, 0, ITEM_OID);
    type->cast = dv_arena_copy(&store->arena, dv_slice_of(PQgetvalue(row, 0, CAST)));
    if (type->item_oid == 0)
        describe_scalar(type, PQgetvalue(row, 0, RECEIVER), modifier);
    else if (!describe_array(store, type, modifier, dimensions, err))
        return NULL;
    type->base.name = dv_arena_copy(&store->arena, dv_slice_of(PQgetvalue(row, 0, NAME)));
    return &type->base;
}

const dv_type *dv_pg_find_type(dv_pg *store, Oid oid, int modifier, int dimensions, dv_error *err)
{
    g_autofree char *key = g_strdup_printf("%u %d %d", oid, modifier, dimensions);
    const dv_type *type = g_hash_table_lookup(store->types, key);
    if (!type && (type = look_up(store, oid, modifier, dimensions, err)))
        g_hash_table_insert(store->types, g_steal_pointer(&key), (dv_type *)type);
    return type;
}

bool dv_pg_check_types(PGconn *db, const char *select, const dv_type *const *types, dv_error *err)
{
    g_autoptr(PGresult) shape = dv_pg_inspect(db, select, 0, NULL, err);
    for (int i = 0; shape && i < PQnfields(shape); i++)
        if (PQftype(shape, i) != dv_pg_type_of(types[i])->oid)
            return dv_fail_retyped(types[i], err);
    return shape != NULL;
}

static const char *integer_name(const dv_type *type)
{
    if (type->max == 0 || type->min < INT32_MIN || type->max > INT32_MAX)
        return "bigint";
    return type->min < INT16_MIN || type->max > INT16_MAX ? "integer" : "smallint";
}

void dv_pg_add_declaration(GString *sql, const dv_type *type)
{
    static const char *const names[DV_KIND_STRUCT + 1] = {
        [DV_KIND_ANY] = "text",          [DV_KIND_BOOLEAN] = "boolean",
        [DV_KIND_VARINT] = "numeric",    [DV_KIND_FLOAT] = "real",
        [DV_KIND_DOUBLE] = "float8",     [DV_KIND_DECIMAL] = "numeric",
        [DV_KIND_NUMERIC] = "numeric",   [DV_KIND_TEXT] = "text",
        [DV_KIND_BLOB] = "bytea",        [DV_KIND_UUID] = "uuid",
        [DV_KIND_INET] = "inet",         [DV_KIND_DATE] = "date",
        [DV_KIND_TIME] = "time",         [DV_KIND_TIMESTAMP] = "timestamptz",
        [DV_KIND_DURATION] = "interval", [DV_KIND_OPAQUE] = "text",
    };
    dv_kind kind = type->kind;
    bool is_list = kind == DV_KIND_LIST || kind == DV_KIND_SET || kind == DV_KIND_VECTOR;
    if (is_list && !dv_type_is_nested(type->parts[0])) {
        dv_pg_add_declaration(sql, type->parts[0]);
        g_string_append(sql, "[]");
    } else if (kind == DV_KIND_INTEGER) {
        g_string_append(sql, integer_name(type));
    } else if (kind == DV_KIND_DECIMAL && type->length > 0 && type->length <= MOST_DIGITS) {
        g_string_append_printf(sql, "numeric(%u, %d)", type->length, type->scale);
    } else if (kind == DV_KIND_TEXT && type->length > 0 && type->length <= MOST_CHARACTERS) {
        g_string_append_printf(sql, "varchar(%u)", type->length);
    } else if (kind == DV_KIND_TIMESTAMP && type->flags & DV_TYPE_LOCAL) {
        g_string_append(sql, "timestamp");
    } else if (type->flags & DV_TYPE_VERBATIM) {
        g_string_append(sql, "json");
    } else {
        g_string_append(sql, names[kind] ? names[kind] : "jsonb");
    }
}
