/* Cells as BSON. libbson's appenders want a bson_t for each level, and cannot take bytes back. */
#include <math.h>

#include "codec/json/bson.h"
#include "codec/json/nested.h"
#include "codec/number.h"
#include "codec/real.h"

/* Any decimal of so many digits survives a normal double. */
#define SAFE_DOUBLE_DIGITS 15
#define MAX_NUMERAL 128

bson_type_t dv_bson_add_int32(dv_buffer *out, int32_t value)
{
    uint32_t stored = GUINT32_TO_LE((uint32_t)value);
    dv_buffer_add(out, &stored, sizeof stored);
    return BSON_TYPE_INT32;
}

bson_type_t dv_bson_add_int64(dv_buffer *out, int64_t value)
{
    uint64_t stored = GUINT64_TO_LE((uint64_t)value);
    dv_buffer_add(out, &stored, sizeof stored);
    return BSON_TYPE_INT64;
}

bson_type_t dv_bson_add_double(dv_buffer *out, double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    dv_bson_add_int64(out, bits);
    return BSON_TYPE_DOUBLE;
}

bson_type_t dv_bson_add_string(dv_buffer *out, dv_slice text)
{
    dv_bson_add_int32(out, (int32_t)text.size + 1);
    dv_buffer_add(out, text.data, text.size);
    dv_buffer_add_byte(out, '\0');
    return BSON_TYPE_UTF8;
}

bson_type_t dv_bson_add_binary(dv_buffer *out, bson_subtype_t subtype, dv_slice bytes)
{
    bool sized_twice = subtype == BSON_SUBTYPE_BINARY_DEPRECATED;
    dv_bson_add_int32(out, (int32_t)bytes.size + (sized_twice ? 4 : 0));
    dv_buffer_add_byte(out, (char)subtype);
    if (sized_twice)
        dv_bson_add_int32(out, (int32_t)bytes.size);
    dv_buffer_add(out, bytes.data, bytes.size);
    return BSON_TYPE_BINARY;
}

/* Copies the digits of a numeral from its first to its last that is not zero, and counts them. */
static int significant_digits(const char *numeral, char digits[static MAX_NUMERAL])
{
    int count = 0;
    for (; *numeral && *numeral != 'e' && *numeral != 'E'; numeral++) {
        if (g_ascii_isdigit(*numeral) && (count > 0 || *numeral != '0'))
            digits[count++] = *numeral;
    }
    while (count > 0 && digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
    return count;
}

static bool same_digits(const char *numeral, const char *other)
{
    char digits[MAX_NUMERAL], others[MAX_NUMERAL];
    significant_digits(numeral, digits);
    significant_digits(other, others);
    return strcmp(digits, others) == 0;
}

static bool terminate(dv_slice numeral, char text[static MAX_NUMERAL])
{
    if (numeral.size >= MAX_NUMERAL)
        return false;
    *(char *)mempcpy(text, numeral.data, numeral.size) = '\0';
    return true;
}

bson_type_t dv_bson_add_decimal(dv_buffer *out, dv_slice numeral)
{
    char text[MAX_NUMERAL], kept[BSON_DECIMAL128_STRING];
    bson_decimal128_t decimal;
    if (!terminate(numeral, text) || !bson_decimal128_from_string(text, &decimal))
        return BSON_TYPE_EOD;
    /* libbson wraps an exponent that is too long for its own integers. */
    const char *exponent = strpbrk(text, "eE");
    bson_decimal128_to_string(&decimal, kept);
    if ((exponent && strlen(exponent) > strlen("e-00000")) || !same_digits(text, kept))
        return BSON_TYPE_EOD;
    dv_bson_add_int64(out, (int64_t)decimal.low);
    dv_bson_add_int64(out, (int64_t)decimal.high);
    return BSON_TYPE_DECIMAL128;
}

/* Whether `value`, printed to as many digits as `text` has, is `text` again. */
static bool double_keeps(const char *text, double value)
{
    char digits[MAX_NUMERAL], printed[MAX_NUMERAL + DV_REAL_MARKS];
    int count = significant_digits(text, digits);
    if (count == 0 || (count <= SAFE_DOUBLE_DIGITS && isnormal(value)))
        return true;
    *dv_real_write(printed, value, count) = '\0';
    return same_digits(text, printed);
}

static bson_type_t add_integer(dv_buffer *out, int64_t value)
{
    if (value < INT32_MIN || value > INT32_MAX)
        return dv_bson_add_int64(out, value);
    return dv_bson_add_int32(out, (int32_t)value);
}

/* Few digits and no exponent: both they and their power of ten are exact as doubles. */
static bson_type_t add_short_numeral(dv_buffer *out, dv_slice numeral)
{
    if (numeral.size == 0 || numeral.size > SAFE_DOUBLE_DIGITS)
        return BSON_TYPE_EOD;
    bool negative = numeral.data[0] == '-';
    int64_t digits = 0;
    size_t point = 0;
    for (size_t i = negative; i < numeral.size; i++) {
        if (dv_is_digit(numeral.data[i]))
            digits = digits * 10 + (numeral.data[i] - '0');
        else if (numeral.data[i] == '.' && i > 0)
            point = i;
        else
            return BSON_TYPE_EOD;
    }
    if (point == 0)
        return add_integer(out, negative ? -digits : digits);
    double real = (double)digits / (double)dv_powers_of_ten[numeral.size - point - 1];
    return dv_bson_add_double(out, negative ? -real : real);
}

static bson_type_t add_numeral(dv_buffer *out, dv_slice numeral)
{
    bson_type_t type = add_short_numeral(out, numeral);
    char text[MAX_NUMERAL];
    if (type != BSON_TYPE_EOD || !terminate(numeral, text))
        return type;
    double real;
    int64_t integer;
    if (!strpbrk(text, ".eE")) {
        if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &integer, NULL))
            return add_integer(out, integer);
    } else if (dv_real_read(text, numeral.size, false, &real) && double_keeps(text, real)) {
        return dv_bson_add_double(out, real);
    }
    return dv_bson_add_decimal(out, numeral);
}

