/* Rows to records. A row's values are formatted one after another, and then searched together for
 * what needs quotes; most rows have nothing, and are finished by putting in the delimiters. */
#include "codec/items.h"
#include "connector/csv/parser.h"
#include "core/simd.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct output_column {
    const char *name;
    const dv_formatter *formatter;
    const char *null_text; /* NULL: the dialect's own. */
} output_column;

typedef struct encoder {
    dv_csv_dialect dialect;
    dv_arena arena;
    dv_buffer head;
    output_column *columns;
    size_t count;
    bool special[256];        /* Bytes that need quotes or an escape. */
    bool special_anyhow[256]; /* Those, and what could be taken for the delimiter. */
    bool hides_delimiters;    /* No header of several names will show the delimiter. */
    bool vectorised;
} encoder;

static bool has_special(const bool *special, dv_slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (special[(uint8_t)text.data[i]])
            return true;
    return false;
}

static void add_slice(dv_buffer *out, dv_slice slice)
{
    dv_buffer_add(out, slice.data, slice.size);
}

/* With no branch on where the quotes are, which in short text costs more than the copying. */
static void add_doubling(char quote, dv_slice text, dv_buffer *out)
{
    char *at = dv_buffer_reserve(out, 2 * text.size + 2);
    *at++ = quote;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        at[0] = at[1] = byte;
        at += 1 + (byte == quote);
    }
    *at++ = quote;
    out->size = (size_t)(at - out->data);
}

static void add_quoted(const dv_csv_dialect *dialect, dv_slice text, dv_buffer *out)
{
    if (text.size <= DV_BLOCK && dv_csv_only_doubles(dialect)) {
        add_doubling(*dialect->quote.data, text, out);
        return;
    }
    dv_slice quote = dialect->quote;
    dv_slice escape = dialect->escape.size > 0 ? dialect->escape : quote;
    add_slice(out, quote);
    size_t copied = 0;
    bool verbatim = !dialect->normalizes_newlines && !memchr(text.data, *quote.data, text.size) &&
                    (dialect->escape.size == 0 || !memchr(text.data, *escape.data, text.size));
    for (size_t i = 0; !verbatim && i < text.size; i++) {
        if (!dialect->marks[(uint8_t)text.data[i]])
            continue;
        bool is_newline = text.data[i] == '\n' && dialect->normalizes_newlines;
        if (!is_newline && !dv_csv_has(text, i, quote) && !dv_csv_has(text, i, escape))
            continue;
        dv_buffer_add(out, text.data + copied, i - copied);
        add_slice(out, is_newline ? dialect->newline : escape);
        copied = i + is_newline;
    }
    add_slice(out, dv_slice_from(text, copied));
    add_slice(out, quote);
}

/* Unquoted, with an escape before each special byte, and before the first if `guard_start`. */
static void add_escaped(const encoder *self, dv_slice text, bool guard_start, dv_buffer *out)
{
    const dv_csv_dialect *dialect = &self->dialect;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (self->special[(uint8_t)byte] || (i == 0 && guard_start)) {
            const char *bytes = DV_CSV_SEQUENCE_BYTES;
            const char *found = memchr(bytes, byte, sizeof DV_CSV_SEQUENCE_BYTES - 1);
            if (found && dialect->escaping == DV_CSV_ESCAPE_SEQUENCES)
                byte = DV_CSV_SEQUENCE_LETTERS[found - bytes];
            add_slice(out, dialect->escape);
        }
        dv_buffer_add_byte(out, byte);
    }
}

/* False where the text needs quotes and the dialect has none. */
static bool add_field(const encoder *self, dv_slice text, bool first, const bool *special,
                      dv_buffer *out)
{
    const dv_csv_dialect *dialect = &self->dialect;
    bool guard_start = first && (dv_csv_has(text, 0, dialect->comment) ||
                                 dv_csv_has(text, 0, dv_slice_of(BYTE_ORDER_MARK)));
    /* psql takes a line of just this for the end of the data. */
    bool ends_copy = self->count == 1 && dv_slice_is(text, "\\.");
    bool needs_care = guard_start || ends_copy || has_special(special, text);
    if (dialect->escaping == DV_CSV_ESCAPE_SEQUENCES ||
        (dialect->escaping == DV_CSV_ESCAPE_EVERYWHERE && dialect->quote.size == 0))
        add_escaped(self, text, guard_start, out);
    else if (dialect->quote.size > 0 && (needs_care || text.size == 0))
        add_quoted(dialect, text, out);
    else if (!guard_start && !has_special(self->special, text))
        add_slice(out, text);
    else
        return false;
    return true;
}

static bool add_text(const encoder *self, dv_slice text, bool first, const bool *special,
                     dv_buffer *out)
{
    if (!self->dialect.guards_formulas || !dv_csv_is_formula(text))
        return add_field(self, text, first, special, out);
    g_autofree char *guarded = g_malloc(text.size + 1);
    guarded[0] = '\'';
    memcpy(guarded + 1, text.data, text.size);
    return add_field(self, (dv_slice){guarded, text.size + 1}, first, special, out);
}

