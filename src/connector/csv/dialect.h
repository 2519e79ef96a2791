/* How one CSV file is written. */
#pragma once

#include "config/settings.h"
#include "core/error.h"
#include "core/slice.h"

/* What an automatic delimiter may be, the likeliest first. */
#define DV_CSV_DELIMITERS ",;\t|"

typedef enum dv_csv_escaping {
    DV_CSV_ESCAPE_QUOTES,     /* Only a quote or the escape, and only inside quotes. */
    DV_CSV_ESCAPE_EVERYWHERE, /* Any character, in any field. */
    DV_CSV_ESCAPE_SEQUENCES,  /* As EVERYWHERE, with letters for control characters and null. */
} dv_csv_escaping;

/* The letters of DV_CSV_ESCAPE_SEQUENCES, and the bytes that they stand for. */
#define DV_CSV_SEQUENCE_LETTERS "ntr0bfvZ"
#define DV_CSV_SEQUENCE_BYTES "\n\t\r\0\b\f\v\x1a"

typedef struct dv_csv_dialect {
    dv_slice delimiter;
    dv_slice quote, comment; /* Empty: none. */
    dv_slice escape;         /* Empty where only doubling escapes a quote. */
    dv_slice newline;        /* Empty: LF, CRLF or CR when reading. */
    dv_csv_escaping escaping;
    bool doubles_quotes; /* Two quotes inside quotes are one. */
    bool auto_delimiter, auto_escape;
    bool header;
    bool trim_leading, trim_trailing, trim_quoted_leading, trim_quoted_trailing;
    bool normalizes_newlines;
    bool guards_formulas;
    const char *null_value, *empty_value; /* NULL: nothing is replaced. */
    size_t max_characters, max_columns;
    bool marks[256]; /* The first bytes of what has a meaning outside quotes. */
} dv_csv_dialect;

extern const dv_section dv_csv_section;

/* An automatic delimiter starts as a comma, and an automatic escape as the default one. */
bool dv_csv_dialect_read(dv_csv_dialect *dialect, const dv_settings *settings, dv_error *err);
/* Makes an automatic delimiter a tab if the file's name, which may be NULL, says so. */
void dv_csv_heed_name(dv_csv_dialect *dialect, const char *name);
/* Borrows `delimiter`. */
void dv_csv_set_delimiter(dv_csv_dialect *dialect, dv_slice delimiter);
/* Borrows `escape`. With none, or the quote itself, quotes are doubled. */
void dv_csv_set_escape(dv_csv_dialect *dialect, dv_slice escape);

/* Whether no setting changes a value but for its quotes and escapes. */
bool dv_csv_keeps_values(const dv_csv_dialect *dialect);
dv_slice dv_csv_trim(dv_slice text, bool leading, bool trailing);
/* Whether a spreadsheet would evaluate the text, were its leading apostrophes gone. */
bool dv_csv_is_formula(dv_slice text);

/* Whether all that happens to text in quotes is that a quote, of one byte, is doubled. */
static inline bool dv_csv_only_doubles(const dv_csv_dialect *dialect)
{
    return dialect->quote.size == 1 && dialect->escape.size == 0 && !dialect->normalizes_newlines;
}

/* Whether `token`, which is nowhere if empty, is in `bytes` at `offset`. */
static inline bool dv_csv_has(dv_slice bytes, size_t offset, dv_slice token)
{
    return token.size > 0 && bytes.size - offset >= token.size &&
           bytes.data[offset] == token.data[0] &&
           (token.size == 1 || memcmp(bytes.data + offset, token.data, token.size) == 0);
}
