/* The type of a column that davit creates: the narrowest from which every value comes back as it
 * was written. */
#pragma once

#include "codec/codec.h"

/* What the values seen so far rule out. Zeroed has seen none. */
typedef struct dv_guess {
    uint32_t seen;
    uint32_t longest; /* In bytes. */
    /* Set by the caller where a format has types of its own, so that JSON's "12" stays text. */
    bool text_is_typed;
    const char *column; /* Set by the caller, to pick the settings under codec.columns. */
} dv_guess;

/* Takes `count` decoded cells that lie `stride` cells apart. */
void dv_guess_add(dv_guess *guess, const dv_codec *codec, const dv_cell *cells, size_t stride,
                  size_t count);
void dv_guess_merge(dv_guess *guess, const dv_guess *other);
const dv_type *dv_guess_type(const dv_guess *guess, dv_arena *arena);

/* Reads a type as schema.types spells it: bigint, decimal(12,2), list<text>. */
const dv_type *dv_type_parse(const char *text, dv_arena *arena, dv_error *err);
