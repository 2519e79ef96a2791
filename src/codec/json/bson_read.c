/* BSON checked, and turned into cells. */
#include "codec/json/bson.h"
#include "codec/json/nested.h"
#include "core/bounds.h"
#include "core/text.h"

#define BOX_KEY "\xFF"
#define MALFORMED "its sizes or types are not those of BSON"
#define NOT_UTF8 "it has a key or a string that is not UTF-8"

static const char *document_problem(dv_slice document, unsigned depth);

static dv_slice raw_after(const bson_iter_t *member, dv_slice key)
{
    const char *start = key.data + key.size + 1;
    return (dv_slice){start, (size_t)((const char *)member->raw + member->next_off - start)};
}

dv_slice dv_bson_raw(const bson_iter_t *member)
{
    return raw_after(member, dv_bson_key(member));
}

static const char *text_problem(const char *text, size_t size)
{
    return dv_is_utf8((dv_slice){text, size}) ? NULL : NOT_UTF8;
}

static const char *value_problem(const bson_iter_t *member, dv_slice key, unsigned depth)
{
    dv_slice raw = raw_after(member, key);
    uint32_t size = 0, scope_size = 0;
    const uint8_t *scope = NULL;
    const char *text = NULL;
    switch (bson_iter_type_unsafe(member)) {
    case BSON_TYPE_DOCUMENT:
    case BSON_TYPE_ARRAY:
        return document_problem(raw, depth + 1);
    case BSON_TYPE_UTF8:
    case BSON_TYPE_CODE:
    case BSON_TYPE_SYMBOL:
        return text_problem(raw.data + 4, raw.size - 4);
    case BSON_TYPE_REGEX:
        return text_problem(raw.data, raw.size);
    case BSON_TYPE_DBPOINTER:
        return text_problem(raw.data + 4, raw.size - 4 - sizeof(bson_oid_t));
    case BSON_TYPE_CODEWSCOPE:
        text = bson_iter_codewscope(member, &size, &scope_size, &scope);
        if (!text || text_problem(text, size))
            return NOT_UTF8;
        return document_problem((dv_slice){(const char *)scope, scope_size}, depth + 1);
    default:
        return NULL;
    }
}

static const char *check_members(dv_slice document, unsigned depth, dv_bson_visitor *visit,
                                 void *data)
{
    if (depth > DV_MAX_NESTING)
        return "it nests past the limit of " G_STRINGIFY(DV_MAX_NESTING);
    bson_iter_t member;
    if (!bson_iter_init_from_data(&member, (const uint8_t *)document.data, document.size))
        return MALFORMED;
    size_t used = 4;
    while (bson_iter_next(&member)) {
        dv_slice key = dv_bson_key(&member);
        const char *problem = dv_is_utf8(key) ? value_problem(&member, key, depth) : NOT_UTF8;
        if (problem)
            return problem;
        if (visit)
            visit(&member, key, data);
        used = member.next_off;
    }
    return used + 1 == document.size ? NULL : MALFORMED;
}

static const char *document_problem(dv_slice document, unsigned depth)
{
    return check_members(document, depth, NULL, NULL);
}

const char *dv_bson_visit(dv_slice document, dv_bson_visitor *visit, void *data)
{
    return check_members(document, 1, visit, data);
}

const char *dv_bson_problem(dv_slice document)
{
    return document_problem(document, 1);
}

size_t dv_bson_begin_box(dv_buffer *out)
{
    return dv_bson_begin_member(out, dv_slice_of(BOX_KEY));
}

bool dv_bson_unbox(const dv_cell *cell, bson_iter_t *value)
{
    *value = dv_bson_members(dv_cell_slice(cell));
    return bson_iter_next(value) && dv_slice_is(dv_bson_key(value), BOX_KEY);
}

dv_cell dv_bson_box(const bson_iter_t *member, dv_arena *arena)
{
    dv_slice raw = dv_bson_raw(member);
    size_t size = 4 + 1 + sizeof BOX_KEY + raw.size + 1;
    uint32_t stated = GUINT32_TO_LE((uint32_t)size);
    char *start = dv_arena_alloc(arena, size);
    char *at = mempcpy(start, &stated, sizeof stated);
    *at++ = (char)bson_iter_type(member);
    at = mempcpy(mempcpy(at, BOX_KEY, sizeof BOX_KEY), raw.data, raw.size);
    *at = '\0';
    return dv_bytes_cell(DV_BSON, start, size);
}

