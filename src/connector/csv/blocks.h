/* The vectorised path: where fields and records end, 64 bytes at a time. It takes every quote to
 * open or close a field, and marks the first place where that, or anything else, needs scan.h. */
#pragma once

#include "connector/csv/dialect.h"
#include "core/bounds.h"
#include "core/simd.h"

/* Longer records go to the general path, which alone knows the limits. */
#define DV_CSV_LONG_RECORD DV_MIB

/* Starts at the first byte of a record. */
typedef struct dv_csv_blocks {
    char delimiter, quote, escape, comment;
    bool has_escape, has_comment, escapes_everywhere;
    bool only_lf, only_crlf;
    /* What the last block left for the first byte of the next. */
    uint64_t inside; /* All bits or none; the others are 0 or 1. */
    uint64_t may_open, after_close, after_cr, escaped, row_start, nothing_yet;
} dv_csv_blocks;

typedef struct dv_csv_marks {
    uint64_t delimiters;
    uint64_t ends;    /* The last byte of each record. */
    uint64_t lines;   /* The last byte of each line, also inside quotes. */
    uint64_t escapes; /* Not 0 where a value needs more than its outer quotes taken off. */
    uint64_t odd;     /* From the first of these on, the others mean nothing. */
} dv_csv_marks;

static inline bool dv_csv_is_vectorised(const dv_csv_dialect *dialect)
{
    return dialect->delimiter.size == 1 && dialect->quote.size == 1 && dialect->escape.size <= 1 &&
           (dialect->newline.size == 0 || dv_slice_is(dialect->newline, "\n") ||
            dv_slice_is(dialect->newline, "\r\n")) &&
           !strchr("\r\n", dialect->delimiter.data[0]) && !strchr("\r\n", dialect->quote.data[0]);
}

static inline bool dv_csv_is_plain(const dv_csv_dialect *dialect)
{
    return dialect->escape.size == 0 && dialect->comment.size == 0 && dialect->newline.size == 0;
}

/* Where `plain` is a constant true, the tests for what such a dialect lacks compile away. */
DV_SIMD_INLINE dv_csv_blocks dv_csv_blocks_of(const dv_csv_dialect *dialect, bool plain)
{
    return (dv_csv_blocks){
        .delimiter = dialect->delimiter.data[0],
        .quote = dialect->quote.data[0],
        .escape = dialect->escape.data[0],
        .comment = dialect->comment.data[0],
        .has_escape = !plain && dialect->escape.size > 0,
        .has_comment = !plain && dialect->comment.size > 0,
        .escapes_everywhere = dialect->escaping != DV_CSV_ESCAPE_QUOTES,
        .only_lf = !plain && dialect->newline.size == 1,
        .only_crlf = !plain && dialect->newline.size == 2,
        .may_open = 1,
        .row_start = 1,
        .nothing_yet = 1,
    };
}

/* Each bit moved to the next byte, across blocks. */
DV_SIMD_INLINE uint64_t dv_csv_following(uint64_t mask, uint64_t *carry)
{
    uint64_t following = mask << 1 | *carry;
    *carry = mask >> 63;
    return following;
}

/* Reads one byte past the block. */
DV_SIMD_INLINE dv_csv_marks dv_csv_next_block(dv_isa isa, dv_csv_blocks *state, const char *block)
{
    dv_csv_marks marks = {0};
    uint64_t quotes = dv_match(isa, block, state->quote);
    if (state->has_escape) {
        marks.escapes = dv_match(isa, block, state->escape);
        quotes &= ~dv_escaped(marks.escapes, &state->escaped);
        marks.odd = state->escapes_everywhere ? marks.escapes : 0;
    }
    uint64_t inside = dv_prefix_xor(isa, quotes) ^ state->inside;
    state->inside = (uint64_t)((int64_t)inside >> 63);

    uint64_t lf = dv_match(isa, block, '\n'), cr = dv_match(isa, block, '\r');
    marks.lines = lf;
    if (cr || state->only_crlf) {
        uint64_t lone_cr = cr & ~dv_match(isa, block + 1, '\n');
        marks.lines |= lone_cr;
        if (state->only_crlf)
            marks.odd |= (lone_cr | (lf & ~dv_csv_following(cr, &state->after_cr))) & ~inside;
        else if (state->only_lf)
            marks.odd |= cr & ~inside;
    }
    uint64_t endings = (lf | cr) & ~inside;
    marks.ends = marks.lines & ~inside;
    marks.delimiters = dv_match(isa, block, state->delimiter) & ~inside;

    /* A quote opens at the start of a field and closes at its end, or is one of a pair. */
    uint64_t separators = marks.delimiters | endings;
    uint64_t opens = quotes & inside;
    uint64_t after_close = dv_csv_following(quotes & ~inside, &state->after_close);
    uint64_t pairs = state->has_escape ? 0 : opens & after_close;
    marks.escapes |= pairs;
    marks.odd |=
        ((opens & ~dv_csv_following(separators, &state->may_open)) | (after_close & ~separators)) &
        ~pairs;

    /* Adding carries a row's first bit through its leading delimiters and spaces. If it lands on
     * the line ending, the row may be one to pass over. */
    uint64_t filler = marks.delimiters | dv_match(isa, block, ' ');
    uint64_t landed;
    bool runs_on = __builtin_add_overflow(filler, marks.ends << 1 | state->nothing_yet, &landed);
    state->nothing_yet = marks.ends >> 63 | runs_on;
    marks.odd |= landed & endings;
    if (state->has_comment)
        marks.odd |=
            dv_csv_following(marks.ends, &state->row_start) & dv_match(isa, block, state->comment);
    return marks;
}
