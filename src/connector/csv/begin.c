/* Reads what comes before a source's first record. */
#include "connector/csv/parser.h"
#include "connector/csv/sniff.h"
#include "core/bounds.h"
#include "core/lines.h"
#include "core/names.h"
#include "core/text.h"

enum {
    EMPTY_ROWS_AUTO,
    EMPTY_ROWS_SKIP,
    EMPTY_ROWS_KEEP,
};

typedef struct reading {
    const dv_opening *opening;
    dv_csv_parser *parser;
    size_t offset;
    size_t blanks;
    bool needs_more;
} reading;

static dv_slice unread(const reading *self)
{
    return dv_slice_from(self->opening->bytes, self->offset);
}

static size_t lines_before(const reading *self, size_t offset)
{
    return dv_count_lines((dv_slice){self->opening->bytes.data, offset});
}

static void skip_lines(reading *self)
{
    const dv_opening *opening = self->opening;
    int64_t count = dv_setting_integer(opening->settings, "skipLines");
    for (; count > 0 && !self->needs_more && (unread(self).size > 0 || !opening->at_end); count--) {
        dv_csv_row line =
            dv_csv_scan_line(&self->parser->dialect, unread(self), 0, opening->at_end);
        self->needs_more = line.kind == DV_CSV_NEEDS_MORE;
        self->offset += line.size;
        self->blanks++;
    }
}

/* Excel reads a first line such as `sep=;` as the delimiter, and some programs write it. */
static void read_separator_line(reading *self)
{
    dv_csv_dialect *dialect = &self->parser->dialect;
    dv_slice key = dv_slice_of("sep="), rest = unread(self);
    if (!dialect->header || !dv_slice_starts_with(rest, key) || rest.size < key.size + 2 ||
        (rest.data[key.size + 1] != '\r' && rest.data[key.size + 1] != '\n'))
        return;
    const char *delimiter =
        memchr(DV_CSV_DELIMITERS, rest.data[key.size], strlen(DV_CSV_DELIMITERS));
    dv_csv_row line = dv_csv_scan_line(dialect, rest, 0, self->opening->at_end);
    if (!delimiter || line.kind == DV_CSV_NEEDS_MORE)
        return;
    if (dialect->auto_delimiter)
        dv_csv_set_delimiter(dialect, (dv_slice){delimiter, 1});
    dialect->auto_delimiter = false;
    self->offset += line.size;
}

/* Scans the first row with any value. Sets `offset` to it; its size is 0 if there is none. */
static dv_csv_row find_first_row(reading *self, size_t *offset, size_t *blanks)
{
    const dv_opening *opening = self->opening;
    for (; *offset < opening->bytes.size; ++*blanks) {
        dv_csv_row row = dv_csv_scan(&self->parser->dialect, dv_slice_from(opening->bytes, *offset),
                                     opening->at_end, NULL, 0);
        self->needs_more = row.kind == DV_CSV_NEEDS_MORE;
        if (self->needs_more || row.kind > DV_CSV_COMMENT ||
            (row.kind == DV_CSV_RECORD && !row.only_spaces))
            return row;
        *offset += row.size;
    }
    self->needs_more = !opening->at_end;
    return (dv_csv_row){0};
}

static bool settle_dialect(reading *self, dv_error *err)
{
    const dv_opening *opening = self->opening;
    dv_csv_dialect *dialect = &self->parser->dialect;
    dv_csv_heed_name(dialect, opening->source->label);

    /* The sample grows until it holds two lines, however wide they are. */
    dv_slice rest = unread(self);
    size_t size = DV_CSV_SAMPLE_BYTES;
    while (size < MIN(rest.size, DV_MAX_FIELD_BYTES) &&
           dv_count_lines((dv_slice){rest.data, size}) < 2)
        size *= 2;
    self->needs_more = rest.size <= size && !opening->at_end && !opening->final;
    if (self->needs_more)
        return true;
    dv_csv_sample sample = {
        {rest.data, MIN(size, rest.size)}, opening->at_end && rest.size <= size, opening->expected};
    dv_csv_finding finding = dv_csv_sniff(dialect, &sample);
    if (finding.ambiguous)
        dv_note(opening->notes, DV_WARNING,
                "%s: more than one delimiter fits, and '%.1s' is used; to choose, set "
                "connector.csv.delimiter",
                opening->source->name, dialect->delimiter.data);
    if (finding.likely_header > 0 && !opening->source->listed &&
        !dv_setting_given(opening->settings, "skipLines")) {
        size_t lines = lines_before(self, self->offset + finding.likely_header);
        return dv_fail(err,
                       "the first line does not have the fields of the lines below, so it looks "
                       "like a title. If line %zu is the header, set connector.csv.skipLines = "
                       "%zu; if the first line is, set it to 0 and check connector.csv.delimiter",
                       lines + 1, lines);
    }
    if (finding.title_size > 0) {
        self->blanks += dv_count_lines((dv_slice){rest.data, finding.title_size});
        self->offset += finding.title_size;
        dv_note(opening->notes, DV_WARNING,
                "%s: the header is on line %zu; the title above it was skipped",
                opening->source->name, lines_before(self, self->offset) + 1);
    }
    return true;
}

