/* Framed JSON records to cells. */
#pragma once

#include "connector/connector.h"

dv_fields dv_json_fields(const dv_parser *parser, dv_slice bytes, dv_arena *arena);
const dv_decoder *dv_json_decoder(const dv_parser *parser, const dv_projection *projection,
                                  dv_arena *arena);
void dv_json_decode(const dv_decoder *opaque, dv_batch *batch);
