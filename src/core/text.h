/* Text that is checked, or shown to people. */
#pragma once

#include <glib.h>

#include "core/slice.h"

/* Valid UTF-8, where NUL counts as valid. */
bool dv_is_utf8(dv_slice bytes);

/* A copy that is safe on a terminal: control characters and invalid bytes are escaped. With
 * `keep_lines`, line feeds stay. The caller frees it. */
char *dv_printable(dv_slice text, bool keep_lines);
void dv_add_printable(GString *out, dv_slice text, bool keep_lines);

/* Whether `word` occurs in any case, and not as part of a longer one. */
bool dv_has_word(const char *text, const char *word);

/* The candidate that `name` is most likely a slip for, or NULL if none is close. */
const char *dv_nearest(const char *name, const char *const *candidates, size_t count);
