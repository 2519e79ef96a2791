#include "codec/moment.h"

typedef struct reader {
    dv_slice rest;
    dv_moment *moment;
} reader;

/* Takes one of `marks`, and returns it or 0. */
static char take_mark(reader *r, const char *marks)
{
    if (r->rest.size == 0 || !*r->rest.data || !strchr(marks, *r->rest.data))
        return 0;
    r->rest = dv_slice_from(r->rest, 1);
    return r->rest.data[-1];
}

/* Takes up to `most` digits, and returns how many. */
static size_t take_number(reader *r, size_t most, int64_t *value)
{
    size_t count = 0;
    for (*value = 0; count < MIN(most, r->rest.size) && dv_is_digit(r->rest.data[count]); count++)
        *value = *value * 10 + (r->rest.data[count] - '0');
    r->rest = dv_slice_from(r->rest, count);
    return count;
}

/* Takes one of `names`, whole or as at least three letters. Returns its place from 1, or 0. */
static int64_t take_name(reader *r, const char *const *names)
{
    size_t size = 0;
    while (size < r->rest.size && g_ascii_isalpha(r->rest.data[size]))
        size++;
    for (int64_t i = 0; size >= 2 && names[i]; i++) {
        if ((size > 2 || !names[i][2]) && g_ascii_strncasecmp(r->rest.data, names[i], size) == 0) {
            r->rest = dv_slice_from(r->rest, size);
            return i + 1;
        }
    }
    return 0;
}

static int64_t take_month(reader *r)
{
    static const char *const months[] = {"January",  "February", "March",  "April",     "May",
                                         "June",     "July",     "August", "September", "October",
                                         "November", "December", NULL};
    int64_t month = take_name(r, months);
    if (month)
        take_mark(r, ".");
    return month;
}

static bool take_year_first(reader *r)
{
    const char *start = r->rest.data;
    int64_t year, month, day;
    char sign = take_mark(r, "+-");
    size_t digits = take_number(r, sign ? 9 : 4, &year);
    char mark = take_mark(r, "-/.");
    if (digits < 4 || !mark)
        return false;
    month = take_month(r);
    if ((!month && !take_number(r, 2, &month)) || take_mark(r, "-/.") != mark ||
        !take_number(r, 2, &day))
        return false;
    r->moment->is_iso = mark == '-' && r->rest.data - start == 10 && start[7] == '-';
    return dv_days_of(sign == '-' ? -year : year, month, day, &r->moment->days);
}

/* 31 Jan 2024, 31-Jan-2024 or January 31, 2024, perhaps after its day of the week. */
static bool take_named_month(reader *r)
{
    static const char *const weekdays[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                           "Friday", "Saturday", "Sunday",    NULL};
    int64_t weekday = take_name(r, weekdays), year, day;
    if (weekday) {
        take_mark(r, ",");
        take_mark(r, " ");
    }
    int64_t month = take_month(r);
    if (month)
        take_mark(r, " -/");
    if (!take_number(r, 2, &day))
        return false;
    if (!month) {
        take_mark(r, " -/");
        month = take_month(r);
    } else if (r->rest.size > 0 && dv_is_digit(*r->rest.data)) {
        return false;
    }
    take_mark(r, ",");
    take_mark(r, " -/");
    r->moment->is_iso = false;
    return take_number(r, 5, &year) == 4 && dv_days_of(year, month, day, &r->moment->days) &&
           (!weekday || weekday == dv_weekday_of(r->moment->days));
}

static bool take_fraction(reader *r)
{
    int64_t fraction;
    size_t digits = take_number(r, 9, &fraction);
    r->moment->nanos = (uint32_t)((uint64_t)fraction * dv_powers_of_ten[9 - digits]);
    while (take_mark(r, "0"))
        continue;
    return digits > 0;
}

static bool take_time(reader *r)
{
    static const char *const halves[] = {"AM", "PM", NULL};
    dv_moment *moment = r->moment;
    int64_t hour, minute, second = 0;
    size_t digits = take_number(r, 2, &hour);
    if (!digits || !take_mark(r, ":") || take_number(r, 2, &minute) != 2)
        return false;
    if (take_mark(r, ":") &&
        (take_number(r, 2, &second) != 2 || (take_mark(r, ".") && !take_fraction(r))))
        return false;
    dv_slice before_half = r->rest;
    take_mark(r, " ");
    int64_t half = take_name(r, halves);
    if (!half)
        r->rest = before_half;
    else if (hour < 1 || hour > 12)
        return false;
    else
        hour = hour % 12 + 12 * (half - 1);
    moment->is_iso &= digits == 2 && !half;
    moment->seconds = hour * 3600 + minute * 60 + second;
    return minute < 60 && second < 60 && moment->seconds + (moment->nanos > 0) <= DV_DAY_SECONDS;
}

