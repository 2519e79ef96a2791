/* Counts and times as people read them, the same in every locale. */
#pragma once

#include <stdint.h>

typedef struct dv_figure {
    char text[32];
} dv_figure;

/* 1,234,567 */
dv_figure dv_grouped(uint64_t count);
/* 0.42 s, 17 s, 3 min 05 s, 2 h 07 min */
dv_figure dv_span(double seconds);
