/* JSON text written again, in strict syntax. */
#pragma once

#include "codec/json/lexer.h"
#include "core/buffer.h"

typedef enum dv_json_style {
    DV_JSON_COMPACT = 0,
    DV_JSON_INDENT = 1 << 0,
    DV_JSON_ASCII = 1 << 1,
    DV_JSON_UNQUOTED_KEYS = 1 << 2,
    DV_JSON_QUOTED_NUMBERS = 1 << 3,
    DV_JSON_NO_EXPONENTS = 1 << 4,
    DV_JSON_UNQUOTED_NON_FINITE = 1 << 5, /* For a value whose only strings are floats. */
} dv_json_style;

void dv_json_add_key(dv_buffer *out, dv_slice key, unsigned style, unsigned level);
/* Copies the lexer's next value, as if it lay `level` objects deep. */
bool dv_json_copy(dv_json_lexer *lexer, unsigned style, unsigned level, dv_buffer *out);
/* Reads the next value, whatever it is, as a DV_JSON cell in compact and strict syntax. */
bool dv_json_strict_value(dv_json_lexer *lexer, dv_cell *cell);

/* Moves a buffer's bytes to the arena, and clears it. */
dv_cell dv_buffer_to_cell(dv_buffer *buffer, dv_tag tag, dv_arena *arena);
