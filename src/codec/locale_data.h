/* A locale's marks and names, from ICU. The default locale's number marks need none of its data. */
#pragma once

#include "codec/number.h"

#define DV_DEFAULT_LOCALE "en_US"

/* Takes en_US, en-US or a bare language. */
bool dv_locale_exists(const char *locale);

typedef struct dv_locale_numbers {
    dv_number_marks marks; /* Without group sizes, which a pattern gives. */
    char minus[16], percent[16], currency[32], currency_code[8];
} dv_locale_numbers;

void dv_locale_number_symbols(const char *locale, dv_locale_numbers *symbols);

typedef enum dv_name_set {
    DV_NAMES_ERA,
    DV_NAMES_QUARTER,
    DV_NAMES_MONTH,
    DV_NAMES_LONE_MONTH, /* The form that stands outside a date. */
    DV_NAMES_WEEKDAY,    /* From Monday. */
    DV_NAMES_HALF_DAY,
} dv_name_set;

typedef enum dv_name_width {
    DV_NAME_SHORT,
    DV_NAME_FULL,
    DV_NAME_NARROW
} dv_name_width;

/* Ends with NULL. */
const char *const *dv_locale_names(const char *locale, dv_name_set set, dv_name_width width,
                                   dv_arena *arena);

typedef struct dv_week_rule {
    int first_day;    /* 1 is Monday. */
    int minimal_days; /* Of the year, in its first week. */
} dv_week_rule;

dv_week_rule dv_locale_week_rule(const char *locale);
