/* A resolved value, read as its option's type. */
#pragma once

#include "config/option.h"
#include "config/value.h"

typedef struct dv_reading {
    const char *text; /* NULL for null. A list's items are joined by commas. */
    int64_t number;   /* Also a boolean, or the index of a choice. */
    const char **items;
} dv_reading;

/* The error says what was expected, and leaves the place to the caller. */
bool dv_read_value(dv_pool *pool, const dv_option *option, dv_value *value, dv_reading *reading,
                   dv_error *err);
/* What the option takes, as a phrase such as "true or false". The caller frees it. */
char *dv_option_expects(const dv_option *option);
/* Expands a leading ~. */
const char *dv_expand_home(dv_pool *pool, const char *path, dv_error *err);
