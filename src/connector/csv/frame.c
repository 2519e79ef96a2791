/* Cuts whole records from the start of some bytes. */
#include "connector/csv/blocks.h"
#include "connector/csv/parser.h"
#include "core/lines.h"

/* The ordinary records at the start of `bytes`, at most `limit` of them. */
DV_SIMD_INLINE dv_frame cut_records(dv_isa isa, const dv_csv_dialect *dialect, bool plain,
                                    dv_slice bytes, size_t limit)
{
    dv_csv_blocks state = dv_csv_blocks_of(dialect, plain);
    size_t records = 0, lines = 0, size = 0, offset = 0;
    while (offset + DV_BLOCK < bytes.size && offset <= size + DV_CSV_LONG_RECORD) {
        dv_csv_marks marks = dv_csv_next_block(isa, &state, bytes.data + offset);
        uint64_t ends = marks.ends;
        bool last = marks.odd || records + dv_bit_count(ends) >= limit;
        if (G_UNLIKELY(last)) {
            ends &= dv_bits_before(marks.odd);
            while (records + dv_bit_count(ends) > limit)
                ends ^= (uint64_t)1 << dv_last_bit(ends);
        }
        records += dv_bit_count(ends);
        lines += dv_bit_count(marks.lines);
        size_t end = offset + dv_last_bit(ends | 1) + 1;
        size ^= (size ^ end) & -(size_t)(ends != 0); /* A branch here would be a coin toss. */
        offset += DV_BLOCK;
        if (G_UNLIKELY(last))
            break;
    }
    /* The blocks went on past the last record, by the lines that are counted again here. */
    if (offset > size) {
        bool splits_crlf = bytes.data[offset - 1] == '\r' && bytes.data[offset] == '\n';
        lines -= dv_count_lines((dv_slice){bytes.data + size, offset - size}) - splits_crlf;
    }
    return (dv_frame){.size = size, .records = records, .lines = lines};
}

DV_SIMD_INLINE dv_frame frame_blocks_on(dv_isa isa, const dv_csv_dialect *dialect, dv_slice bytes,
                                        size_t limit)
{
    return dv_csv_is_plain(dialect) ? cut_records(isa, dialect, true, bytes, limit)
                                    : cut_records(isa, dialect, false, bytes, limit);
}

DV_SIMD_FUNCTION(dv_frame, frame_blocks,
                 (const dv_csv_dialect *dialect, dv_slice bytes, size_t limit),
                 (dialect, bytes, limit))

typedef enum run_end {
    RUN_BEFORE_RECORD,
    RUN_ENDS_SOURCE,
    RUN_NEEDS_MORE,
} run_end;

/* Follows the rows with no values at the start of `bytes`. A run too long to hold is kept. */
static run_end follow_empty_rows(const dv_csv_parser *parser, dv_slice bytes, bool at_end,
                                 dv_frame *run)
{
    *run = (dv_frame){0};
    while (run->size <= DV_MAX_FIELD_BYTES) {
        if (run->size == bytes.size)
            return at_end ? RUN_ENDS_SOURCE : RUN_NEEDS_MORE;
        dv_csv_row row =
            dv_csv_scan(&parser->dialect, dv_slice_from(bytes, run->size), at_end, NULL, 0);
        if (row.kind == DV_CSV_NEEDS_MORE)
            return RUN_NEEDS_MORE;
        if (row.kind != DV_CSV_ONLY_DELIMITERS && !dv_csv_passes_over(parser, &row))
            break;
        run->size += row.size;
        run->blanks++;
    }
    return RUN_BEFORE_RECORD;
}

/* Whether a record surely starts here, after a quote that never closed. */
static bool resumes(const dv_csv_parser *parser, dv_slice bytes)
{
    if (bytes.size == 0 || parser->count < 2)
        return false;
    dv_csv_row row = dv_csv_scan(&parser->dialect, bytes, false, NULL, 0);
    return row.kind == DV_CSV_RECORD && row.count == parser->count;
}

static void warn_of_lost_nulls(dv_csv_parser *parser)
{
    if (!parser->warned)
        dv_note(parser->notes, DV_WARNING,
                "empty lines in a file of one column were passed over; to load them as nulls, set "
                "connector.csv.emptyRows = keep");
    parser->warned = true;
}

/* Sets `part` to the next row, which starts `offset` into the frame, or to nothing where that
 * takes more bytes. */
static bool frame_row(dv_csv_parser *parser, dv_slice bytes, size_t offset, bool at_end,
                      dv_frame *part, dv_error *err)
{
    dv_csv_row row = dv_csv_scan(&parser->dialect, bytes, at_end, NULL, 0);
    *part = (dv_frame){0};
    if (row.kind == DV_CSV_NEEDS_MORE)
        return true;
    if (row.kind == DV_CSV_ENDLESS_QUOTE && !resumes(parser, dv_slice_from(bytes, row.size)))
        return dv_fail(err,
                       "the quote that opens field %zu is not closed within %zu MiB, the limit on "
                       "a field; close it, or set connector.csv.quote or connector.csv.escape",
                       row.count, DV_MAX_FIELD_BYTES / DV_MIB);
    if (row.kind == DV_CSV_ONLY_DELIMITERS && !parser->keeps_empty_rows &&
        offset >= parser->known_rows) {
        dv_frame run;
        run_end end = follow_empty_rows(parser, bytes, at_end, &run);
        if (end == RUN_ENDS_SOURCE) {
            *part = run;
            dv_note(parser->notes, DV_INFO,
                    "Rows of only delimiters at the end of a file were passed over; "
                    "connector.csv.emptyRows = keep loads them as nulls");
        }
        if (end != RUN_BEFORE_RECORD)
            return true;
        parser->known_rows = offset + run.size;
    }
    bool blank = dv_csv_passes_over(parser, &row);
    if (blank && row.kind == DV_CSV_EMPTY_LINE && parser->count == 1)
        warn_of_lost_nulls(parser);
    *part = (dv_frame){.size = row.size, .records = !blank, .blanks = blank};
    return true;
}

static void extend(dv_frame *frame, dv_frame part)
{
    frame->size += part.size;
    frame->records += part.records;
    frame->blanks += part.blanks;
    frame->lines += part.lines;
}

bool dv_csv_frame(dv_parser *opaque, dv_slice bytes, bool at_end, size_t limit, dv_frame *frame,
                  dv_error *err)
{
    dv_csv_parser *parser = (dv_csv_parser *)opaque;
    bool vectorised = dv_csv_is_vectorised(&parser->dialect);
    *frame = (dv_frame){0};
    while (frame->size < bytes.size && frame->records < limit) {
        if (vectorised)
            extend(frame, frame_blocks(&parser->dialect, dv_slice_from(bytes, frame->size),
                                       limit - frame->records));
        if (frame->records == limit)
            break;
        dv_slice rest = dv_slice_from(bytes, frame->size);
        dv_frame part;
        if (!frame_row(parser, rest, frame->size, at_end, &part, err) && frame->size == 0)
            return false;
        if (part.size == 0)
            break;
        part.lines = dv_count_lines((dv_slice){rest.data, part.size});
        extend(frame, part);
    }
    parser->known_rows -= MIN(parser->known_rows, frame->size);
    return true;
}
