/* Turns an argument into a value of its option's type, by DSBulk's rules. What those rules refuse,
 * such as a lone backslash or an unquoted host:port, is taken as it stands. */
#pragma once

#include "config/option.h"
#include "config/value.h"

/* `option` is NULL for a path that no table has. */
dv_value *dv_dress_argument(dv_pool *pool, const dv_document *document, const dv_option *option,
                            const char *text);
/* What is inside the quotes where the whole text is one quoted string; else the text. */
const char *dv_unquote_argument(dv_pool *pool, const char *text);
