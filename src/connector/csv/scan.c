#include "connector/csv/scan.h"

#include "codec/digits.h"
#include "core/bounds.h"

/* The largest field, with room for escapes, and short of the largest record. */
#define MAX_QUOTED_BYTES ((DV_MAX_FIELD_BYTES + DV_MAX_RECORD_BYTES) / 2)

/* The size of the line ending at `offset`, or 0. */
static size_t ending_at(const dv_csv_dialect *dialect, dv_slice bytes, size_t offset, bool at_end)
{
    if (dialect->newline.size > 0)
        return dv_csv_has(bytes, offset, dialect->newline) ? dialect->newline.size : 0;
    if (offset == bytes.size)
        return 0;
    if (bytes.data[offset] != '\r')
        return bytes.data[offset] == '\n';
    if (offset + 1 == bytes.size)
        return at_end;
    return bytes.data[offset + 1] == '\n' ? 2 : 1;
}

static bool ends_field(const dv_csv_dialect *dialect, dv_slice bytes, size_t offset, bool at_end)
{
    return offset == bytes.size || dv_csv_has(bytes, offset, dialect->delimiter) ||
           ending_at(dialect, bytes, offset, at_end) > 0;
}

static size_t skip_blanks(const dv_csv_dialect *dialect, dv_slice bytes, size_t offset)
{
    while (!ends_field(dialect, bytes, offset, true) &&
           (bytes.data[offset] == ' ' || bytes.data[offset] == '\t'))
        offset++;
    return offset;
}

static size_t next_mark(const dv_csv_dialect *dialect, dv_slice bytes, size_t offset)
{
    while (offset < bytes.size && !dialect->marks[(uint8_t)bytes.data[offset]])
        offset++;
    return offset;
}

/* The size of the escape at `offset` with what it escapes, or 0 where it is ordinary. */
static size_t escape_at(const dv_csv_dialect *dialect, dv_slice bytes, size_t offset, bool quoted)
{
    if (!dv_csv_has(bytes, offset, dialect->escape))
        return 0;
    size_t size = dialect->escape.size;
    if (quoted && dv_csv_has(bytes, offset + size, dialect->quote))
        return size + dialect->quote.size;
    if (dialect->escaping == DV_CSV_ESCAPE_QUOTES)
        return quoted && dv_csv_has(bytes, offset + size, dialect->escape) ? 2 * size : 0;
    if (dv_csv_has(bytes, offset + size, dialect->escape))
        return 2 * size;
    return offset + size < bytes.size ? size + 1 : 0;
}

dv_csv_row dv_csv_scan_line(const dv_csv_dialect *dialect, dv_slice bytes, size_t offset,
                            bool at_end)
{
    for (; (offset = next_mark(dialect, bytes, offset)) < bytes.size; offset++) {
        size_t ending = ending_at(dialect, bytes, offset, at_end);
        if (ending > 0)
            return (dv_csv_row){DV_CSV_COMMENT, .size = offset + ending, .terminated = true};
    }
    return (dv_csv_row){at_end ? DV_CSV_COMMENT : DV_CSV_NEEDS_MORE, .size = bytes.size};
}

static size_t unquoted_end(const dv_csv_dialect *dialect, dv_slice bytes, size_t offset,
                           bool at_end, bool *loose_quote)
{
    for (;;) {
        offset = next_mark(dialect, bytes, offset);
        if (ends_field(dialect, bytes, offset, at_end))
            return offset;
        *loose_quote |= dv_csv_has(bytes, offset, dialect->quote);
        size_t escape = escape_at(dialect, bytes, offset, false);
        offset += MAX(escape, 1);
    }
}

/* The first place from `offset` on where `token` may start, or the size. */
static size_t find(dv_slice bytes, size_t offset, dv_slice token)
{
    const char *found =
        token.size > 0 ? memchr(bytes.data + offset, token.data[0], bytes.size - offset) : NULL;
    return found ? (size_t)(found - bytes.data) : bytes.size;
}

