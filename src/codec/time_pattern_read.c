#include "codec/time_layout.h"

#define BIT(field) (UINT32_C(1) << DV_FIELD_##field)
#define TIME_FIELDS (~(BIT(HOUR) - 1))

typedef struct reader {
    const char *at, *end;
    uint32_t found; /* A bit for each of `values` that is set. */
    dv_moment moment;
    int64_t values[DV_FIELD_COUNT];
} reader;

DV_HOT bool set(reader *r, dv_time_field field, int64_t value)
{
    uint32_t bit = UINT32_C(1) << field;
    if (G_UNLIKELY(r->found & bit))
        return r->values[field] == value;
    r->found |= bit;
    r->values[field] = value;
    return true;
}

static dv_slice rest_of(const reader *r)
{
    return (dv_slice){r->at, (size_t)(r->end - r->at)};
}

DV_HOT bool take_digits(reader *r, const dv_time_step *step, int64_t *value)
{
    const char *at = r->at;
    if (step->max_width == 2 && (step->min_width == 2 || !step->reserved)) {
        /* With no branch on whether there is a second digit, since that cannot be predicted. */
        int second = (r->end - at >= 2) & dv_is_digit(at[1]);
        *value = (at[0] - '0') * (1 + 9 * second) + (at[1] - '0') * second;
        r->at += 1 + second;
        return at < r->end && dv_is_digit(at[0]) && 1 + second >= step->min_width;
    }
    uint64_t digits = 0;
    ptrdiff_t most = MIN(r->end - at, step->max_width + step->reserved);
    ptrdiff_t count = dv_read_digits(at, at + most, &digits) - at;
    if (count < step->min_width)
        return false;
    if (step->reserved) {
        count = MAX(count - step->reserved, step->min_width);
        digits = 0;
        dv_read_digits(at, at + count, &digits);
    }
    *value = (int64_t)digits;
    r->at += count;
    return true;
}

DV_HOT bool take_number(reader *r, const dv_time_step *step)
{
    int64_t value, sign = 1;
    bool is_year = step->max_width == 10, has_sign = false;
    if (step->max_width >= 10 && r->at < r->end && (*r->at == '-' || *r->at == '+')) {
        has_sign = true;
        sign = *r->at++ == '-' ? -1 : 1;
    }
    const char *start = r->at;
    if (!take_digits(r, step, &value))
        return false;
    /* A year longer than its pattern has a sign, so that a slip such as 20245 is not a date. */
    if (is_year && step->min_width >= 4 && r->at - start > step->min_width && !has_sign)
        return false;
    return set(r, step->field, sign * value);
}

static bool take_free_fraction(reader *r)
{
    if (r->at == r->end || *r->at != '.')
        return true;
    uint64_t digits = 0;
    const char *start = r->at + 1;
    r->at = dv_read_digits(start, r->end, &digits);
    return r->at - start <= 9 &&
           set(r, DV_FIELD_NANO, (int64_t)(digits * dv_powers_of_ten[9 - (r->at - start)]));
}

/* The bytes at the reader that spell `name` in any case, or 0. */
static size_t match(const reader *r, const char *name)
{
    const char *at = r->at;
    for (; *name && (uint8_t)*name < 0x80 && at < r->end && *at == *name; at++)
        name++;
    for (; *name; name = g_utf8_next_char(name), at = g_utf8_next_char(at)) {
        if (at == r->end)
            return 0;
        if ((unsigned char)(*at | *name) < 0x80) {
            if (*at != *name && ((*at ^ *name) != 0x20 || !g_ascii_isalpha(*at)))
                return 0;
            continue;
        }
        gunichar given = g_utf8_get_char_validated(at, r->end - at), wanted = g_utf8_get_char(name);
        if (!g_unichar_validate(given) ||
            (g_unichar_toupper(given) != g_unichar_toupper(wanted) &&
             !(g_unichar_isspace(given) && g_unichar_isspace(wanted))))
            return 0;
    }
    return (size_t)(at - r->at);
}

static bool take_word(reader *r, const char *word)
{
    size_t size = match(r, word);
    r->at += size;
    return size > 0;
}

