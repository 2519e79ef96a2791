/* The spellings that Spark's CAST takes, which are not those of the codec settings. */
#include <math.h>

#include "codec/calendar.h"
#include "codec/real.h"
#include "mapping/expr/cast.h"
#include "mapping/expr/decimal.h"

enum {
    ISO_DATE_BYTES = 10
};

DV_HOT dv_slice trimmed(dv_slice text, bool with_delete)
{
    unsigned char also = with_delete ? 0x7f : ' ';
    const unsigned char *at = (const unsigned char *)text.data, *end = at + text.size;
    while (at < end && (*at <= ' ' || *at == also))
        at++;
    while (at < end && (end[-1] <= ' ' || end[-1] == also))
        end--;
    return (dv_slice){(const char *)at, (size_t)(end - at)};
}

DV_HOT bool take(dv_slice *text, char mark)
{
    bool found = text->size > 0 && *text->data == mark;
    *text = dv_slice_from(*text, found);
    return found;
}

/* Whether the sign is a minus. */
DV_HOT bool take_sign(dv_slice *text)
{
    return !take(text, '+') && take(text, '-');
}

/* A whole run of `least` to `most` digits. */
DV_HOT bool take_digits(dv_slice *text, size_t least, size_t most, int64_t *value)
{
    uint64_t digits = 0;
    size_t count =
        (size_t)(dv_read_digits(text->data, text->data + text->size, &digits) - text->data);
    *text = dv_slice_from(*text, count);
    *value = (int64_t)digits;
    return count >= least && count <= most;
}

static bool is_word(dv_slice text, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == text.size && g_ascii_strncasecmp(text.data, *words, text.size) == 0)
            return true;
    return false;
}

static bool read_integer(dv_slice text, dv_spark_type to, dv_cell *cell)
{
    dv_short_number quick;
    if (dv_read_short_number(text, &quick)) {
        *cell = dv_integer_cell(DV_INT, dv_short_number_signed(&quick));
        return quick.scale == 0 && dv_spark_holds(to, cell->integer);
    }
    bool negative = take_sign(&text);
    while (text.size > 1 && *text.data == '0')
        text = dv_slice_from(text, 1);
    int64_t digits;
    if (!take_digits(&text, 1, 19, &digits) || text.size > 0 ||
        (uint64_t)digits > (uint64_t)INT64_MAX + negative)
        return false;
    *cell = dv_integer_cell(DV_INT, (int64_t)(negative ? -(uint64_t)digits : (uint64_t)digits));
    return dv_spark_holds(to, cell->integer);
}

static bool read_real(dv_slice text, bool single, dv_arena *arena, double *value)
{
    dv_short_number number;
    if (!single && dv_read_short_number(text, &number) && number.digits < UINT64_C(1) << 53) {
        *value = (double)number.digits / (double)dv_powers_of_ten[number.scale];
        *value = number.negative ? -*value : *value;
        return true;
    }
    if (is_word(text, DV_CHOICES("nan")) || dv_slice_is(text, "+NaN") ||
        dv_slice_is(text, "-NaN")) {
        *value = NAN;
        return true;
    }
    double sign = take_sign(&text) ? -1 : 1;
    *value = INFINITY;
    if (!is_word(text, DV_CHOICES("inf", "infinity"))) {
        if (text.size == 0 || (!dv_is_digit(*text.data) && *text.data != '.'))
            return false;
        /* Java's literals may end in the letter of their type. */
        text.size -= memchr("dDfF", text.data[text.size - 1], 4) != NULL;
        if (!dv_real_read(text.data, text.size, single, value)) {
            char *copy = dv_arena_copy(arena, text), *end;
            *value = g_ascii_strtod(copy, &end);
            *value = single ? (float)*value : *value;
            if (end != copy + text.size || (strpbrk(copy, "xX") && !strpbrk(copy, "pP")))
                return false;
        }
    }
    *value *= sign;
    return true;
}

static bool read_decimal(dv_slice text, dv_spark_type to, dv_arena *arena, dv_cell *cell)
{
    dv_short_number quick;
    if (dv_read_short_number(text, &quick)) {
        *cell =
            (dv_cell){DV_DECIMAL, .scale = quick.scale, .integer = dv_short_number_signed(&quick)};
        return dv_decimal_round(cell, to.scale, DV_ROUND_HALF_UP, to, arena, cell);
    }
    dv_number number;
    return dv_number_read(&number, text, &dv_plain_marks, arena) && number.class == DV_FINITE &&
           dv_decimal_of_number(&number, to, arena, cell);
}

static bool ends_date(dv_slice rest)
{
    return rest.size == 0 || *rest.data == ' ' || *rest.data == 'T';
}

