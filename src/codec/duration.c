/* Durations as CQL spells them: 1y2mo3d4h, P1Y2M3DT4H, P2W or P0001-02-03T04:05:06;
 * and as PostgreSQL takes them for an interval. */
#include "codec/convert.h"
#include "codec/scalar_text.h"

enum {
    MONTHS,
    DAYS,
    NANOS,
    PARTS
};
enum {
    YEAR,
    MONTH,
    WEEK,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    MILLISECOND,
    MICROSECOND,
    NANOSECOND,
    UNITS
};

static const struct {
    const char *name;
    int part;
    uint64_t size;
} units[UNITS] = {
    {"y", MONTHS, 12},
    {"mo", MONTHS, 1},
    {"w", DAYS, 7},
    {"d", DAYS, 1},
    {"h", NANOS, 3600 * DV_SECOND_NANOS},
    {"m", NANOS, 60 * DV_SECOND_NANOS},
    {"s", NANOS, DV_SECOND_NANOS},
    {"ms", NANOS, 1000000},
    {"us", NANOS, 1000},
    {"ns", NANOS, 1},
};

typedef struct reader {
    const char *at, *end;
    int next_unit; /* Units come once each, the largest first. */
    int sign;
    __int128 parts[PARTS];
} reader;

static bool take(reader *r, const char *word)
{
    size_t size = strlen(word);
    if ((size_t)(r->end - r->at) < size || g_ascii_strncasecmp(r->at, word, size) != 0)
        return false;
    r->at += size;
    return true;
}

static bool take_count(reader *r, uint64_t *count)
{
    const char *start = r->at;
    *count = 0;
    r->at = dv_read_digits(start, r->end, count);
    return r->at > start && r->at - start <= DV_SHORT_DIGITS + 1;
}

static bool add(reader *r, int unit, uint64_t count)
{
    if (unit < r->next_unit)
        return false;
    r->parts[units[unit].part] += (__int128)count * units[unit].size * r->sign;
    r->next_unit = unit + 1;
    return true;
}

static int take_unit(reader *r)
{
    if (take(r, "\u00b5s") || take(r, "\u03bcs"))
        return MICROSECOND;
    for (size_t size = 2; size > 0; size--)
        for (int unit = 0; unit < UNITS; unit++)
            if (strlen(units[unit].name) == size && take(r, units[unit].name))
                return unit;
    return -1;
}

static bool read_with_units(reader *r)
{
    uint64_t count;
    while (r->at < r->end) {
        if (r->next_unit > 0 && take(r, r->sign < 0 ? "+" : "-"))
            r->sign = -r->sign;
        if (!take_count(r, &count) || !add(r, take_unit(r), count))
            return false;
    }
    return true;
}

static bool read_like_timestamp(reader *r)
{
    static const int order[] = {YEAR, MONTH, DAY, HOUR, MINUTE, SECOND};
    static const char *const marks[] = {"-", "-", "T", ":", ":", ""};
    uint64_t count;
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (!take_count(r, &count) || !add(r, order[i], count) || !take(r, marks[i]))
            return false;
    return r->at == r->end;
}

static bool read_last_decimals(reader *r, uint64_t seconds)
{
    const char *start = r->at;
    uint64_t fraction;
    return take_count(r, &fraction) && r->at - start <= 9 && add(r, SECOND, seconds) &&
           add(r, NANOSECOND, fraction * dv_powers_of_ten[9 - (r->at - start)]) && take(r, "S") &&
           r->at == r->end;
}

/* A number may have its own sign, as PostgreSQL and Java write it. */
static bool read_iso(reader *r)
{
    int sign = r->sign;
    for (bool in_time = false; r->at < r->end;) {
        uint64_t count;
        in_time = in_time || take(r, "T");
        r->sign = take(r, "-") ? -sign : sign;
        if (!take_count(r, &count))
            return false;
        if (in_time && take(r, "."))
            return read_last_decimals(r, count);
        int unit = take_unit(r);
        unit = unit == MINUTE && !in_time ? MONTH : unit;
        if (in_time != (unit >= HOUR) || !add(r, unit, count))
            return false;
    }
    return true;
}

static bool read_duration(dv_slice text, dv_duration *duration)
{
    reader r = {.at = text.data, .end = text.data + text.size};
    r.sign = take(&r, "-") ? -1 : 1;
    bool valid;
    if (!take(&r, "P"))
        valid = read_with_units(&r);
    else
        valid = memchr(text.data, ':', text.size) ? read_like_timestamp(&r) : read_iso(&r);
    *duration =
        (dv_duration){(int32_t)r.parts[MONTHS], (int32_t)r.parts[DAYS], (int64_t)r.parts[NANOS]};
    return valid && r.next_unit > 0 && duration->months == r.parts[MONTHS] &&
           duration->days == r.parts[DAYS] && duration->nanos == r.parts[NANOS];
}

