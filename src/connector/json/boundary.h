/* Where records start and end, judged by brackets and quotes alone. The framer and the decoder
 * both ask here, so they agree, and no answer depends on where the input was cut.
 *
 * A record starts at its indentation. One that is broken ends before the first later line that
 * is indented no further and could start a record. */
#pragma once

#include "codec/json/lexer.h"

typedef struct dv_json_span {
    const char *end;
    bool at_end; /* Nothing follows `end`. */
    unsigned features;
    bool in_array;
    bool wrapped; /* The array lies inside something else, which is passed over. */
    /* The last block comment that was searched for its end, and that end or NULL. */
    const char *comment, *comment_end;
} dv_json_span;

/* Those that return a position return NULL to ask for more bytes. */

/* Between documents: passes over empty lines and comments, and adds up the lines. Stops at a
 * record, or sets *open where only more bytes can tell. */
const char *dv_json_pass_gap(dv_json_span *span, const char *at, size_t *blanks, bool *open);
/* After a document: the end of its record; or `*clean` is false, where more text is in the way. */
const char *dv_json_line_end(dv_json_span *span, const char *at, bool *clean);
const char *dv_json_document_end(dv_json_span *span, const char *start);

typedef enum dv_json_outcome {
    DV_JSON_FOUND,
    DV_JSON_RESUMED, /* The element is broken, and `at` is the start of the next. */
    DV_JSON_CLOSED,  /* The array has no more elements. */
    DV_JSON_HUNGRY,
    DV_JSON_LOST,
} dv_json_outcome;

typedef struct dv_json_place {
    dv_json_outcome outcome;
    const char *at;
    const char *problem; /* Where lost. */
} dv_json_place;

/* Just after the first opening bracket at any depth. */
dv_json_place dv_json_first_array(dv_json_span *span, const char *at);
dv_json_place dv_json_element_end(dv_json_span *span, const char *start);
/* The start of the element after the one that ends at `at`, or with `opening` after the bracket. */
dv_json_place dv_json_next_element(dv_json_span *span, const char *at, bool opening);
