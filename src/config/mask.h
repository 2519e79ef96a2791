/* Hides secrets that can be told by their surroundings. The caller frees each result. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define DV_MASK "****"

/* Whether a key's name suggests that its value is a secret. */
bool dv_name_is_secret(const char *name);
/* Masks the password and the secret parameters of each URL in the text. With `found`, adds a copy
 * of each to it. */
char *dv_mask_urls(const char *text, GPtrArray *found);
/* For a line of configuration, which may be malformed: also masks all after a secret's key. */
char *dv_mask_line(const char *line);
