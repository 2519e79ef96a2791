/* Job files in libconfig's syntax. */
#pragma once

#include <stdio.h>

#include "config/value.h"

/* `directory` is where @include looks. `at_root` is as for properties. Returns an object. */
dv_value *dv_parse_cfg(dv_pool *pool, const dv_document *document, const char *directory,
                       bool at_root, dv_error *err);
/* Writes a resolved object, leaving out nulls, which this syntax lacks. */
bool dv_write_cfg(const dv_value *root, FILE *out, dv_error *err);