bson_type_t dv_bson_add_scalar(dv_buffer *out, const dv_cell *cell)
{
    switch (cell->tag) {
    case DV_TEXT:
        return dv_bson_add_string(out, dv_cell_slice(cell));
    case DV_NUMERAL:
        return add_numeral(out, dv_cell_slice(cell));
    case DV_BOOL:
        dv_buffer_add_byte(out, (char)cell->integer);
        return BSON_TYPE_BOOL;
    default:
        return BSON_TYPE_NULL;
    }
}

size_t dv_bson_begin(dv_buffer *out)
{
    dv_bson_add_int32(out, 0);
    return out->size - 4;
}

void dv_bson_end(dv_buffer *out, size_t start)
{
    dv_buffer_add_byte(out, '\0');
    uint32_t size = GUINT32_TO_LE((uint32_t)(out->size - start));
    memcpy(out->data + start, &size, sizeof size);
}

size_t dv_bson_begin_member(dv_buffer *out, dv_slice key)
{
    size_t start = out->size;
    dv_buffer_add_byte(out, BSON_TYPE_EOD);
    dv_buffer_add(out, key.data, key.size);
    dv_buffer_add_byte(out, '\0');
    return start;
}

size_t dv_bson_begin_item(dv_buffer *out, uint32_t index)
{
    size_t start = out->size;
    char *type = dv_buffer_reserve(out, DV_NUMBER_TEXT_MAX);
    char *end = dv_put_unsigned(type + 1, index);
    *type = BSON_TYPE_EOD;
    *end = '\0';
    out->size += (size_t)(end + 1 - type);
    return start;
}

static bson_type_t add_json(dv_slice text, dv_buffer *out, dv_error *err)
{
    dv_arena arena = {0};
    dv_json_lexer lexer = dv_json_lex(text, 0, &arena);
    bson_type_t type = dv_bson_add_json(&lexer, out);
    if (type == BSON_TYPE_EOD || !dv_json_finish(&lexer)) {
        dv_reject(err, "not valid Extended JSON: %s", lexer.problem);
        type = BSON_TYPE_EOD;
    }
    dv_arena_clear(&arena);
    return type;
}

/* Formats a scalar, and gives its text without JSON's quotes. */
static bool spell(const dv_formatter *scalars, const dv_cell *cell, dv_buffer *room, dv_slice *text,
                  dv_error *err)
{
    if (!scalars->format(scalars, cell, room, err))
        return false;
    *text = dv_buffer_slice(room);
    if (text->size >= 2 && text->data[0] == '"')
        *text = (dv_slice){text->data + 1, text->size - 2};
    return true;
}

static bson_type_t add_spelled(const dv_formatter *scalars, const dv_cell *cell, dv_buffer *out,
                               dv_error *err)
{
    dv_buffer room = {0};
    dv_slice text;
    bson_type_t type = BSON_TYPE_EOD;
    if (spell(scalars, cell, &room, &text, err)) {
        if (cell->tag == DV_DECIMAL || cell->tag == DV_NUMERAL)
            type = dv_bson_add_decimal(out, text);
        if (type == BSON_TYPE_EOD)
            type = dv_bson_add_string(out, text);
    }
    dv_buffer_clear(&room);
    return type;
}

/* By its digits: the float 0.1 is not the double 0.1. */
static bson_type_t add_float(dv_buffer *out, double value)
{
    char text[DV_NUMBER_TEXT_MAX];
    if (isfinite(value))
        dv_real_read(text, (size_t)(dv_put_real(text, value, true, DV_EXPONENTS_RARE) - text),
                     false, &value);
    return dv_bson_add_double(out, value);
}

static bool begin_entry(const dv_formatter *scalars, const dv_cell *key, dv_buffer *out,
                        dv_error *err)
{
    dv_buffer room = {0};
    dv_slice text = dv_cell_slice(key);
    bool valid = key->tag == DV_TEXT || spell(scalars, key, &room, &text, err);
    if (valid && text.size > 0 && memchr(text.data, '\0', text.size))
        valid = dv_reject(err, "a key holds U+0000, which BSON cannot keep; unload it as JSON");
    if (valid)
        dv_bson_begin_member(out, text);
    dv_buffer_clear(&room);
    return valid;
}

