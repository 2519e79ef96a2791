/* Resolves substitutions, concatenations and merges. The input is left as it was. */
#pragma once

#include "config/value.h"

typedef struct dv_outside {
    /* The resolved value of a reference that the tree does not define, or NULL. */
    dv_value *(*find)(struct dv_outside *outside, const dv_value *reference);
} dv_outside;

dv_value *dv_resolve(dv_pool *pool, dv_value *root, dv_outside *outside, dv_error *err);
/* The value at a path, or NULL in *found. Objects in it are left unresolved, so that they can
 * become part of another tree. */
bool dv_resolve_outline(dv_pool *pool, dv_value *root, const char *const *keys, dv_outside *outside,
                        dv_value **found, dv_error *err);
/* The environment variable that a reference names, or NULL. */
dv_value *dv_find_variable(dv_pool *pool, const dv_value *reference);