/* A bit for each name that may fit. Some letters outside ASCII have their other case in it. */
static uint32_t likely_names(const reader *r, const dv_name_starts *starts)
{
    uint32_t given = (uint32_t)dv_load_word(r->at), unlikely = 0;
    if (given & UINT32_C(0x80808080))
        return starts->all;
    given |= DV_LOWER_CASE;
#pragma GCC unroll 12
    for (int i = 0; i < DV_MOST_NAMES; i++)
        unlikely |= (uint32_t)((given & starts->masks[i]) != starts->bytes[i]) << i;
    return starts->all & ~unlikely;
}

/* The longest name that fits. Narrow names that two values share, such as J, fit none. */
static bool take_name(reader *r, const dv_time_step *step)
{
    size_t longest = 0;
    int best = -1;
    for (uint32_t left = likely_names(r, step->starts); left; left &= left - 1) {
        int i = __builtin_ctz(left);
        size_t size = match(r, step->names[i]);
        if (size >= longest) {
            best = size > longest ? i : -1;
            longest = size;
        }
    }
    r->at += longest;
    return best >= 0 && set(r, step->field, best + step->first);
}

static bool take_offset(reader *r)
{
    dv_slice rest = rest_of(r);
    if (!dv_take_offset(&rest, &r->moment.offset))
        return false;
    r->at = rest.data;
    r->moment.has_offset = true;
    return true;
}

static bool take_gmt(reader *r)
{
    if (!take_word(r, "GMT"))
        return false;
    take_offset(r);
    r->moment.has_offset = true;
    return true;
}

static bool take_zone_name(reader *r)
{
    dv_slice rest = rest_of(r);
    r->moment.zone_name = dv_take_zone_name(&rest);
    r->at = rest.data;
    return r->moment.zone_name.size > 0;
}

static bool take_rare_step(reader *r, const dv_time_step *step)
{
    int64_t value;
    switch (step->kind) {
    case DV_STEP_SHORT_YEAR:
        return take_digits(r, step, &value) && set(r, step->field, 2000 + value);
    case DV_STEP_FRACTION:
        return take_digits(r, step, &value) &&
               set(r, step->field, value * (int64_t)dv_powers_of_ten[9 - step->min_width]);
    case DV_STEP_FREE_FRACTION:
        return take_free_fraction(r);
    case DV_STEP_NAME:
        return take_name(r, step);
    case DV_STEP_OFFSET:
        return take_offset(r) || (step->zero && take_gmt(r));
    case DV_STEP_GMT_OFFSET:
        return take_gmt(r);
    case DV_STEP_PADDED:
        while (r->at < r->end && *r->at == ' ')
            r->at++;
        return true;
    default:
        return take_zone_name(r);
    }
}

static bool take_steps(reader *r, const dv_time_step *step, const dv_time_step *end)
{
    for (; step != end && step->kind != DV_STEP_END; step++) {
        if (step->kind == DV_STEP_LITERAL) {
            if (r->at == r->end || (*r->at != step->literal &&
                                    g_ascii_tolower(*r->at) != g_ascii_tolower(step->literal)))
                return false;
            r->at++;
        } else if (step->kind == DV_STEP_NUMBER) {
            if (!take_number(r, step))
                return false;
        } else if (step->kind == DV_STEP_OPTIONAL) {
            const char *at = r->at;
            uint32_t found = r->found;
            dv_moment moment = r->moment;
            if (!take_steps(r, step + 1, step + 1 + step->span)) {
                r->at = at;
                r->found = found;
                r->moment = moment;
            }
            step += step->span;
        } else if (!take_rare_step(r, step)) {
            return false;
        }
    }
    return true;
}

/* Whether all of `fields` were read. If so, they need no further check. */
DV_HOT bool use(reader *r, uint32_t fields)
{
    bool found = (r->found & fields) == fields;
    r->found &= found ? ~fields : ~UINT32_C(0);
    return found;
}

DV_HOT int64_t value_or(const reader *r, dv_time_field field, int64_t otherwise)
{
    return r->found >> field & 1 ? r->values[field] : otherwise;
}

/* The fields that this and resolve_date leave in `found` are then checked against the result. */
static bool resolve_week_date(reader *r, dv_week_rule rule)
{
    const uint32_t week = BIT(WEEK_YEAR) | BIT(WEEK);
    int64_t first_day, weekday = value_or(r, DV_FIELD_WEEKDAY, 0);
    weekday = weekday ? dv_floor_mod(weekday - rule.first_day, 7) + 1
                      : value_or(r, DV_FIELD_LOCAL_WEEKDAY, 0);
    if ((r->found & week) != week || !weekday ||
        !dv_days_of(r->values[DV_FIELD_WEEK_YEAR], 1, 1, &first_day))
        return false;
    r->moment.days =
        dv_first_week_start(rule, first_day) + (r->values[DV_FIELD_WEEK] - 1) * 7 + weekday - 1;
    return true;
}