/* Sets `end` after the quote that closes the one at `start`, or to where the search ended. */
static dv_csv_kind quoted_end(const dv_csv_dialect *dialect, dv_slice bytes, size_t start,
                              bool at_end, size_t *end)
{
    dv_slice quote = dialect->quote;
    size_t offset = start + quote.size;
    for (size_t next_quote = start;;) {
        next_quote = next_quote < offset ? find(bytes, offset, quote) : next_quote;
        *end = offset = find((dv_slice){bytes.data, next_quote}, offset, dialect->escape);
        if (offset - start > MAX_QUOTED_BYTES)
            return DV_CSV_ENDLESS_QUOTE;
        if (offset == bytes.size)
            return at_end ? DV_CSV_UNCLOSED_QUOTE : DV_CSV_NEEDS_MORE;
        if (!dv_csv_has(bytes, offset, quote)) {
            size_t escape = escape_at(dialect, bytes, offset, true);
            offset += MAX(escape, 1);
        } else if (dialect->doubles_quotes && dv_csv_has(bytes, offset + quote.size, quote)) {
            offset += 2 * quote.size;
        } else {
            break;
        }
    }
    *end = offset + quote.size;
    offset = skip_blanks(dialect, bytes, *end);
    if (ends_field(dialect, bytes, offset, at_end))
        return DV_CSV_RECORD;
    /* What follows may be the first part of a delimiter, quote or line ending. */
    size_t longest = MAX(dialect->delimiter.size, MAX(quote.size, dialect->newline.size));
    bool may_be_cut = bytes.size - offset < MAX(longest, 2);
    return may_be_cut && !at_end ? DV_CSV_NEEDS_MORE : DV_CSV_STRAY_QUOTE;
}

static dv_csv_row bad_quote(const dv_csv_dialect *dialect, dv_slice bytes, bool at_end,
                            dv_csv_row row, dv_slice field)
{
    size_t start = (size_t)(field.data - bytes.data);
    dv_csv_row line = dv_csv_scan_line(dialect, bytes, start, at_end);
    if (line.kind == DV_CSV_NEEDS_MORE)
        return line;
    if (row.kind == DV_CSV_STRAY_QUOTE && start + field.size > line.size)
        row.kind = DV_CSV_UNCLOSED_QUOTE;
    row.size = line.size;
    row.terminated = line.terminated;
    return row;
}

/* `content` is the row without its line ending. */
static void classify(const dv_csv_dialect *dialect, dv_slice content, dv_csv_row *row)
{
    if (content.size == (row->count - 1) * dialect->delimiter.size)
        row->kind = row->count == 1 ? DV_CSV_EMPTY_LINE : DV_CSV_ONLY_DELIMITERS;
    size_t spaces = 0;
    while (spaces < content.size && content.data[spaces] == ' ')
        spaces++;
    row->only_spaces = row->count == 1 && spaces == content.size;
}

static bool holds(dv_slice text, dv_slice token)
{
    return find(text, 0, token) < text.size;
}

/* Looks a piece at a time, so that it costs no more than the first line is long. */
static bool may_hold_ending(const dv_csv_dialect *dialect, dv_slice bytes)
{
    for (size_t offset = 0; offset < bytes.size; offset += DV_KIB) {
        dv_slice piece = {bytes.data + offset, MIN(bytes.size - offset, DV_KIB)};
        if (dialect->newline.size > 0
                ? holds(piece, dialect->newline)
                : holds(piece, dv_slice_of("\n")) || holds(piece, dv_slice_of("\r")))
            return true;
    }
    return false;
}

dv_csv_row dv_csv_scan(const dv_csv_dialect *dialect, dv_slice bytes, bool at_end, dv_slice *fields,
                       size_t room)
{
    /* A long line whose end is not in sight is not worth walking field by field. */
    if (bytes.size > DV_KIB && !at_end && !may_hold_ending(dialect, bytes))
        return (dv_csv_row){.kind = DV_CSV_NEEDS_MORE};
    if (dv_csv_has(bytes, 0, dialect->comment))
        return dv_csv_scan_line(dialect, bytes, 0, at_end);
    dv_csv_row row = {.kind = DV_CSV_RECORD};
    size_t offset = 0;
    for (;; offset += dialect->delimiter.size) {
        size_t start = dialect->trim_leading ? skip_blanks(dialect, bytes, offset) : offset;
        size_t end;
        if (dv_csv_has(bytes, start, dialect->quote)) {
            row.kind = quoted_end(dialect, bytes, start, at_end, &end);
            offset = skip_blanks(dialect, bytes, end);
        } else {
            offset = end = unquoted_end(dialect, bytes, start, at_end, &row.loose_quote);
        }
        dv_slice field = {bytes.data + start, end - start};
        if (row.count < room)
            fields[row.count] = field;
        row.count++;
        if (row.kind == DV_CSV_NEEDS_MORE)
            return row;
        if (row.kind != DV_CSV_RECORD)
            return bad_quote(dialect, bytes, at_end, row, field);
        if (!dv_csv_has(bytes, offset, dialect->delimiter))
            break;
    }
    row.size = offset + ending_at(dialect, bytes, offset, at_end);
    row.terminated = row.size > offset;
    classify(dialect, (dv_slice){bytes.data, offset}, &row);
    if (!row.terminated && !at_end)
        row.kind = DV_CSV_NEEDS_MORE;
    return row;
}

