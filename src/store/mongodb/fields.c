#include "store/mongodb/fields.h"

#include "core/bounds.h"
#include "core/stop.h"
#include "core/text.h"
#include "store/mongodb/catalog.h"

/* A type's `code` has those of these that it holds. */
enum {
    TEXT = 1 << 0,
    OBJECT_ID = 1 << 1,
    BOOLEAN = 1 << 2,
    INT32 = 1 << 3,
    INT64 = 1 << 4,
    DOUBLE = 1 << 5,
    DECIMAL = 1 << 6,
    DATE = 1 << 7,
    BLOB = 1 << 8,
    UUID = 1 << 9,
    OTHER = 1 << 10,
};

/* The bits of a Decimal128's upper half that are all set in NaN and the infinities. */
#define NOT_FINITE (UINT64_C(0xf) << 59)

static const dv_type narrowest_first[] = {
    {DV_KIND_ANY, .name = "any"},
    {DV_KIND_TEXT, .name = "text", .code = TEXT},
    {DV_KIND_TEXT, DV_TYPE_OBJECT_ID, "objectid", .code = OBJECT_ID},
    {DV_KIND_BOOLEAN, .name = "boolean", .code = BOOLEAN},
    {DV_KIND_INTEGER, .name = "int", .min = INT32_MIN, .max = INT32_MAX, .code = INT32},
    {DV_KIND_INTEGER, .name = "bigint", .min = INT64_MIN, .max = INT64_MAX, .code = INT32 | INT64},
    {DV_KIND_DOUBLE, .name = "double", .code = DOUBLE},
    {DV_KIND_DECIMAL, .name = "decimal", .code = DECIMAL},
    {DV_KIND_TIMESTAMP, .name = "timestamp", .scale = 3, .code = DATE},
    {DV_KIND_BLOB, .name = "blob", .code = BLOB},
    {DV_KIND_UUID, .name = "uuid", .code = UUID},
};

static int sort_of(const bson_iter_t *value)
{
    bson_decimal128_t decimal;
    bson_subtype_t subtype;
    uint32_t size;
    const uint8_t *bytes;
    switch (bson_iter_type(value)) {
    case BSON_TYPE_NULL:
        return 0;
    case BSON_TYPE_UTF8:
        return TEXT;
    case BSON_TYPE_OID:
        return OBJECT_ID;
    case BSON_TYPE_BOOL:
        return BOOLEAN;
    case BSON_TYPE_INT32:
        return INT32;
    case BSON_TYPE_INT64:
        return INT64;
    case BSON_TYPE_DOUBLE:
        return DOUBLE;
    case BSON_TYPE_DATE_TIME:
        return DATE;
    case BSON_TYPE_DECIMAL128:
        bson_iter_decimal128(value, &decimal);
        return (decimal.high & NOT_FINITE) == NOT_FINITE ? OTHER : DECIMAL;
    case BSON_TYPE_BINARY:
        bson_iter_binary(value, &subtype, &size, &bytes);
        if (subtype == BSON_SUBTYPE_UUID && size == 16)
            return UUID;
        return subtype == BSON_SUBTYPE_BINARY ? BLOB : OTHER;
    default:
        return OTHER;
    }
}

bool dv_mongo_type_holds(const dv_type *type, const bson_iter_t *value)
{
    return type->code == 0 || (sort_of(value) & ~type->code) == 0;
}

static const dv_type *type_for(int sorts)
{
    for (size_t i = 0; i < G_N_ELEMENTS(narrowest_first); i++)
        if ((sorts & ~narrowest_first[i].code) == 0)
            return &narrowest_first[i];
    return &dv_bson_value_type;
}

typedef struct survey {
    dv_names *names;
    bool adds_names;
    size_t given;  /* The first names, which may be paths. */
    GArray *sorts; /* Of int, for each name. */
} survey;

static size_t number_of(survey *self, dv_slice key)
{
    if (!self->adds_names || !dv_is_utf8(key))
        return dv_names_find_exactly(self->names, key);
    size_t number = dv_names_add(self->names, key);
    g_array_set_size(self->sorts, (guint)dv_names_count(self->names));
    return number;
}

/* Most documents have the fields of the one before, in the same order. */
static bool take_document(survey *self, dv_slice document, dv_error *err)
{
    size_t next = 0;
    for (bson_iter_t member = dv_bson_members(document); bson_iter_next(&member); next++) {
        dv_slice key = dv_bson_key(&member);
        if (next >= self->sorts->len || !dv_slice_is(key, dv_names_at(self->names, next)))
            next = number_of(self, key);
        if (next != DV_NO_NAME)
            g_array_index(self->sorts, int, next) |= sort_of(&member);
    }
    for (size_t i = 0; i < self->given; i++) {
        const char *name = dv_names_at(self->names, i);
        bson_iter_t nested;
        if (strchr(name, '.') && dv_mongo_member(document, name, &nested))
            g_array_index(self->sorts, int, i) |= sort_of(&nested);
    }
    return self->sorts->len <= DV_MAX_COLUMNS ||
           dv_fail(err,
                   "the documents use more fields than the limit of %d columns; name some in "
                   "schema.mapping, or unload them as JSON or BSON",
                   DV_MAX_COLUMNS);
}

/* Reading them all here is several times faster than any aggregation of their keys. */
bool dv_mongo_list_fields(dv_store *opaque, const dv_table *table, dv_names *names,
                          GPtrArray *types, dv_error *err)
{
    dv_mongo *store = (dv_mongo *)opaque;
    mongoc_cursor_t *cursor = dv_mongo_find(&store->link, table, NULL, NULL, err);
    if (!cursor)
        return dv_mongo_make_final(err);
    g_autoptr(GArray) sorts = g_array_new(false, true, sizeof(int));
    survey self = {names, table->lists_every_field, dv_names_count(names), sorts};
    g_array_set_size(sorts, (guint)self.given);
    dv_slice document;
    bool ok;
    do
        ok = dv_keep_going(err) && dv_mongo_next(&store->link, cursor, &document, err);
    while (ok && document.data && (ok = take_document(&self, document, err)));
    store->mongoc.cursor_destroy(cursor);
    if (sorts->len == 0)
        number_of(&self, dv_slice_of("_id"));
    for (size_t i = 0; i < sorts->len; i++)
        g_ptr_array_add(types, (void *)type_for(g_array_index(sorts, int, i)));
    return ok || dv_mongo_make_final(err);
}
