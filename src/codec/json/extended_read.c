/* Extended JSON to BSON: canonical, relaxed, and the forms that older tools write. */
#include <math.h>

#include "codec/hex.h"
#include "codec/json/bson.h"
#include "codec/json/writer.h"
#include "codec/moment.h"

/* An object such as {"$oid": "..."} that is being read. */
typedef struct wrapper {
    dv_json_lexer *lexer;
    dv_cell members;
    const dv_cell *value; /* Of its first member. */
    dv_buffer *out;
} wrapper;

static const dv_cell *member(const dv_cell *pairs, const char *key)
{
    static const dv_cell absent = {.tag = DV_UNSET};
    const dv_cell *found = pairs->tag == DV_PAIRS ? dv_pairs_find(pairs, dv_slice_of(key)) : NULL;
    return found ? found : &absent;
}

/* The members of an object that has just `count`; otherwise a cell with none. */
static dv_cell members_of(const wrapper *from, const dv_cell *object, uint32_t count)
{
    dv_cell pairs = *object;
    dv_cell_unpack(&pairs, from->lexer->arena);
    return pairs.tag == DV_PAIRS && pairs.size == 2 * count ? pairs : (dv_cell){0};
}

/* NULL unless the cell has this tag and no NUL. */
static const char *text_of(const wrapper *from, const dv_cell *cell, dv_tag tag)
{
    if (cell->tag != tag || memchr(cell->bytes, '\0', cell->size))
        return NULL;
    return dv_arena_copy(from->lexer->arena, dv_cell_slice(cell));
}

static bool integer_of(const wrapper *from, const dv_cell *cell, int64_t min, int64_t max,
                       int64_t *value)
{
    const char *text = text_of(from, cell, cell->tag == DV_TEXT ? DV_TEXT : DV_NUMERAL);
    return text && g_ascii_string_to_signed(text, 10, min, max, value, NULL);
}

static bool add_hex(dv_buffer *out, const char *hex, size_t bytes)
{
    if (!hex || strlen(hex) != 2 * bytes || strspn(hex, "0123456789abcdefABCDEF") != 2 * bytes)
        return false;
    for (; *hex; hex += 2)
        dv_buffer_add_byte(
            out, (char)(g_ascii_xdigit_value(hex[0]) * 16 + g_ascii_xdigit_value(hex[1])));
    return true;
}

static bool read_oid(const wrapper *from)
{
    return add_hex(from->out, text_of(from, from->value, DV_TEXT), sizeof(bson_oid_t));
}

static bool read_int32(const wrapper *from)
{
    int64_t value;
    return integer_of(from, from->value, INT32_MIN, INT32_MAX, &value) &&
           dv_bson_add_int32(from->out, (int32_t)value);
}

static bool add_int64(const wrapper *from, const dv_cell *cell)
{
    int64_t value;
    return integer_of(from, cell, INT64_MIN, INT64_MAX, &value) &&
           dv_bson_add_int64(from->out, value);
}

static bool read_int64(const wrapper *from)
{
    return add_int64(from, from->value);
}

static bool read_double(const wrapper *from)
{
    const char *text = text_of(from, from->value, DV_TEXT);
    if (!text || !*text)
        return false;
    char *end;
    double value = g_ascii_strtod(text, &end);
    bool overflowed = isinf(value) && g_ascii_isdigit(end[-1]);
    return !*end && !overflowed && dv_bson_add_double(from->out, value);
}

static bool read_decimal(const wrapper *from)
{
    const char *text = text_of(from, from->value, DV_TEXT);
    return text && dv_bson_add_decimal(from->out, dv_slice_of(text));
}

static bool read_date(const wrapper *from)
{
    if (from->value->tag == DV_NUMERAL)
        return read_int64(from);
    if (from->value->tag != DV_TEXT) {
        dv_cell count = members_of(from, from->value, 1);
        return add_int64(from, member(&count, "$numberLong"));
    }
    dv_moment moment;
    if (!dv_moment_read(&moment, dv_cell_slice(from->value)) || !moment.has_date ||
        moment.zone_name.size > 0)
        return false;
    dv_cell instant = {.tag = DV_TIMESTAMP, .nanos = moment.nanos};
    instant.integer = moment.days * DV_DAY_SECONDS + moment.seconds - moment.offset;
    return dv_bson_add_date(from->out, &instant);
}

