/* What the code for nested values needs from the code for scalars. */
#pragma once

#include "codec/codec.h"

/* Lives as long as the codec. For making converters and formatters, never for rows. */
dv_arena *dv_codec_arena(dv_codec *codec);
const dv_settings *dv_codec_settings(const dv_codec *codec);

/* For an item, key or member of any type, nested ones included: codec.nullStrings does not
 * apply. Empty text still becomes null, but for text and blobs. */
const dv_converter *dv_codec_item_converter(dv_codec *codec, const char *column,
                                            const dv_type *type);
/* The same for output: codec.formatNumbers does not apply. Null is written as `null` in JSON. */
const dv_formatter *dv_codec_item_formatter(dv_codec *codec, const char *column,
                                            const dv_type *type, dv_syntax syntax);

#define DV_BLOB_AMONG_TEXT "the value is a blob where others are text; convert it in schema.query"

/* Rejects a PostgreSQL array that has other dimensions than its type, since an item of text could
 * be taken for a whole dimension, or the reverse. */
bool dv_check_dimensions(const dv_type *type, const dv_cell *cell, dv_error *err);

/* What a field of this type is written as when it is null, or NULL where nothing is set. */
const char *dv_codec_written_null(const dv_codec *codec, const char *column, const dv_type *type);