/* A year, with or without a month and a day. Only a whole date leaves any text. */
DV_HOT bool take_date(dv_slice *text, int64_t *days)
{
    if (text->size >= ISO_DATE_BYTES && dv_read_iso_date(text->data, days)) {
        *text = dv_slice_from(*text, ISO_DATE_BYTES);
        return ends_date(*text);
    }
    bool negative = take_sign(text);
    int64_t year, month = 1, day = 1;
    if (!take_digits(text, 4, 7, &year))
        return false;
    if (text->size > 0 && !(take(text, '-') && take_digits(text, 1, 2, &month)))
        return false;
    if (text->size > 0 && !(take(text, '-') && take_digits(text, 1, 2, &day)))
        return false;
    return ends_date(*text) && dv_days_of(negative ? -year : year, month, day, days);
}

/* Only a time with seconds leaves any text. Digits beyond microseconds are dropped. */
DV_HOT bool take_time(dv_slice *text, int64_t *seconds, uint32_t *nanos)
{
    const char *end = text->data + text->size;
    const char *after = dv_read_iso_time(text->data, end, seconds, nanos);
    if (after && (after == end || !dv_is_digit(*after))) {
        *text = (dv_slice){after, (size_t)(end - after)};
        *nanos -= *nanos % 1000;
        return true;
    }
    *nanos = 0;
    int64_t hour, minute = 0, second = 0;
    if (!take_digits(text, 1, 2, &hour))
        return false;
    if (text->size > 0 && !(take(text, ':') && take_digits(text, 1, 2, &minute)))
        return false;
    if (text->size > 0 && !(take(text, ':') && take_digits(text, 1, 2, &second)))
        return false;
    if (take(text, '.'))
        for (uint32_t worth = 100000; text->size > 0 && dv_is_digit(*text->data); worth /= 10) {
            *nanos += (uint32_t)(*text->data - '0') * worth * 1000;
            *text = dv_slice_from(*text, 1);
        }
    *seconds = hour * 3600 + minute * 60 + second;
    return hour < 24 && minute < 60 && second < 60;
}

static bool read_timestamp(dv_casting *casting, dv_slice text, bool is_instant, dv_cell *cell)
{
    int64_t days = 0, seconds = 0;
    uint32_t nanos = 0;
    if (!take_date(&text, &days))
        return false;
    if ((take(&text, ' ') || take(&text, 'T')) && !take_time(&text, &seconds, &nanos))
        return false;
    seconds += days * DV_DAY_SECONDS;
    dv_slice name = trimmed(text, false), rest = name;
    int32_t offset = 0;
    if (!dv_slice_is(name, "Z") && (!dv_take_offset(&rest, &offset) || rest.size > 0)) {
        const dv_zone *zone = name.size > 0 ? dv_zones_find(casting->zones, name) : casting->zone;
        if (!zone)
            return false;
        offset = dv_zone_local_offset(zone, seconds, false);
    }
    *cell = (dv_cell){DV_TIMESTAMP, .nanos = nanos, .integer = seconds - (is_instant ? offset : 0)};
    return dv_spark_holds_seconds(cell->integer);
}

bool dv_spark_read(dv_casting *casting, dv_spark_type to, dv_cell *cell)
{
    dv_slice text =
        trimmed(dv_cell_slice(cell), !dv_spark_is_real(to) && to.kind != DV_SPARK_DECIMAL);
    double real;
    switch (to.kind) {
    case DV_SPARK_STRING:
    case DV_SPARK_BINARY:
        cell->tag = to.kind == DV_SPARK_STRING ? DV_TEXT : DV_BLOB;
        return true;
    case DV_SPARK_BOOLEAN:
        *cell = dv_integer_cell(DV_BOOL, is_word(text, DV_CHOICES("true", "t", "1", "y", "yes")));
        return cell->integer || is_word(text, DV_CHOICES("false", "f", "0", "n", "no"));
    case DV_SPARK_FLOAT:
    case DV_SPARK_DOUBLE:
        if (!read_real(text, to.kind == DV_SPARK_FLOAT, casting->arena, &real))
            return false;
        *cell = dv_real_cell(to.kind == DV_SPARK_FLOAT ? DV_FLOAT : DV_DOUBLE, real);
        return true;
    case DV_SPARK_DECIMAL:
        return read_decimal(text, to, casting->arena, cell);
    case DV_SPARK_DATE:
        *cell = dv_integer_cell(DV_DATE, 0);
        return take_date(&text, &cell->integer) && dv_spark_holds(DV_SPARK(INT), cell->integer);
    case DV_SPARK_TIMESTAMP:
    case DV_SPARK_TIMESTAMP_NTZ:
        return read_timestamp(casting, text, to.kind == DV_SPARK_TIMESTAMP, cell);
    default:
        return dv_spark_is_integer(to) && read_integer(text, to, cell);
    }
}
