/* Values with parts: collections, tuples, structs, JSON columns and documents. */
#pragma once

#include "codec/codec.h"

/* For the nested kinds, DV_KIND_JSON and DV_KIND_DOCUMENT. Both live in the codec's arena. Text
 * that is empty or blank converts to null; codec.nullStrings is the caller's to apply. */
const dv_converter *dv_nested_converter(dv_codec *codec, const char *column, const dv_type *type);
const dv_formatter *dv_nested_formatter(dv_codec *codec, const char *column, const dv_type *type,
                                        dv_syntax syntax);

/* Appends UTF-8 as a JSON string, with its quotes. */
void dv_json_add_string(dv_buffer *out, dv_slice text);

/* Appends a DV_JSON, DV_BSON, DV_ITEMS or DV_PAIRS cell as compact JSON. `scalars` is the
 * DV_SYNTAX_JSON formatter of DV_KIND_ANY, and writes the items of the last two. */
bool dv_json_add_nested(const dv_formatter *scalars, const dv_cell *cell, dv_buffer *out,
                        dv_error *err);
/* The same, in place, to DV_TEXT. An ObjectId becomes its hex digits. */
bool dv_nested_to_text(const dv_formatter *scalars, dv_cell *cell, dv_arena *arena, dv_error *err);
/* The formatter that those two take. */
const dv_formatter *dv_json_scalars(dv_codec *codec, const char *column);

/* Makes a DV_BSON cell a DV_BLOB: a document's encoding, or the bytes of an ObjectId or of a binary
 * value of any subtype. False for other values. */
bool dv_bson_to_blob(dv_cell *cell);