static dv_cell binary_cell(const bson_iter_t *member, dv_arena *arena)
{
    bson_subtype_t subtype;
    uint32_t size;
    const uint8_t *bytes;
    bson_iter_binary(member, &subtype, &size, &bytes);
    if (subtype == BSON_SUBTYPE_BINARY)
        return dv_bytes_cell(DV_BLOB, (const char *)bytes, size);
    if (subtype == BSON_SUBTYPE_UUID && size == 16)
        return dv_bytes_cell(DV_UUID, (const char *)bytes, size);
    return dv_bson_box(member, arena);
}

bool dv_bson_to_blob(dv_cell *cell)
{
    bson_iter_t value;
    const uint8_t *bytes = (const uint8_t *)cell->bytes;
    uint32_t size = cell->size;
    if (dv_bson_unbox(cell, &value)) {
        if (BSON_ITER_HOLDS_OID(&value)) {
            bytes = bson_iter_oid(&value)->bytes;
            size = sizeof(bson_oid_t);
        } else if (BSON_ITER_HOLDS_BINARY(&value)) {
            bson_iter_binary(&value, &(bson_subtype_t){0}, &size, &bytes);
        } else {
            return false;
        }
    }
    *cell = dv_bytes_cell(DV_BLOB, (const char *)bytes, size);
    return true;
}

static dv_cell decimal_cell(const bson_iter_t *member, dv_arena *arena)
{
    bson_decimal128_t decimal;
    char *text = dv_arena_alloc(arena, BSON_DECIMAL128_STRING);
    bson_iter_decimal128(member, &decimal);
    bson_decimal128_to_string(&decimal, text);
    size_t size = strlen(text);
    bool finite = g_ascii_isdigit(text[size - 1]);
    return finite ? dv_bytes_cell(DV_NUMERAL, text, size) : dv_bson_box(member, arena);
}

static dv_cell timestamp_cell(int64_t millis)
{
    int64_t rest = millis % 1000;
    return (dv_cell){.tag = DV_TIMESTAMP,
                     .integer = millis / 1000 - (rest < 0),
                     .nanos = (uint32_t)(rest < 0 ? rest + 1000 : rest) * 1000000};
}

dv_cell dv_bson_cell(const bson_iter_t *member, dv_arena *arena)
{
    dv_slice raw;
    switch (bson_iter_type_unsafe(member)) {
    case BSON_TYPE_DOUBLE:
        return dv_real_cell(DV_DOUBLE, bson_iter_double_unsafe(member));
    case BSON_TYPE_UTF8:
        raw = dv_bson_raw(member);
        return dv_bytes_cell(DV_TEXT, raw.data + 4, raw.size - 5);
    case BSON_TYPE_DOCUMENT:
        raw = dv_bson_raw(member);
        return dv_bytes_cell(DV_BSON, raw.data, raw.size);
    case BSON_TYPE_BINARY:
        return binary_cell(member, arena);
    case BSON_TYPE_BOOL:
        return dv_integer_cell(DV_BOOL, bson_iter_bool(member));
    case BSON_TYPE_DATE_TIME:
        return timestamp_cell(bson_iter_date_time(member));
    case BSON_TYPE_NULL:
        return (dv_cell){.tag = DV_NULL};
    case BSON_TYPE_INT32:
        return dv_integer_cell(DV_INT, bson_iter_int32_unsafe(member));
    case BSON_TYPE_INT64:
        return dv_integer_cell(DV_INT, bson_iter_int64_unsafe(member));
    case BSON_TYPE_DECIMAL128:
        return decimal_cell(member, arena);
    default:
        return dv_bson_box(member, arena);
    }
}

static void unpack_bson(dv_cell *cell, dv_arena *arena)
{
    bson_iter_t member;
    bool boxed = dv_bson_unbox(cell, &member);
    if (boxed && !BSON_ITER_HOLDS_ARRAY(&member))
        return;
    member = dv_bson_members(boxed ? dv_bson_raw(&member) : dv_cell_slice(cell));
    *cell = (dv_cell){.tag = boxed ? DV_ITEMS : DV_PAIRS};
    while (bson_iter_next(&member)) {
        dv_slice key = dv_bson_key(&member);
        if (!boxed)
            *dv_items_add(cell, arena) = dv_bytes_cell(DV_TEXT, key.data, key.size);
        *dv_items_add(cell, arena) = dv_bson_cell(&member, arena);
    }
}

void dv_cell_unpack(dv_cell *cell, dv_arena *arena)
{
    if (cell->tag == DV_BSON)
        unpack_bson(cell, arena);
    if (cell->tag != DV_JSON)
        return;
    dv_json_lexer lexer = dv_json_lex(dv_cell_slice(cell), 0, arena);
    int first = dv_json_peek(&lexer);
    dv_cell parts;
    if ((first == '{' || first == '[') && dv_json_unpack(&lexer, &parts))
        *cell = parts;
}
