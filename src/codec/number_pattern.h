/* Patterns of java.text.DecimalFormat, such as #,##0.00 or $0.00;($0.00), in a locale. */
#pragma once

#include "codec/number.h"
#include "core/buffer.h"
#include "core/error.h"

typedef struct dv_number_pattern {
    dv_number_marks marks;
    dv_slice prefix[2], suffix[2]; /* For positive and for negative numbers. */
    const char *minus;
    int shift; /* The power of ten for a percent or per mille sign. */
    int min_whole, max_whole, min_fraction, max_fraction, min_exponent;
    bool groups, always_point;
} dv_number_pattern;

bool dv_number_pattern_compile(dv_number_pattern *pattern, const char *text, const char *locale,
                               dv_arena *arena, dv_error *err);
bool dv_number_pattern_read(const dv_number_pattern *pattern, dv_slice text, dv_number *number,
                            dv_arena *arena);
/* With DV_ROUND_UNNECESSARY every digit is written. Changes `number`, which is finite. */
bool dv_number_pattern_write(const dv_number_pattern *pattern, dv_number *number,
                             dv_rounding rounding, dv_buffer *out, dv_error *err);
