/* HOCON's words: blanks, comments, strings and paths. */
#pragma once

#include "config/value.h"

typedef struct dv_scanner {
    dv_pool *pool;
    const dv_document *document;
    const char *text; /* Valid UTF-8, NUL-terminated. */
    const char *at;
    dv_error *err;
} dv_scanner;

static inline dv_origin dv_scan_origin(const dv_scanner *scanner)
{
    return (dv_origin){scanner->document, (size_t)(scanner->at - scanner->text)};
}

/* Passes over `word` if it is next. */
bool dv_scan_word(dv_scanner *scanner, const char *word);
/* Passes over blanks within the line, and returns them. */
dv_slice dv_scan_blanks(dv_scanner *scanner);
/* Passes over blanks, comments and line ends. Returns whether a line ended. */
bool dv_scan_space(dv_scanner *scanner);
/* Empty where no unquoted text is next. */
dv_slice dv_scan_unquoted(dv_scanner *scanner);
/* Appends the string that starts at the next character, a quote. */
bool dv_scan_quoted(dv_scanner *scanner, GString *out);
/* The keys of a path expression, ended with NULL. */
const char **dv_scan_path(dv_scanner *scanner);
/* Appends what the JSON escape at *at stands for and moves past it; false if it is none. */
bool dv_unescape(const char **at, GString *out);
/* Whether unquoted text is null, a boolean, a number or text. */
dv_value_kind dv_unquoted_kind(dv_slice text);
