/* A JSON source cut into records. */
#pragma once

#include "connector/connector.h"
#include "connector/json/boundary.h"
#include "connector/json/options.h"

typedef struct dv_json_parser {
    dv_json_options options;
    bool in_array, wrapped;

    /* The framer's alone. */
    bool closed;         /* The array is over. */
    const char *problem; /* What lies after the records so far. */
    dv_notes *notes;
} dv_json_parser;

static inline dv_json_span dv_json_span_of(const dv_json_parser *parser, dv_slice bytes,
                                           bool at_end)
{
    return (dv_json_span){.end = bytes.data + bytes.size,
                          .at_end = at_end,
                          .features = parser->options.features,
                          .in_array = parser->in_array,
                          .wrapped = parser->wrapped};
}

bool dv_json_begin(const dv_opening *opening, dv_parser **parser, dv_frame *preamble,
                   dv_error *err);
bool dv_json_frame(dv_parser *parser, dv_slice bytes, bool at_end, size_t limit, dv_frame *frame,
                   dv_error *err);
