/* The general path: one record at a time, in any dialect. It defines what a file means, and the
 * vectorised path in blocks.h takes only the records on which the two must agree. */
#pragma once

#include "connector/csv/dialect.h"
#include "core/arena.h"
#include "core/cell.h"

/* The first three are well formed. A row with a bad quote ends with the line on which that field
 * opened, so that the lines after it are rows again. */
typedef enum dv_csv_kind {
    DV_CSV_RECORD,
    DV_CSV_EMPTY_LINE,
    DV_CSV_ONLY_DELIMITERS,
    DV_CSV_COMMENT,
    DV_CSV_STRAY_QUOTE,    /* Text follows what would be the closing quote. */
    DV_CSV_UNCLOSED_QUOTE, /* Still open at the end of its line, and not closed well later. */
    DV_CSV_ENDLESS_QUOTE,  /* Still open past the limit on a field. */
    DV_CSV_NEEDS_MORE,
} dv_csv_kind;

typedef struct dv_csv_row {
    dv_csv_kind kind;
    size_t size;      /* With the line ending. */
    size_t count;     /* Fields; with a bad quote, up to the one that has it. */
    bool terminated;  /* It has a line ending. */
    bool only_spaces; /* One field of nothing else. */
    bool loose_quote; /* An unquoted field holds a quote, which is then ordinary. */
} dv_csv_row;

/* Scans the row at the start of `bytes`, which are not empty. Sets the first `room` of `fields`
 * as they are written, with their quotes. */
dv_csv_row dv_csv_scan(const dv_csv_dialect *dialect, dv_slice bytes, bool at_end, dv_slice *fields,
                       size_t room);
/* The rest of the line that `offset` is in, whatever it holds, as a DV_CSV_COMMENT. */
dv_csv_row dv_csv_scan_line(const dv_csv_dialect *dialect, dv_slice bytes, size_t offset,
                            bool at_end);

/* A field's text, without its quotes and escapes. Borrows from the field, which has
 * DV_PADDING after it, or the arena. */
dv_slice dv_csv_text(const dv_csv_dialect *dialect, dv_slice field, dv_arena *arena);
/* Its text or null, after the settings that replace values. */
dv_cell dv_csv_value(const dv_csv_dialect *dialect, dv_slice field, dv_arena *arena);

static inline bool dv_csv_is_well_formed(const dv_csv_row *row)
{
    return row->kind <= DV_CSV_ONLY_DELIMITERS;
}