/* Points out the signs of two habits that would otherwise change values unnoticed. */
static void review_header(const dv_opening *opening, const dv_csv_parser *parser)
{
    size_t padded = 0, unnamed = 0;
    for (size_t i = 1; i < parser->count; i++) {
        padded += dv_csv_has(parser->names[i], 0, dv_slice_of(" "));
        unnamed += parser->names[i].size == 0 && i + 1 < parser->count;
    }
    if (padded > 0 && padded + 1 == parser->count)
        dv_note(opening->notes, DV_WARNING,
                "%s: the header has a blank after each delimiter. Text keeps such blanks; to drop "
                "them, set connector.csv.ignoreLeadingWhitespaces = true",
                opening->source->name);
    if (unnamed > 0)
        dv_note(opening->notes, DV_WARNING,
                "%s: the header has fields with no name; if the names are on the next line, set "
                "connector.csv.skipLines",
                opening->source->name);
}

static void take_names(dv_csv_parser *parser, dv_slice header, size_t count)
{
    header.data = dv_arena_copy(&parser->arena, header);
    dv_slice *names = dv_arena_new(&parser->arena, dv_slice, count);
    if (header.size > 0)
        dv_csv_scan(&parser->dialect, header, true, names, count);
    for (size_t i = 0; i < count; i++)
        names[i] = dv_csv_text(&parser->dialect, names[i], &parser->arena);
    parser->names = names;
    parser->count = count;
}

static bool read_given_names(dv_csv_parser *parser, const char *given, dv_error *err)
{
    if (parser->dialect.header)
        return dv_fail(err, "connector.csv.fieldNames is for files with no header; set -header "
                            "false, and skip a header with connector.csv.skipLines");
    dv_slice header = {dv_arena_copy(&parser->arena, dv_slice_of(given)), strlen(given)};
    dv_csv_row row =
        *given ? dv_csv_scan(&parser->dialect, header, true, NULL, 0) : (dv_csv_row){0};
    if (!*given || !dv_csv_is_well_formed(&row) || row.size < header.size ||
        row.count > parser->dialect.max_columns)
        return dv_fail(err, "connector.csv.fieldNames: expected one line of names, with the "
                            "file's delimiter between them");
    take_names(parser, header, row.count);
    return true;
}

static bool read_header(reading *self, dv_error *err)
{
    dv_csv_parser *parser = self->parser;
    dv_csv_row row = find_first_row(self, &self->offset, &self->blanks);
    if (self->needs_more)
        return true;
    size_t line = lines_before(self, self->offset) + 1;
    if (!dv_csv_is_well_formed(&row))
        return dv_fail(err,
                       "line %zu: field %zu of the header has a stray or unclosed quote; correct "
                       "it, or set connector.csv.quote, delimiter or skipLines",
                       line, row.count);
    if (row.count > parser->dialect.max_columns)
        return dv_fail(err,
                       "line %zu: the header has %zu fields, and the limit is %zu "
                       "(connector.csv.maxColumns, at most %d)",
                       line, row.count, parser->dialect.max_columns, DV_MAX_COLUMNS);
    dv_slice header = {unread(self).data, row.size};
    if (!dv_is_utf8(header) || memchr(header.data, '\0', header.size))
        return dv_fail(err,
                       "line %zu: the header is not text in the stated encoding; set -encoding to "
                       "the file's, such as windows-1252 or UTF-16LE, or save a spreadsheet as CSV",
                       line);
    take_names(parser, header, row.count);
    review_header(self->opening, parser);
    self->offset += row.size;
    return true;
}

