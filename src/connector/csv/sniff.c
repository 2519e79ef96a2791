#include "connector/csv/sniff.h"

#include "core/names.h"

#define SHAPE_ROWS 100
#define TITLE_ROWS 30
/* As many names as it takes to know a header. */
#define NAMES_COMPARED 64

typedef struct sampled_row {
    size_t offset;
    size_t count;  /* 0 with a bad quote. */
    size_t filled; /* The fields up to the last that is not empty, of those compared. */
    size_t names;  /* Fields that are expected names. */
    bool loose_quote;
} sampled_row;

/* The sample as one delimiter cuts it. */
typedef struct shape {
    dv_slice delimiter;
    sampled_row rows[SHAPE_ROWS];
    size_t row_count;
    size_t usual;    /* The commonest number of fields. */
    size_t agreeing; /* Rows that have it, less those with a loose quote. */
    size_t header;   /* The row that names show to be the header, or the first. */
} shape;

/* The next row with any value, at or after `*offset`. False where the sample has no more. */
static bool next_row(const dv_csv_dialect *dialect, const dv_csv_sample *sample, size_t *offset,
                     dv_slice *fields, size_t room, dv_csv_row *row)
{
    while (*offset < sample->bytes.size) {
        *row = dv_csv_scan(dialect, dv_slice_from(sample->bytes, *offset), sample->whole, fields,
                           room);
        if (row->kind == DV_CSV_NEEDS_MORE)
            return false;
        *offset += row->size;
        if (!row->only_spaces && (row->kind == DV_CSV_RECORD || row->kind > DV_CSV_COMMENT))
            return true;
    }
    return false;
}

static size_t count_names(const dv_csv_dialect *dialect, const dv_slice *fields, size_t count,
                          const dv_names *expected)
{
    dv_arena arena = {0};
    size_t names = 0;
    for (size_t i = 0; i < count; i++)
        names += dv_names_find(expected, dv_csv_text(dialect, fields[i], &arena)) != DV_NO_NAME;
    dv_arena_clear(&arena);
    return names;
}

static bool is_surely_header(const sampled_row *row)
{
    return row->names > 1 || (row->names == 1 && row->filled > 1);
}

static void sample_rows(const dv_csv_dialect *dialect, const dv_csv_sample *sample,
                        const dv_names *expected, shape *cut)
{
    dv_slice fields[NAMES_COMPARED];
    dv_csv_row row;
    size_t offset = 0;
    while (cut->row_count < SHAPE_ROWS &&
           next_row(dialect, sample, &offset, fields, NAMES_COMPARED, &row)) {
        sampled_row *sampled = &cut->rows[cut->row_count];
        size_t count = dv_csv_is_well_formed(&row) ? row.count : 0;
        *sampled = (sampled_row){offset - row.size, count, MIN(count, NAMES_COMPARED),
                                 .loose_quote = row.loose_quote};
        while (sampled->filled > 0 && dv_slice_trim(fields[sampled->filled - 1]).size == 0)
            sampled->filled--;
        if (expected && cut->row_count < TITLE_ROWS && !is_surely_header(&cut->rows[0]))
            sampled->names = count_names(dialect, fields, sampled->filled, expected);
        cut->row_count++;
    }
}

static void measure(shape *cut, size_t expected_count)
{
    size_t most = 0;
    for (size_t i = 0; i < cut->row_count && most < cut->row_count - i; i++) {
        size_t same = 0, loose = 0;
        for (size_t j = i; j < cut->row_count; j++) {
            same += cut->rows[j].count == cut->rows[i].count;
            loose += cut->rows[j].count == cut->rows[i].count && cut->rows[j].loose_quote;
        }
        if (same > most && cut->rows[i].count > 0) {
            most = same;
            cut->usual = cut->rows[i].count;
            cut->agreeing = same - loose;
        }
    }
    /* One name among a row's values may be chance, unless there is only one to find. */
    for (size_t i = 1; i < cut->row_count; i++)
        if (cut->rows[i].names > cut->rows[cut->header].names &&
            cut->rows[i].names >= MIN(expected_count, 2))
            cut->header = i;
}

static bool is_mostly_usual(const shape *cut)
{
    return cut->usual > 1 && 2 * cut->agreeing >= cut->row_count;
}

enum {
    BY_NAMES,
    BY_FIRST_ROW,
    BY_EXPECTED_COUNT,
    BY_AGREEMENT,
    BY_WIDTH,
    CRITERIA,
};

/* The first criterion in which `a` and `b` differ, with `*better` set if `a` wins it. */
static int compare(const shape *a, const shape *b, size_t expected_count, bool *better)
{
    size_t scores[2][CRITERIA];
    for (int i = 0; i < 2; i++) {
        const shape *cut = i == 0 ? a : b;
        const sampled_row *first = &cut->rows[cut->header];
        bool fits = first->count > 1 && first->count == cut->usual && !first->loose_quote;
        scores[i][BY_NAMES] = first->names;
        scores[i][BY_FIRST_ROW] = expected_count == 1 ? first->count == 1 : fits;
        scores[i][BY_EXPECTED_COUNT] = fits && cut->usual == expected_count;
        scores[i][BY_AGREEMENT] = fits || is_mostly_usual(cut) ? cut->agreeing : 0;
        scores[i][BY_WIDTH] = first->loose_quote ? 1 : first->count;
    }
    int criterion = 0;
    while (criterion < CRITERIA && scores[0][criterion] == scores[1][criterion])
        criterion++;
    *better = criterion < CRITERIA && scores[0][criterion] > scores[1][criterion];
    return criterion;
}

