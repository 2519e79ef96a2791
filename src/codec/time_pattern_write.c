#include "codec/time_layout.h"

enum {
    LONGEST_STEP = 256
};

int64_t dv_first_week_start(dv_week_rule rule, int64_t first_day)
{
    int64_t days_before = dv_floor_mod(dv_weekday_of(first_day) - rule.first_day, 7);
    return first_day - days_before + (7 - days_before < rule.minimal_days ? 7 : 0);
}

static int64_t year_start(int64_t year)
{
    int64_t days = 0;
    dv_days_of(CLAMP(year, -DV_MAX_YEAR, DV_MAX_YEAR), 1, 1, &days);
    return days;
}

static int64_t week_year(dv_week_rule rule, int64_t days, int64_t year)
{
    if (days < dv_first_week_start(rule, year_start(year)))
        return year - 1;
    return year + (days >= dv_first_week_start(rule, year_start(year + 1)));
}

DV_HOT int64_t date_value(dv_week_rule rule, dv_time_field field, int64_t days, dv_civil date)
{
    switch (field) {
    case DV_FIELD_YEAR:
        return date.year;
    case DV_FIELD_MONTH:
        return date.month;
    case DV_FIELD_DAY:
        return date.day;
    case DV_FIELD_YEAR_OF_ERA:
        return date.year > 0 ? date.year : 1 - date.year;
    case DV_FIELD_ERA:
        return date.year > 0;
    case DV_FIELD_QUARTER:
        return (date.month + 2) / 3;
    case DV_FIELD_DAY_OF_YEAR:
        return days - year_start(date.year) + 1;
    case DV_FIELD_WEEKDAY:
        return dv_weekday_of(days);
    case DV_FIELD_LOCAL_WEEKDAY:
        return dv_floor_mod(dv_weekday_of(days) - rule.first_day, 7) + 1;
    case DV_FIELD_WEEK_YEAR:
        return week_year(rule, days, date.year);
    case DV_FIELD_WEEK:
        return (days - dv_first_week_start(rule, year_start(week_year(rule, days, date.year)))) /
                   7 +
               1;
    case DV_FIELD_WEEK_OF_MONTH:
        return (days - dv_first_week_start(rule, days - date.day + 1) + 7) / 7;
    case DV_FIELD_WEEKDAY_IN_MONTH:
        return (date.day + 6) / 7;
    default:
        return days + DV_JULIAN_DAY_OF_1970;
    }
}

DV_HOT int64_t time_value(dv_time_field field, const dv_moment *moment)
{
    int64_t hour = moment->seconds / 3600;
    switch (field) {
    case DV_FIELD_HOUR:
        return hour;
    case DV_FIELD_MINUTE:
        return moment->seconds / 60 % 60;
    case DV_FIELD_SECOND:
        return moment->seconds % 60;
    case DV_FIELD_NANO:
        return moment->nanos;
    case DV_FIELD_HALF_DAY:
        return hour / 12 % 2;
    case DV_FIELD_HOUR_FROM_1:
        return hour ? hour : 24;
    case DV_FIELD_HALF_DAY_HOUR:
        return hour % 12;
    case DV_FIELD_CLOCK_HOUR:
        return (hour + 11) % 12 + 1;
    case DV_FIELD_MILLI_OF_DAY:
        return moment->seconds * 1000 + moment->nanos / 1000000;
    default:
        return moment->seconds * DV_SECOND_NANOS + moment->nanos;
    }
}

int64_t dv_time_field_value(const dv_time_pattern *pattern, dv_time_field field,
                            const dv_moment *moment)
{
    return field >= DV_FIELD_HOUR
               ? time_value(field, moment)
               : date_value(pattern->weeks, field, moment->days, dv_civil_of(moment->days));
}

typedef struct writer {
    const dv_time_pattern *pattern;
    const dv_moment *moment;
    dv_civil date;
    const dv_zone *zone;
    dv_buffer *out;
} writer;

/* A number below 100 in two digits; or, where `width` is 1, in as few as it has. */
DV_HOT char *put_pair(char *out, uint32_t value, unsigned width)
{
    *out = (char)('0' + value / 10);
    out += (width > 1) | (value >= 10);
    *out = (char)('0' + value % 10);
    return out + 1;
}

static char *put_offset(char *out, const dv_time_step *step, int32_t offset)
{
    if (offset == 0 && step->zero)
        return dv_put_text(out, step->zero);
    uint32_t seconds = (uint32_t)dv_magnitude(offset);
    bool has_colons = step->min_width == 3 || step->min_width == 5;
    *out = offset < 0 ? '-' : '+';
    out = put_pair(out + 1, seconds / 3600, 2);
    *out = ':';
    if (step->min_width > 1 || seconds % 3600)
        out = put_pair(out + has_colons, seconds / 60 % 60, 2);
    /* Java drops an old offset's seconds from the short layouts, which moves the instant. */
    *out = ':';
    return seconds % 60 ? put_pair(out + has_colons, seconds % 60, 2) : out;
}