static bool add_binary(const wrapper *from, const dv_cell *base64, const dv_cell *subtype)
{
    const char *text = text_of(from, base64, DV_TEXT), *hex = text_of(from, subtype, DV_TEXT);
    guint64 code;
    if (!text || !hex || !g_ascii_string_to_unsigned(hex, 16, 0, UINT8_MAX, &code, NULL))
        return false;
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(text, &size);
    /* GLib passes over what is not Base64, which then shows as a shortfall. */
    return (size + 2) / 3 * 4 == base64->size &&
           dv_bson_add_binary(from->out, (bson_subtype_t)code, (dv_slice){(char *)bytes, size});
}

static bool read_binary(const wrapper *from)
{
    dv_cell parts = members_of(from, from->value, 2);
    return add_binary(from, member(&parts, "base64"), member(&parts, "subType"));
}

static bool read_old_binary(const wrapper *from)
{
    return add_binary(from, member(&from->members, "$binary"), member(&from->members, "$type"));
}

static bool read_uuid(const wrapper *from)
{
    char bytes[DV_UUID_BYTES];
    return from->value->tag == DV_TEXT && from->value->size == DV_UUID_TEXT &&
           dv_read_uuid(from->value->bytes, bytes) &&
           dv_bson_add_binary(from->out, BSON_SUBTYPE_UUID, (dv_slice){bytes, sizeof bytes});
}

static bool add_string(const wrapper *from, const dv_cell *cell)
{
    return cell->tag == DV_TEXT && dv_bson_add_string(from->out, dv_cell_slice(cell));
}

static bool read_string(const wrapper *from)
{
    return add_string(from, from->value);
}

static bool read_scoped_code(const wrapper *from)
{
    const dv_cell *scope = member(&from->members, "$scope");
    size_t start = dv_bson_begin(from->out);
    if (scope->tag != DV_JSON || !add_string(from, member(&from->members, "$code")))
        return false;
    dv_json_lexer lexer = dv_json_lex(dv_cell_slice(scope), 0, from->lexer->arena);
    if (dv_bson_add_json(&lexer, from->out) != BSON_TYPE_DOCUMENT)
        return false;
    /* The size is that of a document, which the scope's last byte ends. */
    from->out->size--;
    dv_bson_end(from->out, start);
    return true;
}

static bool read_timestamp(const wrapper *from)
{
    dv_cell parts = members_of(from, from->value, 2);
    int64_t seconds, increment;
    return integer_of(from, member(&parts, "t"), 0, UINT32_MAX, &seconds) &&
           integer_of(from, member(&parts, "i"), 0, UINT32_MAX, &increment) &&
           dv_bson_add_int64(from->out, (int64_t)((uint64_t)seconds << 32 | (uint64_t)increment));
}

static bool add_c_string(const wrapper *from, const dv_cell *cell)
{
    const char *text = text_of(from, cell, DV_TEXT);
    if (text)
        dv_buffer_add(from->out, text, cell->size + 1);
    return text;
}

static bool read_regex(const wrapper *from)
{
    dv_cell parts = members_of(from, from->value, 2);
    return add_c_string(from, member(&parts, "pattern")) &&
           add_c_string(from, member(&parts, "options"));
}

static bool read_old_regex(const wrapper *from)
{
    return add_c_string(from, member(&from->members, "$regex")) &&
           add_c_string(from, member(&from->members, "$options"));
}

static bool read_pointer(const wrapper *from)
{
    dv_cell parts = members_of(from, from->value, 2);
    dv_cell id = members_of(from, member(&parts, "$id"), 1);
    return add_string(from, member(&parts, "$ref")) &&
           add_hex(from->out, text_of(from, member(&id, "$oid"), DV_TEXT), sizeof(bson_oid_t));
}

static bool read_one(const wrapper *from)
{
    int64_t one;
    return integer_of(from, from->value, 1, 1, &one);
}

static bool read_true(const wrapper *from)
{
    return from->value->tag == DV_BOOL && from->value->integer;
}

typedef struct form {
    const char *key, *other_key;
    bson_type_t type;
    bool (*read)(const wrapper *from);
} form;

