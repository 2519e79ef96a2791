#include "store/mysql/values.h"

#include <math.h>

#include "codec/calendar.h"
#include "codec/scalar_text.h"
#include "store/mysql/types.h"

static const char escapes[256] = {
    ['\0'] = '0', ['\t'] = 't', ['\n'] = 'n', ['\\'] = '\\', ['\''] = '\''};

DV_HOT bool has_byte_below(uint64_t word, uint8_t limit)
{
    return (word - DV_EVERY_BYTE(limit)) & ~word & DV_EVERY_BYTE(0x80);
}

/* Strings and streams share these escapes. Needs twice the text's size. */
static char *put_escaped(char *out, dv_slice text)
{
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= text.size; at += sizeof(uint64_t), out += sizeof(uint64_t)) {
        uint64_t word = dv_load_word(text.data + at);
        if (has_byte_below(word, '\n' + 1) || has_byte_below(word ^ DV_EVERY_BYTE('\\'), 1) ||
            has_byte_below(word ^ DV_EVERY_BYTE('\''), 1))
            break;
        dv_store_word(out, word);
    }
    for (; at < text.size; at++) {
        char escape = escapes[(uint8_t)text.data[at]];
        if (escape)
            *out++ = '\\';
        *out++ = escape ? escape : text.data[at];
    }
    return out;
}

static char *put_value(char *out, const dv_cell *cell)
{
    switch (cell->tag) {
    case DV_BOOL:
    case DV_INT:
        return dv_put_integer(out, cell->integer);
    case DV_FLOAT: /* The server reads a double first, and the shortest float may pass its range. */
        return dv_put_real(out, cell->real, false, DV_EXPONENTS_RARE);
    case DV_TIMESTAMP: {
        char *end = dv_put_date_time(out, cell->integer, cell->nanos);
        *(char *)memchr(out, 'T', (size_t)(end - out)) = ' ';
        return end;
    }
    case DV_TEXT:
    case DV_NUMERAL:
    case DV_BLOB:
    case DV_JSON:
    case DV_BSON:
        return put_escaped(out, dv_cell_slice(cell));
    default: {
        char *end = dv_put_scalar(out, cell, DV_EXPONENTS_RARE);
        return end ? end : out;
    }
    }
}

static char *reserve(dv_buffer *out, const dv_cell *cell)
{
    return dv_buffer_reserve(out, DV_SCALAR_TEXT_MAX +
                                      (dv_cell_has_bytes(cell) ? 2 * (size_t)cell->size : 0));
}

void dv_mysql_add_string(dv_buffer *sql, dv_slice text)
{
    dv_cell cell = dv_bytes_cell(DV_TEXT, text.data, text.size);
    dv_mysql_add_literal(sql, &cell);
}

void dv_mysql_add_literal(dv_buffer *sql, const dv_cell *cell)
{
    char *start = reserve(sql, cell), *out;
    if (dv_cell_is_absent(cell)) {
        out = dv_put_text(start, "NULL");
    } else if (cell->tag == DV_BLOB) {
        out = dv_put_blob(start, dv_cell_slice(cell), DV_BINARY_HEX);
        start[0] = 'X';
        start[1] = *out++ = '\'';
    } else if (cell->tag <= DV_DECIMAL || cell->tag == DV_NUMERAL) {
        out = put_value(start, cell);
    } else {
        *start = '\'';
        out = put_value(start + 1, cell);
        *out++ = '\'';
    }
    sql->size += (size_t)(out - start);
}

void dv_mysql_add_field(dv_buffer *stream, const dv_cell *cell)
{
    char *start = reserve(stream, cell);
    char *out = dv_cell_is_absent(cell) ? dv_put_text(start, "\\N") : put_value(start, cell);
    *out++ = '\t';
    stream->size += (size_t)(out - start);
}

bool dv_mysql_changes_silently(const dv_type *type)
{
    return type->code == DV_MYSQL_MEMBERS || type->code == DV_MYSQL_YEAR ||
           type->code == DV_MYSQL_PADDED || type->code == DV_MYSQL_ROUNDED ||
           type->kind == DV_KIND_VARINT;
}

static bool is_position(const dv_type *type, dv_slice text)
{
    dv_slice number = dv_slice_trim(text);
    for (size_t i = 0; i < number.size; i++)
        if (!dv_is_digit(number.data[i]) && (i > 0 || !strchr("+-", number.data[i])))
            return false;
    g_autofree char *member = g_strdup_printf("'%.*s'", (int)text.size, text.data);
    return number.size > 0 && !strstr(type->name, member);
}

static bool is_rounded(const dv_cell *cell, int scale)
{
    double unit = pow(10, scale), rounded = rint(cell->real * unit) / unit;
    return (cell->tag == DV_FLOAT ? (float)rounded : rounded) != cell->real;
}

static bool is_unsigned_64(const dv_cell *cell)
{
    static const char most[] = "18446744073709551615";
    if (cell->tag == DV_INT)
        return cell->integer >= 0;
    return cell->bytes[0] != '-' &&
           (cell->size < strlen(most) ||
            (cell->size == strlen(most) && memcmp(cell->bytes, most, cell->size) <= 0));
}

const char *dv_mysql_objection(const dv_type *type, const dv_cell *cell)
{
    if (type->kind == DV_KIND_VARINT)
        return is_unsigned_64(cell) ? NULL : "expected an integer from 0 to 18446744073709551615";
    switch (type->code) {
    case DV_MYSQL_MEMBERS:
        return is_position(type, dv_cell_slice(cell)) ? "expected a member, not a number" : NULL;
    case DV_MYSQL_YEAR:
        return cell->integer != 0 && cell->integer < 1901 ? "expected a year from 1901" : NULL;
    case DV_MYSQL_PADDED:
        return cell->size < type->length ? "expected all of its bytes, as zeros would be added"
                                         : NULL;
    case DV_MYSQL_ROUNDED:
        return is_rounded(cell, type->scale) ? "expected no more decimals than it keeps" : NULL;
    default:
        return NULL;
    }
}
