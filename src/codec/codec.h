/* Values to a column's type, and typed values to text, under the codec.* settings. All that is
 * here is immutable once made, and shared between threads. */
#pragma once

#include "config/settings.h"
#include "core/buffer.h"
#include "core/cell.h"
#include "core/error.h"
#include "core/type.h"

typedef struct dv_codec dv_codec;

extern const dv_section dv_codec_section;
/* The same options again, as codec.columns.NAME. */
extern const dv_section dv_codec_columns_section;

dv_codec *dv_codec_new(const dv_settings *settings, dv_error *err);
/* Also frees its converters and formatters. Accepts NULL. */
void dv_codec_free(dv_codec *codec);

typedef struct dv_converter dv_converter;

/* Turns a cell that is not absent, whatever its tag, into a value of the converter's type or
 * into null, in place. Its bytes have DV_PADDING after them. Fails with DV_BAD_ROW and a text
 * that says what was expected and which setting helps, and never quotes the value. */
typedef bool dv_convert_fn(const dv_converter *converter, dv_cell *cell, dv_arena *arena,
                           dv_error *err);

struct dv_converter {
    dv_convert_fn *convert;
    const dv_type *type;
    bool keeps_text;  /* A DV_TEXT cell would come out unchanged, so the call can be skipped. */
    bool takes_bytes; /* A DV_TEXT cell becomes a blob as it is, so it need not be UTF-8. */
};

/* `column` picks the settings under codec.columns. */
const dv_converter *dv_codec_converter(dv_codec *codec, const char *column, const dv_type *type);

/* Where a value is written. */
typedef enum dv_syntax {
    DV_SYNTAX_FIELD, /* Bare text, not yet quoted; nested values as JSON. */
    DV_SYNTAX_JSON,  /* One JSON value. */
} dv_syntax;

typedef struct dv_formatter dv_formatter;

/* Appends a cell that is not absent. Its tag need not be the one that the type suggests, since
 * SQLite keeps anything anywhere. Fails with DV_BAD_ROW. */
typedef bool dv_format_fn(const dv_formatter *formatter, const dv_cell *cell, dv_buffer *out,
                          dv_error *err);

struct dv_formatter {
    dv_format_fn *format;
    const dv_type *type;
    bool keeps_text; /* A DV_TEXT cell would be copied unchanged, so the call can be skipped. */
};

const dv_formatter *dv_codec_formatter(dv_codec *codec, const char *column, const dv_type *type,
                                       dv_syntax syntax);
/* Once every converter or formatter is made: fails if codec.columns names a column that none of
 * them was made for. */
bool dv_codec_check_columns(const dv_codec *codec, dv_error *err);
/* The first of codec.nullStrings, or NULL. */
const char *dv_codec_null_text(const dv_codec *codec, const char *column);
