/* simdjson's vectorised check of UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Costs more than it saves on a few bytes; dv_is_utf8 suits any size. */
bool dv_utf8_check(const char *bytes, size_t size);

#ifdef __cplusplus
}
#endif
