#include "codec/json/writer.h"

#include <stdlib.h>

#include "codec/json/nested.h"

/* As in Jackson: past this, the zeros of a plain number would be the bulk of the output. */
#define MAX_PLAIN_EXPONENT 9999

static void add_unit(dv_buffer *out, unsigned unit)
{
    const char *hex = "0123456789ABCDEF";
    char text[] = {'\\',          'u', hex[unit >> 12], hex[unit >> 8 & 15], hex[unit >> 4 & 15],
                   hex[unit & 15]};
    dv_buffer_add(out, text, sizeof text);
}

static void add_escape(dv_buffer *out, unsigned char byte)
{
    static const char letters[] = {
        ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
        ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't',
    };
    if (letters[byte])
        dv_buffer_add(out, (char[]){'\\', letters[byte]}, 2);
    else
        add_unit(out, byte);
}

/* Like dv_json_plain_end, but `text` need not be padded. */
static size_t plain_size(dv_slice text)
{
    size_t blocks = text.size & ~(size_t)15;
    size_t size = (size_t)(dv_json_plain_end(text.data, text.data + blocks) - text.data);
    if (size < blocks)
        return size;
    if (blocks > 0) {
        const char *end = text.data + text.size;
        return (size_t)(dv_json_plain_end(end - 16, end) - text.data);
    }
    while (size < text.size && text.data[size] != '"' && text.data[size] != '\\' &&
           (unsigned char)text.data[size] >= ' ')
        size++;
    return size;
}

static void add_escaped(dv_buffer *out, dv_slice text)
{
    while (text.size > 0) {
        size_t plain = plain_size(text);
        dv_buffer_add(out, text.data, plain);
        if (plain == text.size)
            return;
        add_escape(out, (unsigned char)text.data[plain]);
        text = dv_slice_from(text, plain + 1);
    }
}

void dv_json_add_string(dv_buffer *out, dv_slice text)
{
    dv_buffer_add_byte(out, '"');
    add_escaped(out, text);
    dv_buffer_add_byte(out, '"');
}

static void add_styled_text(dv_buffer *out, dv_slice text, unsigned style)
{
    size_t done = 0;
    for (size_t i = 0; (style & DV_JSON_ASCII) && i < text.size; i++) {
        if ((unsigned char)text.data[i] < 0xC0)
            continue;
        gunichar code = g_utf8_get_char_validated(text.data + i, (gssize)(text.size - i));
        if (code > 0x10FFFF)
            continue;
        add_escaped(out, (dv_slice){text.data + done, i - done});
        done = (size_t)(g_utf8_next_char(text.data + i) - text.data);
        if (code > 0xFFFF)
            add_unit(out, 0xD800 + ((code - 0x10000) >> 10));
        add_unit(out, code > 0xFFFF ? 0xDC00 + (code & 0x3FF) : code);
    }
    add_escaped(out, dv_slice_from(text, done));
}

static void add_styled_string(dv_buffer *out, dv_slice text, unsigned style, bool bare)
{
    if (!bare)
        dv_buffer_add_byte(out, '"');
    add_styled_text(out, text, style);
    if (!bare)
        dv_buffer_add_byte(out, '"');
}

static void add_repeated(dv_buffer *out, char byte, size_t count)
{
    memset(dv_buffer_reserve(out, count), byte, count);
    out->size += count;
}

static void add_line(dv_buffer *out, unsigned level)
{
    dv_buffer_add_byte(out, '\n');
    add_repeated(out, ' ', 2 * (size_t)level);
}

void dv_json_add_key(dv_buffer *out, dv_slice key, unsigned style, unsigned level)
{
    if (style & DV_JSON_INDENT)
        add_line(out, level);
    add_styled_string(out, key, style, style & DV_JSON_UNQUOTED_KEYS);
    dv_buffer_add_text(out, style & DV_JSON_INDENT ? " : " : ":");
}

