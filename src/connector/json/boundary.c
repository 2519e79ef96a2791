#include "connector/json/boundary.h"

#include "core/bounds.h"

#define BOM "\xEF\xBB\xBF"
#define TRUNCATED "the file ends inside its array; it may have been cut short"

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static const char *pass_indent(const dv_json_span *span, const char *at)
{
    while (at < span->end && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

/* Files that were joined have one in the middle. */
static bool is_bom(const dv_json_span *span, const char *at)
{
    return dv_slice_starts_with((dv_slice){at, (size_t)(span->end - at)}, dv_slice_of(BOM));
}

static const char *pass_line_end(const dv_json_span *span, const char *at)
{
    if (*at == '\r' && at + 1 == span->end)
        return span->at_end ? at + 1 : NULL;
    return at + 1 + (*at == '\r' && at[1] == '\n');
}

/* After a broken record, each of many lines may open a comment with the same distant end. */
static const char *comment_end(dv_json_span *span, const char *at)
{
    if (!(span->features & DV_JSON_COMMENTS) || span->end - at < 2 || memcmp(at, "/*", 2) != 0)
        return dv_json_comment_end(at, span->end, span->features);
    bool known = span->comment && span->comment <= at &&
                 (!span->comment_end || span->comment_end - at >= (ptrdiff_t)strlen("/**/"));
    if (!known) {
        span->comment = at;
        span->comment_end = dv_json_comment_end(at, span->end, span->features);
    }
    return span->comment_end;
}

/* `at` itself where there is no comment, or only one that is never closed. */
static const char *pass_comment(dv_json_span *span, const char *at)
{
    if (!(span->features & (DV_JSON_COMMENTS | DV_JSON_YAML_COMMENTS)))
        return at;
    const char *after = comment_end(span, at);
    if (span->at_end)
        return after ? after : at;
    return !after || after == span->end || (*at == '/' && at + 1 == span->end) ? NULL : after;
}

/* The closing quote; or the line ending or the end of the span, where it is not closed. */
static inline const char *string_end(const dv_json_span *span, const char *at)
{
    char quote = *at++;
    for (;; at++) {
        if (quote == '"')
            at = dv_json_plain_end(at, span->end);
        if (at >= span->end)
            return span->end;
        if (*at == quote || (is_line_end(*at) && !(span->features & DV_JSON_RAW_CONTROLS)))
            return at;
        if (*at == '\\' && (!is_line_end(at[1]) || (span->features & DV_JSON_ANY_ESCAPE)))
            at++;
    }
}

static bool is_quote(const dv_json_span *span, char byte)
{
    return byte == '"' || (byte == '\'' && (span->features & DV_JSON_SINGLE_QUOTES));
}

static bool starts_record(const dv_json_span *span, const char *line, size_t indent)
{
    const char *first = pass_indent(span, line);
    if (first == span->end || (size_t)(first - line) > indent)
        return false;
    return span->in_array ? *first == '{' : *first == '\0' || !strchr("}]\",\r\n", *first);
}

static dv_json_place give_up(const dv_json_span *span, const char *problem)
{
    return (dv_json_place){span->at_end ? DV_JSON_LOST : DV_JSON_HUNGRY, span->end, problem};
}

static dv_json_place resume(const dv_json_span *span, const char *start, const char *problem)
{
    size_t indent = (size_t)(pass_indent(span, start) - start);
    for (const char *at = start + indent; at < span->end; at++) {
        if (is_line_end(*at) && starts_record(span, at + 1, indent))
            return (dv_json_place){.outcome = DV_JSON_RESUMED, .at = at + 1};
    }
    return give_up(span, problem);
}

/* The brackets that are open, and the last byte that was not blank. */
typedef struct nesting {
    char open[DV_MAX_NESTING];
    size_t depth;
    char last;
} nesting;

#define UNBALANCED \
    "an element's brackets or quotes do not pair up, and no later line starts another"

/* Returns what is wrong, or NULL. */
static inline const char *take_bracket(nesting *state, char bracket)
{
    if (bracket == '}' || bracket == ']')
        return state->open[--state->depth] + 2 == bracket ? NULL : UNBALANCED;
    if (state->depth == DV_MAX_NESTING)
        return "an element nests past the limit of " G_STRINGIFY(DV_MAX_NESTING);
    bool in_place = state->depth == 0 || state->last == ':' || state->last == '[' ||
                    (state->last == ',' && state->open[state->depth - 1] == '[');
    state->open[state->depth++] = bracket;
    return in_place ? NULL : UNBALANCED;
}

/* Just after the bracket that closes the object or array whose record begins at `start`. */
static dv_json_place group_end(dv_json_span *span, const char *start)
{
    nesting state;
    state.depth = 0;
    state.last = '\0';
    for (const char *at = pass_indent(span, start); at < span->end; at++) {
        char byte = *at;
        if (is_quote(span, byte)) {
            at = string_end(span, at);
            if (at == span->end)
                break;
            if (*at != byte)
                return resume(span, start, UNBALANCED);
        } else if ((byte | 0x20) == '{' || (byte | 0x20) == '}') {
            const char *problem = take_bracket(&state, byte);
            if (problem)
                return resume(span, start, problem);
            if (state.depth == 0)
                return (dv_json_place){.outcome = DV_JSON_FOUND, .at = at + 1};
        } else if (G_UNLIKELY(byte == '/' || byte == '#')) {
            /* One that is not closed here may be later, so what it holds never counts. */
            const char *after = comment_end(span, at);
            if (!after)
                break;
            byte = (char)(after > at ? ' ' : byte);
            at = MAX(at, after - 1);
        }
        state.last = (char)((unsigned char)byte > ' ' ? byte : state.last);
    }
    return span->at_end ? resume(span, start, TRUNCATED) : give_up(span, NULL);
}

const char *dv_json_pass_gap(dv_json_span *span, const char *at, size_t *blanks, bool *open)
{
    for (*open = false;;) {
        const char *first = pass_indent(span, at), *after = NULL;
        if (first == span->end) {
            *open = true;
            return span->at_end ? first : at;
        }
        if (is_line_end(*first)) {
            after = pass_line_end(span, first);
            *blanks += after != NULL;
        } else {
            after = is_bom(span, first) ? first + strlen(BOM) : pass_comment(span, first);
        }
        if (!after || after == first) {
            *open = !after;
            return at;
        }
        at = after;
    }
}

/* A stray quote can make a string that holds }{ look like the end of one object and the start of
 * another, so a second object on a line must at least begin as one. */
static const char *before_neighbour(dv_json_span *span, const char *at, bool *clean)
{
    *clean = *at == '{';
    if (!*clean || span->features)
        return at;
    const char *first = pass_indent(span, at + 1);
    if (first == span->end)
        return span->at_end ? at : NULL;
    *clean = *first == '"' || *first == '}' || is_line_end(*first);
    return at;
}

const char *dv_json_line_end(dv_json_span *span, const char *at, bool *clean)
{
    for (*clean = true;;) {
        at = pass_indent(span, at);
        if (at == span->end)
            return span->at_end ? at : NULL;
        if (is_line_end(*at))
            return pass_line_end(span, at);
        const char *after = pass_comment(span, at);
        if (!after)
            return NULL;
        if (after == at)
            return before_neighbour(span, at, clean);
        at = after;
    }
}

const char *dv_json_document_end(dv_json_span *span, const char *start)
{
    dv_json_place place;
    if (*pass_indent(span, start) != '{') {
        place = resume(span, start, NULL);
    } else if ((place = group_end(span, start)).outcome == DV_JSON_FOUND) {
        bool clean;
        const char *after = dv_json_line_end(span, place.at, &clean);
        if (clean)
            return after;
        place = resume(span, start, NULL);
    }
    return place.outcome == DV_JSON_HUNGRY ? NULL : place.at;
}

dv_json_place dv_json_first_array(dv_json_span *span, const char *at)
{
    while (at && at < span->end) {
        if (*at == '[')
            return (dv_json_place){.outcome = DV_JSON_FOUND, .at = at + 1};
        const char *after = is_quote(span, *at) ? string_end(span, at) + 1 : pass_comment(span, at);
        at = after == at ? at + 1 : after;
    }
    return give_up(span, "expected an array, since connector.json.mode is SINGLE_DOCUMENT; for "
                         "objects one after another, set it to MULTI_DOCUMENT");
}

dv_json_place dv_json_element_end(dv_json_span *span, const char *start)
{
    const char *at = pass_indent(span, start);
    if (*at == '{' || *at == '[')
        return group_end(span, start);
    if (is_quote(span, *at)) {
        const char *close = string_end(span, at);
        if (close < span->end && *close != *at)
            return resume(span, start, UNBALANCED);
        at = MIN(close + 1, span->end);
    }
    while (at < span->end && *at != ',' && *at != ']' && !dv_is_blank(*at))
        at++;
    if (at == span->end && !span->at_end)
        return give_up(span, NULL);
    return (dv_json_place){.outcome = DV_JSON_FOUND, .at = at};
}

/* The next byte that counts, or the end of the span. `start` is that, with its indentation if it
 * begins a line. */
static const char *next_token(dv_json_span *span, const char *at, const char **start)
{
    for (bool fresh_line = false;;) {
        const char *first = pass_indent(span, at);
        *start = fresh_line ? at : first;
        if (first == span->end)
            return first;
        fresh_line = is_line_end(*first);
        at = fresh_line ? first + 1 : pass_comment(span, first);
        if (!at)
            return span->end;
        if (at == first)
            return first;
    }
}

static dv_json_place lost(const char *problem)
{
    return (dv_json_place){.outcome = DV_JSON_LOST, .problem = problem};
}

dv_json_place dv_json_next_element(dv_json_span *span, const char *at, bool opening)
{
    for (char last = opening ? '[' : '}';; last = *at++) {
        const char *start;
        at = next_token(span, at, &start);
        if (at == span->end && last == ']' && span->at_end)
            return (dv_json_place){.outcome = DV_JSON_CLOSED, .at = at};
        if (at == span->end)
            return give_up(span, TRUNCATED);
        if (last == ']') {
            if (*at != '[')
                return lost("expected nothing after the array but another array");
        } else if (*at == ']') {
            if (last == ',' && !(span->features & DV_JSON_TRAILING_COMMA))
                return lost("a comma has nothing after it; ALLOW_TRAILING_COMMA in "
                            "connector.json.parserFeatures accepts that");
            if (span->wrapped)
                return (dv_json_place){.outcome = DV_JSON_CLOSED, .at = at + 1};
        } else if ((last == '}') != (*at == ',')) {
            return lost("expected one comma between the elements of the array");
        } else if (last != '}') {
            return (dv_json_place){.outcome = DV_JSON_FOUND, .at = start};
        }
    }
}
