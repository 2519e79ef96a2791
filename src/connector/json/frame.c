#include "connector/json/frame.h"

#include "core/simd.h"

/* With these, a line that looks like a whole record may be part of one. */
#define SPANS_LINES \
    (DV_JSON_COMMENTS | DV_JSON_YAML_COMMENTS | DV_JSON_RAW_CONTROLS | DV_JSON_ANY_ESCAPE)

DV_SIMD_INLINE size_t count_lines_on(dv_isa isa, dv_slice bytes)
{
    size_t lines = 0;
    uint64_t after_return = 0;
    for (size_t i = 0; i < bytes.size; i += DV_BLOCK) {
        uint64_t returns = dv_match(isa, bytes.data + i, '\r');
        uint64_t feeds = dv_match(isa, bytes.data + i, '\n') & ~(returns << 1 | after_return);
        lines += dv_bit_count((returns | feeds) & dv_low_bits(bytes.size - i));
        after_return = returns >> 63;
    }
    return lines;
}
DV_SIMD_FUNCTION(size_t, count_lines, (dv_slice bytes), (bytes))

/* Takes JSON Lines without reading them. A line from { to }, with no } { in it and a { starting
 * the next, is one record whatever else it holds: dv_json_document_end would either find the
 * object's end there, or give up on it and resume at that next line. */
DV_SIMD_INLINE const char *take_plain_lines_on(dv_isa isa, const char *start, const char *end,
                                               size_t limit, size_t *records)
{
    const char *line = start;
    size_t count = *records;
    for (const char *block = start; block < end; block += DV_BLOCK) {
        uint64_t marks =
            dv_match(isa, block, '\n') | dv_match(isa, block, '\r') | dv_match(isa, block, '{');
        for (; marks; marks &= marks - 1) {
            const char *mark = block + dv_first_bit(marks);
            if (mark <= line)
                continue;
            const char *next = mark + 1 + (mark[0] == '\r' && mark[1] == '\n');
            if (next >= end)
                goto done;
            if (*mark == '{') {
                while (mark[-1] == ' ' || mark[-1] == '\t')
                    mark--;
                if (mark[-1] == '}')
                    goto done;
                continue;
            }
            if (mark[-1] != '}' || *next != '{')
                goto done;
            line = next;
            if (++count == limit)
                goto done;
        }
    }
done:
    *records = count;
    return line;
}
DV_SIMD_FUNCTION(const char *, take_plain_lines,
                 (const char *start, const char *end, size_t limit, size_t *records),
                 (start, end, limit, records))

static void frame_documents(dv_json_span *span, const char *start, size_t limit, dv_frame *frame)
{
    const char *at = start;
    while (frame->records < limit) {
        size_t before = frame->records;
        if (at < span->end && *at == '{' && !(span->features & SPANS_LINES)) {
            at = take_plain_lines(at, span->end, limit, &frame->records);
            frame->lines += frame->records - before;
            if (frame->records == limit)
                break;
        }
        const char *from = at;
        bool open;
        at = dv_json_pass_gap(span, at, &frame->blanks, &open);
        const char *after = open ? NULL : dv_json_document_end(span, at);
        at = after ? after : at;
        frame->lines += count_lines((dv_slice){from, (size_t)(at - from)});
        if (!after)
            break;
        frame->records++;
    }
    frame->size = (size_t)(at - start);
}

static void note_outcome(dv_json_parser *parser, const dv_json_place *place)
{
    parser->closed = place->outcome == DV_JSON_CLOSED;
    parser->problem = place->outcome == DV_JSON_LOST ? place->problem : NULL;
}

/* An element is taken with what follows it, so that every frame starts at one. */
static const char *frame_elements(dv_json_parser *parser, dv_json_span *span, const char *at,
                                  size_t limit, size_t *records)
{
    while (*records < limit && at < span->end && !parser->closed && !parser->problem) {
        dv_json_place end = dv_json_element_end(span, at), next = end;
        if (end.outcome == DV_JSON_FOUND)
            next = dv_json_next_element(span, end.at, false);
        note_outcome(parser, &next);
        if (next.outcome == DV_JSON_HUNGRY || end.outcome == DV_JSON_LOST)
            break;
        /* Some bytes must be left, for the next call to fail on. */
        if (parser->problem && end.at == span->end)
            break;
        at = parser->problem ? end.at : next.at;
        ++*records;
    }
    return at;
}

static size_t pass_wrapping(const dv_json_parser *parser, dv_slice bytes, bool at_end)
{
    if (memchr(bytes.data, '[', bytes.size) || memchr(bytes.data, '{', bytes.size))
        dv_note(parser->notes, DV_WARNING,
                "connector.json.mode = SINGLE_DOCUMENT reads only the first array of a file; the "
                "objects and arrays after it were not loaded");
    return bytes.size - (!at_end && bytes.size > 0 && bytes.data[bytes.size - 1] == '\r');
}

bool dv_json_frame(dv_parser *opaque, dv_slice bytes, bool at_end, size_t limit, dv_frame *frame,
                   dv_error *err)
{
    dv_json_parser *parser = (dv_json_parser *)opaque;
    dv_json_span span = dv_json_span_of(parser, bytes, at_end);
    *frame = (dv_frame){0};
    if (!parser->in_array) {
        frame_documents(&span, bytes.data, limit, frame);
        return true;
    }
    if (parser->closed)
        frame->size = pass_wrapping(parser, bytes, at_end);
    else
        frame->size = (size_t)(frame_elements(parser, &span, bytes.data, limit, &frame->records) -
                               bytes.data);
    frame->lines = count_lines((dv_slice){bytes.data, frame->size});
    return frame->size > 0 || !parser->problem ||
           dv_fail(err, "not valid JSON: %s", parser->problem);
}

bool dv_json_begin(const dv_opening *opening, dv_parser **result, dv_frame *preamble, dv_error *err)
{
    dv_json_parser parser = {.notes = opening->notes};
    if (!dv_json_options_read(opening->settings, &parser.options, err))
        return false;
    *result = NULL;
    *preamble = (dv_frame){0};
    const char *start = opening->bytes.data;
    dv_json_span span = dv_json_span_of(&parser, opening->bytes, opening->at_end);
    bool empty;
    const char *first = dv_json_pass_gap(&span, start, &(size_t){0}, &empty);
    if (empty && !opening->at_end)
        return true;
    bool bracket = !empty && first[strspn(first, " \t")] == '[';
    if (bracket && parser.options.mode == DV_JSON_MULTI_DOCUMENT)
        return dv_fail(err,
                       "the file is an array, but connector.json.mode is MULTI_DOCUMENT; set it "
                       "to SINGLE_DOCUMENT or AUTO");
    if (bracket || (!empty && parser.options.mode == DV_JSON_SINGLE_DOCUMENT)) {
        parser.in_array = true;
        parser.wrapped = !bracket;
        span = dv_json_span_of(&parser, opening->bytes, opening->at_end);
        dv_json_place place = dv_json_first_array(&span, first);
        if (place.outcome == DV_JSON_FOUND)
            place = dv_json_next_element(&span, place.at, true);
        if (place.outcome == DV_JSON_HUNGRY)
            return true;
        if (place.outcome == DV_JSON_LOST)
            return dv_fail(err, "not valid JSON: %s", place.problem);
        note_outcome(&parser, &place);
        preamble->size = (size_t)(place.at - start);
        preamble->lines = count_lines((dv_slice){start, preamble->size});
    }
    *result = g_memdup2(&parser, sizeof parser);
    return true;
}