static char *put_gmt_offset(char *out, const dv_time_step *step, int32_t offset)
{
    out = dv_put_text(out, "GMT");
    if (offset == 0)
        return out;
    char *end = dv_put_offset(out, offset);
    if (step->min_width == 4)
        return end;
    if (offset % 3600 == 0)
        end -= 3;
    if (out[1] == '0')
        memmove(out + 1, out + 2, (size_t)(--end - out - 1));
    return end;
}

static char *put_zone_step(char *out, const writer *w, const dv_time_step *step)
{
    const dv_moment *moment = w->moment;
    if (!moment->has_offset || (step->kind == DV_STEP_REGION && dv_zone_is_fixed(w->zone) &&
                                strchr("+-Z", *dv_zone_name(w->zone))))
        return NULL;
    if (step->kind == DV_STEP_OFFSET)
        return put_offset(out, step, moment->offset);
    if (step->kind == DV_STEP_GMT_OFFSET)
        return put_gmt_offset(out, step, moment->offset);
    if (step->kind != DV_STEP_ZONE_ABBREVIATION)
        return dv_put_text(out, dv_zone_name(w->zone));
    int64_t utc = moment->days * DV_DAY_SECONDS + moment->seconds - moment->offset;
    return dv_put_text(out, dv_zone_abbreviation(w->zone, utc));
}

static char *put_field_step(char *out, const writer *w, const dv_time_step *step)
{
    if (!(step->field >= DV_FIELD_HOUR ? w->moment->has_time : w->moment->has_date))
        return NULL;
    int64_t value = step->field >= DV_FIELD_HOUR
                        ? time_value(step->field, w->moment)
                        : date_value(w->pattern->weeks, step->field, w->moment->days, w->date);
    uint64_t magnitude = dv_magnitude(value);
    if (step->kind == DV_STEP_NUMBER && step->max_width == 2)
        return put_pair(out, (uint32_t)value, step->min_width);
    switch (step->kind) {
    case DV_STEP_NAME:
        for (const char *name = step->names[value - step->first]; *name; name++)
            *out++ = *name;
        return out;
    case DV_STEP_SHORT_YEAR:
        return put_pair(out, (uint32_t)(magnitude % 100), 2);
    case DV_STEP_FRACTION:
        return dv_put_padded(out, magnitude / dv_powers_of_ten[9 - step->min_width],
                             step->min_width);
    case DV_STEP_FREE_FRACTION: {
        char *end = dv_put_fraction(out, (uint32_t)value);
        while (end > out && (end - out - 1) % step->first)
            *end++ = '0';
        return end;
    }
    default:
        if (value < 0)
            *out++ = '-';
        else if (step->min_width >= 4 && step->max_width == 10 &&
                 magnitude >= dv_powers_of_ten[step->min_width])
            *out++ = '+';
        return dv_put_padded(out, magnitude, step->min_width);
    }
}

static void pad(dv_buffer *out, size_t start, size_t width)
{
    size_t size = out->size - start;
    if (size >= width)
        return;
    dv_buffer_reserve(out, width);
    memmove(out->data + start + width - size, out->data + start, size);
    memset(out->data + start, ' ', width - size);
    out->size = start + width;
}

/* False if a step needs a part that the moment lacks. */
static bool write_steps(const writer *w, const dv_time_step *step, const dv_time_step *end)
{
    for (size_t width = 0; step != end && step->kind != DV_STEP_END; step++) {
        size_t start = w->out->size;
        char *out = dv_buffer_reserve(w->out, LONGEST_STEP);
        if (step->kind == DV_STEP_PADDED) {
            width = step->min_width;
            continue;
        }
        if (step->kind == DV_STEP_OPTIONAL) {
            if (!write_steps(w, step + 1, step + 1 + step->span))
                w->out->size = start;
            step += step->span;
            continue;
        }
        if (step->kind == DV_STEP_LITERAL)
            *out++ = step->literal;
        else
            out = step->kind <= DV_STEP_NAME ? put_field_step(out, w, step)
                                             : put_zone_step(out, w, step);
        if (!out)
            return false;
        w->out->size = (size_t)(out - w->out->data);
        pad(w->out, start, width);
        width = 0;
    }
    return true;
}

bool dv_time_pattern_write(const dv_time_pattern *pattern, const dv_moment *moment,
                           const dv_zone *zone, dv_buffer *out, dv_error *err)
{
    if (pattern->layout && dv_time_layout_write(pattern->layout, moment, out))
        return true;
    writer w = {pattern, moment, dv_civil_of(moment->days), zone, out};
    return write_steps(&w, pattern->steps, NULL) ||
           dv_reject(err, "the pattern asks for a date, time or zone that the value does not have");
}
