/* Numbers of any size as decimal digits, so that reading, rounding and writing are exact. */
#pragma once

#include "codec/digits.h"
#include "core/arena.h"
#include "core/cell.h"

#define DV_MAX_NUMBER_DIGITS 100000
/* The most zeros that an exponent may stand for, where they have to be written out. */
#define DV_MAX_IMPLIED_ZEROS 1000
/* Room for any number that is held in a cell without bytes, and for what writers overrun. */
#define DV_NUMBER_TEXT_MAX 80

/* In the order of codec.roundingStrategy's choices. */
typedef enum dv_rounding {
    DV_ROUND_UNNECESSARY,
    DV_ROUND_UP,
    DV_ROUND_DOWN,
    DV_ROUND_CEILING,
    DV_ROUND_FLOOR,
    DV_ROUND_HALF_UP,
    DV_ROUND_HALF_DOWN,
    DV_ROUND_HALF_EVEN,
} dv_rounding;

/* Whether a value that is not exact moves away from zero. `against_half` has the sign of the
 * dropped part less one half; `odd` is about the last digit kept. */
bool dv_rounds_away(dv_rounding rounding, bool negative, int against_half, bool odd);

typedef enum dv_number_class {
    DV_FINITE,
    DV_INFINITE,
    DV_NOT_A_NUMBER
} dv_number_class;

/* digits x 10^-scale. Never copied, since `digits` may point into it. */
typedef struct dv_number {
    dv_number_class class;
    bool negative;
    char *digits; /* With no leading zeros, so zero has none. */
    int64_t count;
    int64_t scale;
    char room[64];
} dv_number;

/* How digits are set out. Zeroed `grouping` allows none. */
typedef struct dv_number_marks {
    char point[8], grouping[8], exponent[16];
    unsigned group_size, outer_group_size;
} dv_number_marks;

extern const dv_number_marks dv_plain_marks;

/* Reads all of an optional sign and digits, NaN or Infinity. Grouping marks must fall between
 * whole groups. Only a long number takes memory from `arena`. */
bool dv_number_read(dv_number *number, dv_slice text, const dv_number_marks *marks,
                    dv_arena *arena);
/* False unless the cell is a number of some kind. A float gives its shortest digits. */
bool dv_number_of_cell(dv_number *number, const dv_cell *cell, dv_arena *arena);

/* Lowers the scale to at most `scale`. False if that needs a rounding that is not allowed. */
bool dv_number_round(dv_number *number, int64_t scale, dv_rounding rounding);
/* Drops trailing zeros, so that equal values have equal digits. */
void dv_number_trim(dv_number *number);
/* The digits and `zeros` more, with their sign, if they fit. */
bool dv_number_unscaled(const dv_number *number, int64_t zeros, int64_t *value);
/* The nearest float. False if a finite number is too large, or too small to be told from 0. */
bool dv_number_to_real(const dv_number *number, bool single, dv_arena *arena, double *value);

/* In the order of codec.exponents' choices. */
typedef enum dv_exponents {
    DV_EXPONENTS_RARE,
    DV_EXPONENTS_JAVA
} dv_exponents;

/* In JSON's syntax, keeping the scale. Needs room for the digits and DV_NUMBER_TEXT_MAX. */
char *dv_put_number(char *out, const dv_number *number, dv_exponents exponents);
char *dv_put_decimal(char *out, int64_t unscaled, int32_t scale, dv_exponents exponents);
/* The shortest digits that read back the same, always with a point; or NaN or Infinity. */
char *dv_put_real(char *out, double value, bool single, dv_exponents exponents);
