/* A compiled time pattern, as its compiler, reader and writer share it. */
#pragma once

#include "codec/locale_data.h"
#include "codec/time_pattern.h"

#define DV_JULIAN_DAY_OF_1970 40587

typedef enum dv_time_field {
    DV_FIELD_YEAR,
    DV_FIELD_MONTH,
    DV_FIELD_DAY,
    DV_FIELD_YEAR_OF_ERA,
    DV_FIELD_ERA,
    DV_FIELD_QUARTER,
    DV_FIELD_DAY_OF_YEAR,
    DV_FIELD_WEEKDAY,       /* From Monday. */
    DV_FIELD_LOCAL_WEEKDAY, /* From the locale's first day. */
    DV_FIELD_WEEK_YEAR,
    DV_FIELD_WEEK,
    DV_FIELD_WEEK_OF_MONTH,
    DV_FIELD_WEEKDAY_IN_MONTH,
    DV_FIELD_JULIAN_DAY, /* Modified: from 1858-11-17. */

    /* Those of the time of day. */
    DV_FIELD_HOUR,
    DV_FIELD_MINUTE,
    DV_FIELD_SECOND,
    DV_FIELD_NANO,
    DV_FIELD_HALF_DAY,
    DV_FIELD_HOUR_FROM_1,
    DV_FIELD_HALF_DAY_HOUR,
    DV_FIELD_CLOCK_HOUR,
    DV_FIELD_MILLI_OF_DAY,
    DV_FIELD_NANO_OF_DAY,
    DV_FIELD_COUNT,
} dv_time_field;

typedef enum dv_step_kind {
    DV_STEP_END,
    DV_STEP_LITERAL,
    DV_STEP_NUMBER,
    DV_STEP_SHORT_YEAR,    /* 2000 to 2099 */
    DV_STEP_FRACTION,      /* Of a second, in min_width digits. */
    DV_STEP_FREE_FRACTION, /* A point and up to nine digits, or nothing. */
    DV_STEP_NAME,
    DV_STEP_OFFSET, /* min_width is the count of X's that would give its layout. */
    DV_STEP_GMT_OFFSET,
    DV_STEP_ZONE_ID,
    DV_STEP_REGION, /* A zone's name, which a plain offset lacks. */
    DV_STEP_ZONE_ABBREVIATION,
    DV_STEP_OPTIONAL, /* The next `span` steps may be missing. */
    DV_STEP_PADDED,   /* The next step has spaces before it, up to min_width. */
} dv_step_kind;

enum {
    DV_MOST_NAMES = 12
};

/* Tells at once which of a step's names some text could spell. */
typedef struct dv_name_starts {
    /* Of each name: its first ASCII bytes, up to four, with DV_LOWER_CASE; and where those lie. */
    uint32_t bytes[DV_MOST_NAMES], masks[DV_MOST_NAMES];
    uint32_t all; /* A bit for each name. */
} dv_name_starts;

#define DV_LOWER_CASE UINT32_C(0x20202020)

typedef struct dv_time_step {
    dv_step_kind kind;
    dv_time_field field;
    uint8_t min_width, max_width;
    uint8_t reserved; /* Digits that a number leaves to those of fixed width right after it. */
    char literal;
    int span;
    int first; /* The value of the first of `names`. A fraction is written in groups of this. */
    const char *const *names;
    const dv_name_starts *starts;
    const char *zero; /* What an offset of zero is written as, if not in digits. */
} dv_time_step;

typedef struct dv_time_layout dv_time_layout;

struct dv_time_pattern {
    const dv_time_layout *layout; /* Or NULL. */
    dv_time_step *steps;          /* Ends with DV_STEP_END. */
    dv_week_rule weeks;
    bool is_utc;
};

/* A field of a moment that has the date or time that it belongs to. */
int64_t dv_time_field_value(const dv_time_pattern *pattern, dv_time_field field,
                            const dv_moment *moment);
/* The first day of week 1, for the year or month that starts on `first_day`. */
int64_t dv_first_week_start(dv_week_rule rule, int64_t first_day);