static void add_plain_number(dv_buffer *out, dv_slice numeral)
{
    g_autofree char *text = g_strndup(numeral.data, numeral.size);
    char *mark = strpbrk(text, "eE");
    long exponent = mark ? strtol(mark + 1, NULL, 10) : 0;
    if (!mark || exponent > MAX_PLAIN_EXPONENT || exponent < -MAX_PLAIN_EXPONENT) {
        dv_buffer_add_text(out, text);
        return;
    }
    *mark = '\0';
    char *digits = text + (text[0] == '-');
    dv_buffer_add(out, text, (size_t)(digits - text));
    char *point = digits + strcspn(digits, ".");
    long whole = point - digits + exponent;
    if (*point)
        memmove(point, point + 1, strlen(point));
    for (; digits[0] == '0' && whole > 1; whole--)
        digits += digits[1] != '\0';
    long count = (long)strlen(digits), before = CLAMP(whole, 0, count);
    dv_buffer_add(out, digits, (size_t)before);
    add_repeated(out, '0', (size_t)(whole <= 0 ? 1 : whole - before));
    dv_buffer_add_text(out, before < count ? "." : "");
    add_repeated(out, '0', (size_t)MAX(-whole, 0));
    dv_buffer_add_text(out, digits + before);
}

static void add_scalar(dv_buffer *out, const dv_cell *cell, unsigned style)
{
    if (cell->tag == DV_TEXT) {
        add_styled_string(out, dv_cell_slice(cell), style, style & DV_JSON_UNQUOTED_NON_FINITE);
    } else if (cell->tag == DV_NUMERAL) {
        if (style & DV_JSON_QUOTED_NUMBERS)
            dv_buffer_add_byte(out, '"');
        if (style & DV_JSON_NO_EXPONENTS)
            add_plain_number(out, dv_cell_slice(cell));
        else
            dv_buffer_add(out, cell->bytes, cell->size);
        if (style & DV_JSON_QUOTED_NUMBERS)
            dv_buffer_add_byte(out, '"');
    } else {
        dv_buffer_add_text(out, cell->tag == DV_NULL ? "null" : cell->integer ? "true" : "false");
    }
}

/* Indents as Jackson does: a key to a line, and arrays on the line where they start. */
static bool copy_group(dv_json_lexer *lexer, bool keyed, unsigned style, unsigned level,
                       dv_buffer *out)
{
    dv_json_group group;
    if (!dv_json_open(lexer, &group))
        return false;
    bool indent = style & DV_JSON_INDENT, empty = true;
    dv_buffer_add_byte(out, keyed ? '{' : '[');
    for (; dv_json_next(lexer, &group); empty = false) {
        if (!empty)
            dv_buffer_add_byte(out, ',');
        dv_slice key;
        if (keyed && !dv_json_key(lexer, &key))
            return false;
        if (keyed)
            dv_json_add_key(out, key, style, level + 1);
        else if (indent)
            dv_buffer_add_byte(out, ' ');
        if (!dv_json_copy(lexer, style, level + keyed, out))
            return false;
    }
    if (indent && keyed && !empty)
        add_line(out, level);
    else if (indent)
        dv_buffer_add_byte(out, ' ');
    dv_buffer_add_byte(out, keyed ? '}' : ']');
    return !lexer->problem;
}

bool dv_json_copy(dv_json_lexer *lexer, unsigned style, unsigned level, dv_buffer *out)
{
    int next = dv_json_peek(lexer);
    if (next == '{' || next == '[')
        return copy_group(lexer, next == '{', style, level, out);
    dv_cell cell;
    if (!dv_json_value(lexer, &cell))
        return false;
    add_scalar(out, &cell, style);
    return true;
}

bool dv_json_strict_value(dv_json_lexer *lexer, dv_cell *cell)
{
    dv_buffer text = {0};
    bool valid = dv_json_copy(lexer, DV_JSON_COMPACT, 0, &text);
    *cell = dv_buffer_to_cell(&text, DV_JSON, lexer->arena);
    return valid;
}

dv_cell dv_buffer_to_cell(dv_buffer *buffer, dv_tag tag, dv_arena *arena)
{
    dv_cell cell = dv_bytes_cell(tag, dv_arena_copy(arena, dv_buffer_slice(buffer)), buffer->size);
    dv_buffer_clear(buffer);
    return cell;
}