static bool add_value(const encoder *self, size_t column, const dv_cell *cell, dv_slice text,
                      dv_buffer *out)
{
    const dv_csv_dialect *dialect = &self->dialect;
    const bool *special = self->hides_delimiters ? self->special_anyhow : self->special;
    if (dv_cell_is_absent(cell)) {
        const char *null_text = self->columns[column].null_text;
        if (null_text && *null_text)
            return add_field(self, dv_slice_of(null_text), column == 0, special, out);
        if (!null_text && dialect->escaping == DV_CSV_ESCAPE_SEQUENCES) {
            add_slice(out, dialect->escape);
            dv_buffer_add_byte(out, 'N');
        }
        return true;
    }
    text = dv_csv_trim(text, dialect->trim_leading, dialect->trim_trailing);
    if (text.size == 0 && dialect->empty_value)
        return !*dialect->empty_value ||
               add_field(self, dv_slice_of(dialect->empty_value), column == 0, special, out);
    if (cell->tag == DV_TEXT || cell->tag == DV_BLOB)
        return add_text(self, text, column == 0, special, out);
    return add_field(self, text, column == 0, special, out);
}

/* The offset of the first byte that needs quotes, or at least the size. */
DV_SIMD_INLINE size_t find_special_on(dv_isa isa, dv_slice row, char delimiter, char quote)
{
    size_t offset = 0;
    for (; offset < row.size; offset += DV_BLOCK) {
        const char *block = row.data + offset;
        uint64_t found = dv_match(isa, block, delimiter) | dv_match(isa, block, quote) |
                         dv_match(isa, block, '\n') | dv_match(isa, block, '\r');
        if (found)
            return offset + dv_first_bit(found);
    }
    return offset;
}

DV_SIMD_FUNCTION(size_t, find_special, (dv_slice row, char delimiter, char quote),
                 (row, delimiter, quote))

/* One row on its way out. */
typedef struct draft {
    dv_batch *batch;
    size_t index;
    size_t start;
    size_t *ends;  /* In the output, of each value. A spare byte follows it. */
    size_t simple; /* How many values at the start are known to need nothing else. */
    dv_buffer scratch;
} draft;

static bool format_values(const encoder *self, draft *row, dv_buffer *out)
{
    const dv_cell *cells = dv_batch_row(row->batch, row->index);
    row->simple = self->vectorised ? self->count : 0;
    for (size_t i = 0; i < self->count; i++) {
        const output_column *column = &self->columns[i];
        size_t before = out->size;
        dv_error err;
        if (cells[i].tag == DV_TEXT && column->formatter->keeps_text) {
            dv_buffer_add(out, cells[i].bytes, cells[i].size);
        } else if (!dv_cell_is_absent(&cells[i]) && G_UNLIKELY(!column->formatter->format(
                                                        column->formatter, &cells[i], out, &err))) {
            dv_batch_reject(row->batch, row->index, DV_STAGE_MAPPING, column->name, err.text);
            return false;
        }
        if (out->size == before && (column->null_text || !dv_cell_is_absent(&cells[i])))
            row->simple = MIN(row->simple, i);
        row->ends[i] = out->size;
        dv_buffer_add_byte(out, '\0');
    }
    return true;
}

/* Writes the values that are not simple again. */
static bool rewrite_values(const encoder *self, draft *row, dv_buffer *out)
{
    size_t base = row->simple == 0 ? row->start : row->ends[row->simple - 1] + 1;
    row->scratch.size = 0;
    dv_buffer_add(&row->scratch, out->data + base, out->size - base);
    out->size = base;
    for (size_t i = row->simple, from = base; i < self->count; from = row->ends[i++] + 1) {
        dv_slice text = {row->scratch.data + (from - base), row->ends[i] - from};
        if (i > row->simple)
            add_slice(out, self->dialect.delimiter);
        if (!add_value(self, i, &dv_batch_row(row->batch, row->index)[i], text, out)) {
            dv_batch_reject(row->batch, row->index, DV_STAGE_CONNECTOR, self->columns[i].name,
                            "the value needs quotes; set connector.csv.quote");
            return false;
        }
    }
    return true;
}

static bool encode_row(const encoder *self, draft *row, dv_buffer *out)
{
    const dv_csv_dialect *dialect = &self->dialect;
    if (!format_values(self, row, out))
        return false;
    if (row->simple > 0) {
        char *bytes = out->data, delimiter = *dialect->delimiter.data;
        size_t special = row->start;
        if (bytes[row->start] != *BYTE_ORDER_MARK)
            special += find_special((dv_slice){bytes + row->start, out->size - row->start},
                                    delimiter, *dialect->quote.data);
        size_t simple = 0;
        for (; simple < row->simple && row->ends[simple] < special; simple++)
            bytes[row->ends[simple]] = delimiter;
        row->simple = simple;
    }
    if (row->simple == self->count)
        out->size--;
    else if (!rewrite_values(self, row, out))
        return false;
    if (dialect->newline.size == 1)
        dv_buffer_add_byte(out, *dialect->newline.data);
    else
        add_slice(out, dialect->newline);
    return true;
}