/* Rows with a bad quote, or with other than the usual number of fields. */
static size_t count_faults(const dv_csv_dialect *dialect, const dv_csv_sample *sample, size_t usual)
{
    size_t faults = 0, offset = 0;
    dv_csv_row row;
    while (next_row(dialect, sample, &offset, NULL, 0, &row)) {
        bool quotes = memmem(sample->bytes.data + offset - row.size, row.size, dialect->quote.data,
                             dialect->quote.size);
        faults += quotes && (!dv_csv_is_well_formed(&row) || row.count != usual);
    }
    return faults;
}

static void settle_escape(dv_csv_dialect *dialect, const dv_csv_sample *sample, size_t usual)
{
    if (dialect->quote.size == 0 ||
        !memchr(sample->bytes.data, dialect->quote.data[0], sample->bytes.size))
        return;
    dv_csv_dialect other = *dialect;
    dv_csv_set_escape(&other, dv_slice_of(dialect->escape.size > 0 ? "" : "\\"));
    size_t faults = count_faults(dialect, sample, usual);
    if (faults > 0 && 2 * count_faults(&other, sample, usual) < faults)
        *dialect = other;
}

/* The first row that is as wide as most, where those above it look like a title. */
static size_t find_likely_header(const shape *cut)
{
    const sampled_row *first = &cut->rows[0];
    if (first->names > 0 || !is_mostly_usual(cut) || cut->agreeing < 2)
        return 0;
    if (first->count == cut->usual && first->filled > 1)
        return 0;
    for (size_t i = 1; i < MIN(cut->row_count, TITLE_ROWS); i++)
        if (cut->rows[i].count == cut->usual && cut->rows[i].filled > 1)
            return cut->rows[i].offset;
    return 0;
}

static void cut_sample(const dv_csv_dialect *dialect, dv_slice delimiter,
                       const dv_csv_sample *sample, const dv_names *expected, shape *cut)
{
    dv_csv_dialect trial = *dialect;
    dv_csv_set_delimiter(&trial, delimiter);
    /* The escape is not settled yet; where the sample has one before a quote, allow both.
     * Most files have no backslash, which memchr finds out much sooner. */
    if (trial.auto_escape && memchr(sample->bytes.data, '\\', sample->bytes.size) &&
        memmem(sample->bytes.data, sample->bytes.size, "\\\"", 2)) {
        *cut = (shape){.delimiter = delimiter};
        sample_rows(&trial, sample, NULL, cut);
        settle_escape(&trial, sample, cut->rows[0].count);
    }
    trial.doubles_quotes = true;
    *cut = (shape){.delimiter = delimiter};
    sample_rows(&trial, sample, dialect->header ? expected : NULL, cut);
    measure(cut, dv_names_count(expected));
}

dv_csv_finding dv_csv_sniff(dv_csv_dialect *dialect, const dv_csv_sample *sample)
{
    dv_names *expected = dv_names_new();
    for (size_t i = 0; sample->expected && sample->expected[i]; i++)
        dv_names_add(expected, dv_slice_of(sample->expected[i]));
    /* With a header, names are better evidence than their number. */
    size_t expected_count = dialect->header ? 0 : dv_names_count(expected);

    dv_csv_finding finding = {0};
    shape best, other;
    cut_sample(dialect, dialect->delimiter, sample, expected, &best);
    for (const char *next = DV_CSV_DELIMITERS; dialect->auto_delimiter && *next; next++) {
        if (*next == dialect->delimiter.data[0] || *next == dialect->quote.data[0] ||
            *next == dialect->escape.data[0] || *next == dialect->newline.data[0] ||
            !memchr(sample->bytes.data, *next, sample->bytes.size))
            continue;
        cut_sample(dialect, (dv_slice){next, 1}, sample, expected, &other);
        bool better;
        if (compare(&other, &best, expected_count, &better) >= BY_WIDTH && other.usual > 1 &&
            best.usual > 1 && !dialect->header)
            finding.ambiguous = true;
        else if (better)
            best = other;
    }
    dv_names_free(expected);

    dv_csv_set_delimiter(dialect, best.delimiter);
    if (dialect->auto_escape) {
        settle_escape(dialect, sample, dialect->header ? best.rows[best.header].count : best.usual);
        /* A pair of quotes that first comes after the sample can mean nothing else. */
        dialect->doubles_quotes = true;
    }
    if (best.header > 0)
        finding.title_size = best.rows[best.header].offset;
    else if (dialect->header)
        finding.likely_header = find_likely_header(&best);
    return finding;
}