static void take_zone(reader *r)
{
    dv_moment *moment = r->moment;
    dv_slice whole = r->rest;
    bool spaced = take_mark(r, " ");
    if (spaced && r->rest.size > 1 && g_ascii_isalpha(*r->rest.data)) {
        moment->zone_name = dv_take_zone_name(&r->rest);
    } else {
        moment->has_offset = dv_take_offset(&r->rest, &moment->offset);
        if (moment->has_offset && r->rest.size > 2 && r->rest.data[r->rest.size - 1] == ']' &&
            take_mark(r, "[")) {
            dv_take_zone_name(&r->rest);
            take_mark(r, "]");
        }
    }
    moment->is_iso &= moment->has_time && !spaced &&
                      (dv_slice_is(whole, "Z") || (whole.size == 6 && whole.data[3] == ':'));
}

bool dv_moment_read(dv_moment *moment, dv_slice text)
{
    *moment = (dv_moment){0};
    reader r = {text, moment};
    moment->has_date = take_year_first(&r);
    if (!moment->has_date) {
        r.rest = text;
        moment->has_date = take_named_month(&r);
    }
    if (moment->has_date) {
        dv_slice after_date = r.rest;
        bool comma = take_mark(&r, ",");
        char mark = take_mark(&r, "Tt ");
        moment->has_time = r.rest.size > 0 && dv_is_digit(*r.rest.data);
        if (!moment->has_time)
            r.rest = after_date;
        else if (!mark && !moment->is_iso)
            return false;
        else if (comma || !mark || mark == 't')
            moment->is_iso = false;
    } else {
        r.rest = text;
        moment->has_time = moment->is_iso = true;
    }
    if (moment->has_time && !take_time(&r))
        return false;
    if (r.rest.size > 0)
        take_zone(&r);
    return r.rest.size == 0;
}

bool dv_moment_of_cell(const dv_cell *cell, const dv_zone *zone, dv_moment *moment)
{
    int64_t value = cell->integer;
    if (!dv_time_cell_is_valid(cell))
        return false;
    if (cell->tag == DV_DATE)
        *moment = (dv_moment){.days = value, .has_date = true};
    else if (cell->tag == DV_TIME)
        *moment = (dv_moment){.seconds = value / DV_SECOND_NANOS,
                              .nanos = (uint32_t)(value % DV_SECOND_NANOS),
                              .has_time = true};
    else
        *moment = dv_moment_at(value, cell->nanos, zone ? dv_zone_offset(zone, value) : 0);
    return true;
}

bool dv_moment_suggest(dv_slice text, char patterns[DV_SUGGESTION_MAX])
{
    dv_moment moment = {0};
    reader r = {text, &moment};
    int64_t first, second, year;
    size_t shortest = take_number(&r, 2, &first);
    char mark = take_mark(&r, "/.-");
    size_t digits = take_number(&r, 2, &second);
    if (!shortest || !mark || !digits || take_mark(&r, "/.-") != mark)
        return false;
    int width = (int)MIN(shortest, digits), year_width = (int)take_number(&r, 4, &year);
    if (year_width != 2 && year_width != 4)
        return false;
    bool seconds = r.rest.size >= 8 && (r.rest.data[5] == ':' || r.rest.data[6] == ':');
    bool half_day = r.rest.size > 0 && g_ascii_toupper(r.rest.data[r.rest.size - 1]) == 'M';
    char time[16] = "";
    if (r.rest.size > 0)
        g_snprintf(time, sizeof time, " %c:mm%s%s", half_day ? 'h' : 'H', seconds ? ":ss" : "",
                   half_day ? " a" : "");
    g_snprintf(patterns, DV_SUGGESTION_MAX, "'%.*s%c%.*s%c%.*s%s' or '%.*s%c%.*s%c%.*s%s'", width,
               "dd", mark, width, "MM", mark, year_width, "yyyy", time, width, "MM", mark, width,
               "dd", mark, year_width, "yyyy", time);
    return true;
}

bool dv_moment_offset(const dv_moment *moment, const dv_zone *usual, dv_zones *zones,
                      int32_t *offset)
{
    *offset = moment->offset;
    if (moment->has_offset)
        return true;
    int64_t local = moment->days * DV_DAY_SECONDS + moment->seconds;
    dv_slice name = moment->zone_name;
    if (name.size == 0) {
        *offset = dv_zone_local_offset(usual, local, false);
        return true;
    }
    /* Regions share abbreviations such as CST and IST, so the job's own zone has the first say. */
    bool abbreviated = name.size <= 5;
    for (int later = 0; abbreviated && later <= 1; later++) {
        *offset = dv_zone_local_offset(usual, local, later);
        if (dv_slice_is(name, dv_zone_abbreviation(usual, local - *offset)))
            return true;
    }
    const dv_zone *zone = dv_zones_find(zones, name);
    if (zone)
        *offset = dv_zone_local_offset(zone, local, abbreviated);
    return zone != NULL;
}