void dv_csv_encode(const dv_encoder *opaque, dv_batch *batch, dv_buffer *out)
{
    const encoder *self = (const encoder *)opaque;
    draft row = {.batch = batch, .ends = g_new(size_t, self->count)};
    for (; row.index < batch->count; row.index++) {
        dv_record *record = &batch->records[row.index];
        row.start = out->size;
        if (record->problem || !encode_row(self, &row, out))
            out->size = row.start;
        record->offset = (uint32_t)row.start;
        record->size = (uint32_t)(out->size - row.start);
    }
    g_free(row.ends);
    dv_buffer_clear(&row.scratch);
}

static void find_special_bytes(encoder *self)
{
    const dv_csv_dialect *dialect = &self->dialect;
    memcpy(self->special, dialect->marks, sizeof self->special);
    if (dialect->escaping == DV_CSV_ESCAPE_QUOTES && dialect->escape.size == 1)
        self->special[(uint8_t)*dialect->escape.data] = false;
    if (dialect->escaping == DV_CSV_ESCAPE_SEQUENCES)
        self->special['\0'] = true;
    memcpy(self->special_anyhow, self->special, sizeof self->special);
    for (const char *other = DV_CSV_DELIMITERS; dialect->auto_delimiter && *other; other++)
        self->special_anyhow[(uint8_t)*other] = true;
    self->hides_delimiters = dialect->auto_delimiter && (!dialect->header || self->count == 1);
    self->vectorised = dv_csv_keeps_values(dialect) && !self->hides_delimiters && self->count > 1 &&
                       dialect->escaping == DV_CSV_ESCAPE_QUOTES && dialect->comment.size == 0 &&
                       dialect->delimiter.size == 1 && dialect->quote.size == 1 &&
                       strchr("\r\n", *dialect->newline.data);
}

static bool write_head(encoder *self, bool bom, dv_error *err)
{
    if (bom)
        dv_buffer_add_text(&self->head, BYTE_ORDER_MARK);
    for (size_t i = 0; self->dialect.header && i < self->count; i++) {
        if (!add_text(self, dv_slice_of(self->columns[i].name), i == 0, self->special_anyhow,
                      &self->head))
            return dv_fail(err, "the name of field %zu needs quotes; set connector.csv.quote",
                           i + 1);
        add_slice(&self->head,
                  i + 1 < self->count ? self->dialect.delimiter : self->dialect.newline);
    }
    return true;
}

static bool set_up(encoder *self, const dv_settings *settings, dv_codec *codec,
                   const dv_column *columns, dv_error *err)
{
    dv_csv_dialect *dialect = &self->dialect;
    if (!dv_csv_dialect_read(dialect, settings, err))
        return false;
    if (self->count == 0 || self->count > dialect->max_columns)
        return dv_fail(err, "expected from 1 to %zu fields (connector.csv.maxColumns), not %zu",
                       dialect->max_columns, self->count);
    dv_csv_heed_name(dialect, dv_setting_list(settings, "url")[0]);
    dv_csv_heed_name(dialect, dv_setting_text(settings, "fileNameFormat"));
    if (dialect->newline.size == 0)
        dialect->newline = dv_slice_of("\n");
    self->columns = dv_arena_new(&self->arena, output_column, self->count);
    for (size_t i = 0; i < self->count; i++) {
        const char *name = columns[i].name;
        const char *null_text = dv_codec_written_null(codec, name, columns[i].type);
        if (!null_text && columns[i].type->kind == DV_KIND_VECTOR &&
            strcmp(dv_setting_text(settings, "nullVector"), "word") == 0)
            null_text = "NULL";
        self->columns[i] = (output_column){
            dv_arena_copy(&self->arena, dv_slice_of(name)),
            dv_codec_formatter(codec, name, columns[i].type, DV_SYNTAX_FIELD),
            null_text ? null_text : dialect->null_value,
        };
    }
    find_special_bytes(self);
    return write_head(self, dv_setting_bool(settings, "bom"), err);
}

dv_encoder *dv_csv_new_encoder(const dv_settings *settings, dv_codec *codec,
                               const dv_column *columns, size_t count, dv_envelope *envelope,
                               dv_error *err)
{
    encoder *self = g_new0(encoder, 1);
    self->count = count;
    if (!set_up(self, settings, codec, columns, err)) {
        dv_csv_free_encoder((dv_encoder *)self);
        return NULL;
    }
    *envelope = (dv_envelope){dv_buffer_slice(&self->head), {"", 0}, {"", 0}};
    return (dv_encoder *)self;
}

void dv_csv_free_encoder(dv_encoder *opaque)
{
    encoder *self = (encoder *)opaque;
    if (!self)
        return;
    dv_arena_clear(&self->arena);
    dv_buffer_clear(&self->head);
    g_free(self);
}
