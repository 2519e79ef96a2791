/* Correctly rounded reading and shortest writing of binary floats, from the C++ library. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* False unless all of the text is one finite number within the type's range. With `single`, the
 * result is the nearest 32-bit float. */
bool dv_real_read(const char *text, size_t size, bool single, double *value);

#define DV_REAL_TEXT_MAX 32

/* The shortest digits that read back as `value`, as d.ddde+XX. Returns their end. */
char *dv_real_write(char out[DV_REAL_TEXT_MAX], double value, bool single);

#ifdef __cplusplus
}
#endif
