#include "store/mongodb/key.h"

#include <math.h>

static dv_cell number_of(double real)
{
    if (real >= -0x1p63 && real < 0x1p63 && real == floor(real))
        return dv_integer_cell(DV_INT, (int64_t)real);
    return dv_real_cell(DV_DOUBLE, isnan(real) ? NAN : real);
}

static dv_cell decimal_of(const bson_iter_t *value)
{
    bson_decimal128_t decimal;
    char text[BSON_DECIMAL128_STRING];
    int64_t whole;
    bson_iter_decimal128(value, &decimal);
    bson_decimal128_to_string(&decimal, text);
    if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &whole, NULL))
        return dv_integer_cell(DV_INT, whole);
    return number_of(g_ascii_strtod(text, NULL));
}

static uint64_t hash_value(const bson_iter_t *value, uint64_t seed)
{
    dv_slice raw = dv_bson_raw(value);
    dv_cell cell;
    switch (bson_iter_type(value)) {
    case BSON_TYPE_INT32:
    case BSON_TYPE_INT64:
        cell = dv_integer_cell(DV_INT, bson_iter_as_int64(value));
        break;
    case BSON_TYPE_DOUBLE:
        cell = number_of(bson_iter_double(value));
        break;
    case BSON_TYPE_DECIMAL128:
        cell = decimal_of(value);
        break;
    case BSON_TYPE_DOCUMENT:
    case BSON_TYPE_ARRAY:
        for (bson_iter_t member = dv_bson_members(raw); bson_iter_next(&member);) {
            cell = dv_bytes_cell(DV_TEXT, bson_iter_key(&member), bson_iter_key_len(&member));
            seed = hash_value(&member, dv_cell_hash(&cell, seed));
        }
        return seed + 1;
    default:
        cell = dv_bytes_cell(DV_BLOB, raw.data, raw.size);
        seed++;
    }
    return dv_cell_hash(&cell, seed);
}

bool dv_mongo_hash_key(const char *const *key, dv_slice document, uint64_t *hash)
{
    uint64_t folded = 0;
    for (bson_iter_t value; *key; key++) {
        /* A filter for null would also match every document that lacks the field. */
        if (!dv_mongo_member(document, *key, &value) ||
            (BSON_ITER_HOLDS_NULL(&value) && strcmp(*key, "_id") != 0))
            return false;
        folded = hash_value(&value, folded);
    }
    *hash = folded;
    return true;
}

void dv_mongo_add_filter(const char *const *key, dv_slice document, dv_buffer *out)
{
    for (bson_iter_t value; *key; key++) {
        if (!dv_mongo_member(document, *key, &value))
            g_assert_not_reached();
        size_t test = dv_mongo_open(out, *key, BSON_TYPE_DOCUMENT);
        dv_mongo_add(out, "$eq", bson_iter_type(&value), dv_bson_raw(&value));
        dv_bson_end(out, test);
    }
}

void dv_mongo_add_identified(dv_slice document, uint64_t load_id, uint64_t record, dv_buffer *out)
{
    const char *start = document.data + sizeof(uint32_t), *end = document.data + document.size - 1;
    bson_iter_t id = dv_bson_members(document);
    if (bson_iter_find(&id, "_id")) {
        dv_slice raw = dv_bson_raw(&id);
        dv_mongo_add(out, "_id", bson_iter_type(&id), raw);
        dv_buffer_add(out, start, (size_t)(bson_iter_key(&id) - 1 - start));
        start = raw.data + raw.size;
    } else {
        uint32_t seconds = GUINT32_TO_BE((uint32_t)(load_id >> 32));
        uint64_t rest = GUINT64_TO_BE((load_id << 32) + record);
        dv_mongo_add(out, "_id", BSON_TYPE_OID, (dv_slice){(char *)&seconds, sizeof seconds});
        dv_buffer_add(out, &rest, sizeof rest);
    }
    dv_buffer_add(out, start, (size_t)(end - start));
}