static bson_type_t add_group(const dv_formatter *scalars, const dv_type *type, const dv_cell *cell,
                             dv_buffer *out, dv_error *err)
{
    bool typed = type && dv_type_is_nested(type) && type->part_count > 0;
    bool named = typed && type->kind == DV_KIND_STRUCT && cell->size <= type->part_count;
    size_t start = dv_bson_begin(out);
    for (uint32_t i = 0; i < cell->size; i++) {
        size_t member = out->size;
        if (cell->tag == DV_PAIRS && !begin_entry(scalars, &cell->items[i++], out, err))
            return BSON_TYPE_EOD;
        if (cell->tag == DV_ITEMS && named)
            dv_bson_begin_member(out, dv_slice_of(type->part_names[i]));
        else if (cell->tag == DV_ITEMS)
            dv_bson_begin_item(out, i);
        const dv_type *part = typed ? type->parts[i % type->part_count] : NULL;
        bson_type_t written = dv_bson_add_cell(scalars, part, &cell->items[i], out, err);
        if (!dv_bson_end_member(out, member, written))
            return BSON_TYPE_EOD;
    }
    dv_bson_end(out, start);
    return named || cell->tag == DV_PAIRS ? BSON_TYPE_DOCUMENT : BSON_TYPE_ARRAY;
}

static bson_type_t add_encoded(const dv_cell *cell, dv_buffer *out)
{
    bson_iter_t value;
    bool boxed = dv_bson_unbox(cell, &value);
    dv_slice raw = boxed ? dv_bson_raw(&value) : dv_cell_slice(cell);
    dv_buffer_add(out, raw.data, raw.size);
    return boxed ? bson_iter_type(&value) : BSON_TYPE_DOCUMENT;
}

static bool to_millis(const dv_cell *cell, int64_t *millis)
{
    if (cell->tag == DV_DATE)
        return !__builtin_mul_overflow(cell->integer, 86400000, millis);
    /* Counted from the side nearer to 1970, so that the earliest date does not overflow. */
    int early = cell->integer < 0;
    return cell->nanos % 1000000 == 0 &&
           !__builtin_mul_overflow(cell->integer + early, 1000, millis) &&
           !__builtin_add_overflow(*millis, (int)(cell->nanos / 1000000) - early * 1000, millis);
}

bson_type_t dv_bson_add_date(dv_buffer *out, const dv_cell *cell)
{
    int64_t millis;
    if (!to_millis(cell, &millis))
        return BSON_TYPE_EOD;
    dv_bson_add_int64(out, millis);
    return BSON_TYPE_DATE_TIME;
}

static bool is_narrow(const dv_type *type, int64_t value)
{
    return type && type->kind == DV_KIND_INTEGER && type->max > 0 && type->max <= INT32_MAX &&
           value >= INT32_MIN && value <= INT32_MAX;
}

static bson_type_t add_object_id(dv_slice hex, dv_buffer *out, dv_error *err)
{
    bson_oid_t id;
    if (hex.size != 2 * sizeof id || !bson_oid_is_valid(hex.data, hex.size)) {
        dv_reject(err, "expected an ObjectId's 24 hexadecimal digits");
        return BSON_TYPE_EOD;
    }
    bson_oid_init_from_string(&id, hex.data);
    dv_buffer_add(out, &id, sizeof id);
    return BSON_TYPE_OID;
}

bson_type_t dv_bson_add_cell(const dv_formatter *scalars, const dv_type *type, const dv_cell *cell,
                             dv_buffer *out, dv_error *err)
{
    switch (cell->tag) {
    case DV_UNSET:
    case DV_NULL:
    case DV_BOOL:
        return dv_bson_add_scalar(out, cell);
    case DV_TEXT:
        if (type && type->flags & DV_TYPE_OBJECT_ID)
            return add_object_id(dv_cell_slice(cell), out, err);
        return dv_bson_add_string(out, dv_cell_slice(cell));
    case DV_INT:
        if (is_narrow(type, cell->integer))
            return dv_bson_add_int32(out, (int32_t)cell->integer);
        return dv_bson_add_int64(out, cell->integer);
    case DV_FLOAT:
        return add_float(out, cell->real);
    case DV_DOUBLE:
        return dv_bson_add_double(out, cell->real);
    case DV_DATE:
    case DV_TIMESTAMP:
        if (dv_bson_add_date(out, cell) == BSON_TYPE_EOD)
            break;
        return BSON_TYPE_DATE_TIME;
    case DV_BLOB:
        return dv_bson_add_binary(out, BSON_SUBTYPE_BINARY, dv_cell_slice(cell));
    case DV_UUID:
        return dv_bson_add_binary(out, BSON_SUBTYPE_UUID, dv_cell_slice(cell));
    case DV_JSON:
        return add_json(dv_cell_slice(cell), out, err);
    case DV_BSON:
        return add_encoded(cell, out);
    case DV_ITEMS:
    case DV_PAIRS:
        return add_group(scalars, type, cell, out, err);
    default:
        break;
    }
    return add_spelled(scalars, cell, out, err);
}