/* Fields are taken by position, so a header that has them in another order would swap values. */
static bool check_header(const reading *self, const dv_slice *declared, size_t count, dv_error *err)
{
    const dv_csv_parser *parser = self->parser;
    if (parser->count != count)
        return dv_fail(err,
                       "the header has %zu fields, and connector.csv.schema has %zu; declare them "
                       "all, or check connector.csv.delimiter",
                       parser->count, count);
    dv_names *names = dv_names_new();
    for (size_t i = 0; i < count; i++)
        dv_names_add(names, declared[i]);
    size_t moved = 0, renamed = 0;
    for (size_t i = count; i-- > 0;) {
        size_t number = dv_names_find(names, parser->names[i]);
        renamed += number == DV_NO_NAME;
        if (number != DV_NO_NAME && !dv_slice_is(declared[i], dv_names_at(names, number)))
            moved = i + 1;
    }
    dv_names_free(names);
    if (moved > 0)
        return dv_fail(err,
                       "field %zu of the header is in another place in connector.csv.schema; "
                       "declare the fields in the file's order",
                       moved);
    if (renamed > 0)
        dv_note(self->opening->notes, DV_WARNING,
                "%s: the header has other names than connector.csv.schema, whose names are used; "
                "if the first line is a record, set -header false",
                self->opening->source->name);
    return true;
}

static bool read_schema(reading *self, const char *const *entries, dv_error *err)
{
    dv_csv_parser *parser = self->parser;
    size_t count = g_strv_length((char **)entries);
    if (!dv_setting_is_null(self->opening->settings, "fieldNames"))
        return dv_fail(err, "give connector.csv.schema or connector.csv.fieldNames, but not both");
    if (count > parser->dialect.max_columns)
        return dv_fail(err, "connector.csv.schema has more than the limit of %zu fields",
                       parser->dialect.max_columns);
    dv_slice *names = dv_arena_new(&parser->arena, dv_slice, count);
    for (size_t i = 0; i < count; i++) {
        const char *bar = strrchr(entries[i], '|');
        names[i] = dv_slice_trim((dv_slice){entries[i], bar ? (size_t)(bar - entries[i]) : 0});
        names[i].data = dv_arena_copy(&parser->arena, names[i]);
    }
    if (parser->dialect.header &&
        (!read_header(self, err) || (parser->count > 0 && !check_header(self, names, count, err))))
        return false;
    parser->names = names;
    parser->count = count;
    parser->has_schema = true;
    return true;
}

static bool read_preamble(reading *self, dv_error *err)
{
    dv_csv_parser *parser = self->parser;
    if (!dv_csv_dialect_read(&parser->dialect, self->opening->settings, err))
        return false;
    skip_lines(self);
    if (self->needs_more)
        return true;
    read_separator_line(self);
    if (!settle_dialect(self, err))
        return false;
    if (self->needs_more)
        return true;
    const char *const *schema = dv_setting_list(self->opening->settings, "schema");
    if (*schema)
        return read_schema(self, schema, err);
    const char *given = dv_setting_text(self->opening->settings, "fieldNames");
    if (given)
        return read_given_names(parser, given, err);
    if (parser->dialect.header)
        return read_header(self, err);
    size_t offset = self->offset, blanks = 0;
    parser->count = find_first_row(self, &offset, &blanks).count;
    return true;
}

bool dv_csv_begin(const dv_opening *opening, dv_parser **result, dv_frame *preamble, dv_error *err)
{
    dv_csv_parser *parser = g_new0(dv_csv_parser, 1);
    reading self = {.opening = opening, .parser = parser};
    *result = NULL;
    bool ok = read_preamble(&self, err);
    if (!ok || self.needs_more) {
        dv_csv_free_parser((dv_parser *)parser);
        return ok;
    }
    int empty_rows = dv_setting_choice(opening->settings, "emptyRows");
    parser->keeps_empty_rows =
        empty_rows == EMPTY_ROWS_AUTO ? opening->source->listed : empty_rows == EMPTY_ROWS_KEEP;
    parser->notes = opening->notes;
    parser->preamble = (dv_slice){opening->bytes.data, self.offset};
    parser->preamble.data = dv_arena_copy(&parser->arena, parser->preamble);
    *preamble = (dv_frame){
        .size = self.offset, .blanks = self.blanks, .lines = lines_before(&self, self.offset)};
    *result = (dv_parser *)parser;
    return true;
}

void dv_csv_free_parser(dv_parser *opaque)
{
    dv_csv_parser *parser = (dv_csv_parser *)opaque;
    if (parser)
        dv_arena_clear(&parser->arena);
    g_free(parser);
}