static const form forms[] = {
    {"$oid", NULL, BSON_TYPE_OID, read_oid},
    {"$date", NULL, BSON_TYPE_DATE_TIME, read_date},
    {"$numberInt", NULL, BSON_TYPE_INT32, read_int32},
    {"$numberLong", NULL, BSON_TYPE_INT64, read_int64},
    {"$numberDouble", NULL, BSON_TYPE_DOUBLE, read_double},
    {"$numberDecimal", NULL, BSON_TYPE_DECIMAL128, read_decimal},
    {"$binary", NULL, BSON_TYPE_BINARY, read_binary},
    {"$binary", "$type", BSON_TYPE_BINARY, read_old_binary},
    {"$uuid", NULL, BSON_TYPE_BINARY, read_uuid},
    {"$symbol", NULL, BSON_TYPE_SYMBOL, read_string},
    {"$code", NULL, BSON_TYPE_CODE, read_string},
    {"$code", "$scope", BSON_TYPE_CODEWSCOPE, read_scoped_code},
    {"$timestamp", NULL, BSON_TYPE_TIMESTAMP, read_timestamp},
    {"$regularExpression", NULL, BSON_TYPE_REGEX, read_regex},
    {"$regex", "$options", BSON_TYPE_REGEX, read_old_regex},
    {"$dbPointer", NULL, BSON_TYPE_DBPOINTER, read_pointer},
    {"$minKey", NULL, BSON_TYPE_MINKEY, read_one},
    {"$maxKey", NULL, BSON_TYPE_MAXKEY, read_one},
    {"$undefined", NULL, BSON_TYPE_UNDEFINED, read_true},
};

/* If the object at the lexer has just the keys of a wrapper, takes it and returns its form. */
static const form *take_wrapper(wrapper *found)
{
    dv_json_lexer ahead = *found->lexer;
    ahead.at++;
    if (dv_json_peek(&ahead) != '"' || ahead.at[1] != '$')
        return NULL;
    ahead = *found->lexer;
    if (!dv_json_unpack(&ahead, &found->members))
        return NULL;
    for (const form *shape = forms; shape < forms + G_N_ELEMENTS(forms); shape++) {
        if (found->members.size != (shape->other_key ? 4 : 2) ||
            member(&found->members, shape->key)->tag == DV_UNSET ||
            (shape->other_key && member(&found->members, shape->other_key)->tag == DV_UNSET))
            continue;
        found->value = &found->members.items[1];
        *found->lexer = ahead;
        return shape;
    }
    return NULL;
}

static bson_type_t fail(dv_json_lexer *lexer, const char *problem)
{
    lexer->problem = problem;
    return BSON_TYPE_EOD;
}

static bson_type_t add_group(dv_json_lexer *lexer, bool keyed, dv_buffer *out)
{
    dv_json_group group;
    if (!dv_json_open(lexer, &group))
        return BSON_TYPE_EOD;
    size_t start = dv_bson_begin(out);
    for (uint32_t index = 0; dv_json_next(lexer, &group); index++) {
        dv_slice key = {0};
        if (keyed && !dv_json_key(lexer, &key))
            return BSON_TYPE_EOD;
        if (keyed && memchr(key.data, '\0', key.size))
            return fail(lexer, "a key holds U+0000, which BSON cannot keep");
        size_t item = keyed ? dv_bson_begin_member(out, key) : dv_bson_begin_item(out, index);
        if (!dv_bson_end_member(out, item, dv_bson_add_json(lexer, out)))
            return BSON_TYPE_EOD;
    }
    dv_bson_end(out, start);
    return lexer->problem ? BSON_TYPE_EOD : keyed ? BSON_TYPE_DOCUMENT : BSON_TYPE_ARRAY;
}

bson_type_t dv_bson_add_json(dv_json_lexer *lexer, dv_buffer *out)
{
    int next = dv_json_peek(lexer);
    wrapper found = {.lexer = lexer, .out = out};
    const form *shape = next == '{' ? take_wrapper(&found) : NULL;
    if (shape && !shape->read(&found))
        return fail(lexer,
                    "a wrapper such as $oid, $date or $numberLong holds no value of its type");
    if (shape)
        return shape->type;
    if (next == '{' || next == '[')
        return add_group(lexer, next == '{', out);
    dv_cell cell;
    if (!dv_json_value(lexer, &cell))
        return BSON_TYPE_EOD;
    bson_type_t type = dv_bson_add_scalar(out, &cell);
    return type ? type : fail(lexer, "no BSON type keeps a number's digits; write it as a string");
}

bool dv_extended_unwrap(dv_cell *cell, dv_arena *arena)
{
    dv_json_lexer lexer = dv_json_lex(dv_cell_slice(cell), 0, arena);
    dv_buffer out = {0};
    wrapper found = {.lexer = &lexer, .out = &out};
    const form *shape = dv_json_peek(&lexer) == '{' ? take_wrapper(&found) : NULL;
    if (!shape)
        return false;
    size_t start = dv_bson_begin(&out);
    dv_bson_end_member(&out, dv_bson_begin_box(&out), shape->type);
    bool valid = shape->read(&found);
    dv_bson_end(&out, start);
    dv_cell box = dv_buffer_to_cell(&out, DV_BSON, arena);
    bson_iter_t value;
    if (!valid || !dv_bson_unbox(&box, &value))
        return false;
    *cell = dv_bson_cell(&value, arena);
    return true;
}