static char sequence_byte(char letter)
{
    const char *letters = DV_CSV_SEQUENCE_LETTERS;
    const char *found = letter ? strchr(letters, letter) : NULL;
    return (char)(found ? DV_CSV_SEQUENCE_BYTES[found - letters] : letter);
}

/* Makes each pair of a quote of one byte into one, a word at a time. */
static dv_slice undouble(dv_slice text, char quote, dv_arena *arena)
{
    char *out = dv_arena_alloc(arena, text.size + sizeof(uint64_t));
    size_t size = 0;
    for (size_t i = 0; i < text.size;) {
        uint64_t word = dv_load_word(text.data + i), others = word ^ DV_EVERY_BYTE((uint8_t)quote);
        uint64_t quotes = (others - DV_EVERY_BYTE(1)) & ~others & DV_EVERY_BYTE(0x80);
        size_t through_first = (size_t)__builtin_ctzll(quotes | UINT64_C(1) << 63) / 8 + 1;
        dv_store_word(out + size, word);
        size += MIN(through_first, text.size - i);
        i += through_first + (quotes != 0);
    }
    return (dv_slice){out, size};
}

static dv_slice unescape(const dv_csv_dialect *dialect, dv_slice text, bool quoted, dv_arena *arena)
{
    if (quoted && dv_csv_only_doubles(dialect))
        return undouble(text, dialect->quote.data[0], arena);
    char *out = dv_arena_alloc(arena, text.size);
    size_t size = 0;
    for (size_t i = 0; i < text.size;) {
        if (!dialect->marks[(uint8_t)text.data[i]]) {
            out[size++] = text.data[i++];
            continue;
        }
        size_t taken = escape_at(dialect, text, i, quoted);
        if (taken > 0) {
            i += dialect->escape.size;
            taken -= dialect->escape.size;
            if (taken == 1 && dialect->escaping == DV_CSV_ESCAPE_SEQUENCES) {
                out[size++] = sequence_byte(text.data[i++]);
                continue;
            }
        } else if (quoted && dv_csv_has(text, i, dialect->quote)) {
            taken = dialect->quote.size;
            i += taken;
        } else if (quoted && dialect->normalizes_newlines &&
                   (taken = ending_at(dialect, text, i, true)) > 0) {
            out[size++] = '\n';
            i += taken;
            continue;
        } else {
            taken = 1;
        }
        while (taken-- > 0 && i < text.size)
            out[size++] = text.data[i++];
    }
    return (dv_slice){out, size};
}

dv_slice dv_csv_text(const dv_csv_dialect *dialect, dv_slice field, dv_arena *arena)
{
    dv_slice quote = dialect->quote;
    if (dv_csv_has(field, 0, quote)) {
        field = (dv_slice){field.data + quote.size, field.size - 2 * quote.size};
        if (dialect->normalizes_newlines || holds(field, quote) || holds(field, dialect->escape))
            field = unescape(dialect, field, true, arena);
        field = dv_csv_trim(field, dialect->trim_quoted_leading, dialect->trim_quoted_trailing);
    } else {
        field = dv_csv_trim(field, dialect->trim_leading, dialect->trim_trailing);
        if (dialect->escaping != DV_CSV_ESCAPE_QUOTES && holds(field, dialect->escape))
            field = unescape(dialect, field, false, arena);
    }
    if (dialect->guards_formulas && dv_csv_is_formula(field) && field.data[0] == '\'')
        field = dv_slice_from(field, 1);
    return field;
}

dv_cell dv_csv_value(const dv_csv_dialect *dialect, dv_slice field, dv_arena *arena)
{
    if (dialect->escaping == DV_CSV_ESCAPE_SEQUENCES && dv_csv_has(field, 0, dialect->escape) &&
        dv_slice_is(dv_slice_from(field, dialect->escape.size), "N"))
        return (dv_cell){.tag = DV_NULL};
    dv_slice text = dv_csv_text(dialect, field, arena);
    if (text.size > 0)
        return dv_bytes_cell(DV_TEXT, text.data, text.size);
    /* Where null has a spelling of its own, nothing is empty text. */
    bool empty =
        dv_csv_has(field, 0, dialect->quote) || dialect->escaping == DV_CSV_ESCAPE_SEQUENCES;
    const char *replacement = empty ? dialect->empty_value : dialect->null_value;
    if (replacement)
        return dv_bytes_cell(DV_TEXT, dv_arena_copy(arena, dv_slice_of(replacement)),
                             strlen(replacement));
    return dv_bytes_cell(empty ? DV_TEXT : DV_NULL, text.data, 0);
}