static bool resolve_date(reader *r, const dv_time_pattern *pattern)
{
    const int64_t *values = r->values;
    int64_t year, *days = &r->moment.days;
    if (use(r, BIT(YEAR))) {
        year = values[DV_FIELD_YEAR];
    } else if (use(r, BIT(YEAR_OF_ERA))) {
        year = values[DV_FIELD_YEAR_OF_ERA];
        if (year < 1)
            return false;
        year = value_or(r, DV_FIELD_ERA, 1) ? year : 1 - year;
    } else if (use(r, BIT(JULIAN_DAY))) {
        *days = values[DV_FIELD_JULIAN_DAY] - DV_JULIAN_DAY_OF_1970;
        return true;
    } else {
        return resolve_week_date(r, pattern->weeks);
    }
    if (use(r, BIT(MONTH) | BIT(DAY)))
        return dv_days_of(year, values[DV_FIELD_MONTH], values[DV_FIELD_DAY], days);
    if (!(r->found & BIT(DAY_OF_YEAR)) || !dv_days_of(year, 1, 1, days))
        return false;
    *days += values[DV_FIELD_DAY_OF_YEAR] - 1;
    return true;
}

static bool resolve_time(reader *r)
{
    const int64_t *values = r->values;
    int64_t hour, minute = value_or(r, DV_FIELD_MINUTE, 0),
                  second = value_or(r, DV_FIELD_SECOND, 0);
    int64_t nanos = value_or(r, DV_FIELD_NANO, 0);
    if (use(r, BIT(HOUR))) {
        hour = values[DV_FIELD_HOUR];
    } else if (r->found & BIT(HOUR_FROM_1)) {
        hour = values[DV_FIELD_HOUR_FROM_1] % 24;
    } else if (r->found & BIT(HALF_DAY) && r->found & (BIT(CLOCK_HOUR) | BIT(HALF_DAY_HOUR))) {
        hour = value_or(r, DV_FIELD_CLOCK_HOUR, value_or(r, DV_FIELD_HALF_DAY_HOUR, 0)) % 12 +
               12 * values[DV_FIELD_HALF_DAY];
    } else if (r->found & (BIT(NANO_OF_DAY) | BIT(MILLI_OF_DAY))) {
        nanos = value_or(r, DV_FIELD_NANO_OF_DAY, value_or(r, DV_FIELD_MILLI_OF_DAY, 0) * 1000000);
        r->moment.seconds = nanos / DV_SECOND_NANOS;
        r->moment.nanos = (uint32_t)(nanos % DV_SECOND_NANOS);
        return nanos < DV_DAY_NANOS;
    } else {
        return false;
    }
    r->found &= ~(BIT(MINUTE) | BIT(SECOND) | BIT(NANO));
    r->moment.seconds = hour * 3600 + minute * 60 + second;
    r->moment.nanos = (uint32_t)nanos;
    return minute < 60 && second < 60 && r->moment.seconds + (nanos > 0) <= DV_DAY_SECONDS;
}

DV_SLOW bool read_by_steps(const dv_time_pattern *pattern, dv_slice text, dv_moment *moment)
{
    reader r;
    r.at = text.data;
    r.end = text.data + text.size;
    r.found = 0;
    r.moment = (dv_moment){0};
    if (!take_steps(&r, pattern->steps, NULL) || r.at != r.end)
        return false;
    r.moment.has_date = r.found & ~TIME_FIELDS;
    r.moment.has_time = r.found & TIME_FIELDS;
    if ((r.moment.has_date && !resolve_date(&r, pattern)) ||
        (r.moment.has_time && !resolve_time(&r)))
        return false;
    for (uint32_t left = r.found; left; left &= left - 1) {
        dv_time_field field = (dv_time_field)__builtin_ctz(left);
        if (r.values[field] != dv_time_field_value(pattern, field, &r.moment))
            return false;
    }
    *moment = r.moment;
    return true;
}

bool dv_time_pattern_read(const dv_time_pattern *pattern, dv_slice text, dv_moment *moment)
{
    return (pattern->layout && dv_time_layout_read(pattern->layout, text, moment)) ||
           read_by_steps(pattern, text, moment);
}
