/* Java's .properties syntax, where a dot in a key nests. */
#pragma once

#include "config/value.h"

/* `at_root` says that the keys start at the root of the whole tree. Returns an object. */
dv_value *dv_parse_properties(dv_pool *pool, const dv_document *document, bool at_root,
                              dv_error *err);