bool dv_to_duration(const dv_converter *converter, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    (void)converter;
    if (cell->tag == DV_DURATION || dv_trim_to_null(cell))
        return true;
    dv_duration *duration = dv_arena_alloc(arena, sizeof *duration);
    if (cell->tag != DV_TEXT || !read_duration(dv_cell_slice(cell), duration))
        return dv_reject(err, "expected a duration such as 1y2mo3d4h5m6s or P1Y2M3DT4H5M6S, with "
                              "under 2^31 months and days and 2^63 nanoseconds");
    *cell = dv_bytes_cell(DV_DURATION, (const char *)duration, sizeof *duration);
    return true;
}

char *dv_put_duration(char *out, dv_duration duration)
{
    const int64_t parts[PARTS] = {duration.months, duration.days, duration.nanos};
    uint64_t left[PARTS] = {dv_magnitude(parts[MONTHS]), dv_magnitude(parts[DAYS]),
                            dv_magnitude(parts[NANOS])};
    const char *start = out;
    bool negative = false;
    for (int unit = 0; unit < UNITS; unit++) {
        int part = units[unit].part;
        if (unit == WEEK || left[part] < units[unit].size)
            continue;
        /* A sign holds until the next one, which only parts of mixed signs need. */
        if (negative != (parts[part] < 0))
            *out++ = negative ? '+' : '-';
        negative = parts[part] < 0;
        out = dv_put_text(dv_put_unsigned(out, left[part] / units[unit].size), units[unit].name);
        left[part] %= units[unit].size;
    }
    return out == start ? dv_put_text(out, "0s") : out;
}

static char *put_iso_part(char *out, int64_t count, char unit)
{
    if (count == 0)
        return out;
    out = dv_put_integer(out, count);
    *out = unit;
    return out + 1;
}

/* As PostgreSQL writes it: ISO 8601, with a sign on each number. */
static char *put_interval(char *out, dv_duration duration)
{
    const int64_t minute = (int64_t)units[MINUTE].size, hour = (int64_t)units[HOUR].size;
    if (duration.months == 0 && duration.days == 0 && duration.nanos == 0)
        return dv_put_text(out, "PT0S");
    out = put_iso_part(dv_put_text(out, "P"), duration.months / 12, 'Y');
    out = put_iso_part(put_iso_part(out, duration.months % 12, 'M'), duration.days, 'D');
    out = put_iso_part(dv_put_text(out, duration.nanos ? "T" : ""), duration.nanos / hour, 'H');
    out = put_iso_part(out, duration.nanos % hour / minute, 'M');
    int64_t seconds = duration.nanos % minute;
    int32_t scale = 9;
    for (; scale > 0 && seconds % 10 == 0; scale--)
        seconds /= 10;
    return seconds == 0 ? out
                        : dv_put_text(dv_put_decimal(out, seconds, scale, DV_EXPONENTS_RARE), "S");
}

static bool is_whole(dv_duration duration, int32_t scale)
{
    if (scale >= 0)
        return duration.nanos % (int64_t)dv_powers_of_ten[9 - scale] == 0;
    if (scale >= DV_WHOLE_HOURS)
        return duration.nanos % (int64_t)units[scale == DV_WHOLE_HOURS ? HOUR : MINUTE].size == 0;
    return duration.nanos == 0 && (scale == DV_WHOLE_DAYS || duration.days == 0) &&
           (scale != DV_WHOLE_YEARS || duration.months % 12 == 0);
}

/* PostgreSQL would take the sign of -1h30m for the hour's alone, and knows no mo or ns. */
bool dv_to_interval(const dv_converter *converter, dv_cell *cell, dv_arena *arena, dv_error *err)
{
    dv_duration duration;
    dv_slice text = cell->tag == DV_TEXT ? dv_slice_trim(dv_cell_slice(cell)) : (dv_slice){0};
    if (cell->tag == DV_DURATION)
        memcpy(&duration, cell->bytes, sizeof duration);
    else if (text.size == 0 || !read_duration(text, &duration))
        return dv_to_text(converter, cell, arena, err);
    if (!is_whole(duration, converter->type->scale))
        return dv_reject(err, "the duration has a unit that %s does not keep",
                         converter->type->name);
    char *start = dv_arena_alloc(arena, DV_SCALAR_TEXT_MAX);
    *cell = dv_bytes_cell(DV_TEXT, start, (size_t)(put_interval(start, duration) - start));
    return true;
}
