/* Correctly rounded reading and writing of floats, from the C++ library, and their shortest digits,
 * from Dragonbox. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* False unless all of the text is one finite number within the type's range. With `single`, the
 * result is the nearest 32-bit float. */
bool dv_real_read(const char *text, size_t size, bool single, double *value);

/* The most bytes that dv_real_write needs besides digits. */
#define DV_REAL_MARKS 8

/* A finite value rounded to so many digits, as d.ddde+XX. Returns its end. */
char *dv_real_write(char *out, double value, int digits);

/* digits x 10^-scale, where the digits do not end with a zero. */
typedef struct dv_shortest {
    uint64_t digits;
    int32_t scale;
} dv_shortest;

/* The fewest digits that read back as `magnitude`, which is finite and above zero. */
dv_shortest dv_real_shortest(double magnitude, bool single);

#ifdef __cplusplus
}
#endif
