/* The proleptic Gregorian calendar, and its ISO 8601 text. */
#pragma once

#include "codec/digits.h"

#define DV_DAY_SECONDS INT64_C(86400)
#define DV_SECOND_NANOS INT64_C(1000000000)
#define DV_DAY_NANOS (DV_DAY_SECONDS * DV_SECOND_NANOS)
#define DV_MAX_YEAR 999999999
/* A little beyond DV_MAX_YEAR, on either side of 1970. */
#define DV_MAX_DAYS INT64_C(366000000000)
#define DV_MAX_SECONDS (DV_MAX_DAYS * DV_DAY_SECONDS)
#define DV_MAX_OFFSET (18 * 3600)
/* The calendar repeats every 400 years. */
#define DV_CYCLE_DAYS 146097

typedef struct dv_civil {
    int64_t year;
    int month, day;
} dv_civil;

DV_HOT int64_t dv_floor_div(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

DV_HOT int64_t dv_floor_mod(int64_t value, int64_t divisor)
{
    return value % divisor + (value % divisor < 0 ? divisor : 0);
}

/* The arithmetic below counts from March of a year this many cycles back, to need no signs. */
#define DV_CYCLES_BACK INT64_C(3000000)
#define DV_DAYS_BACK (DV_CYCLES_BACK * DV_CYCLE_DAYS + 719468)

/* Days since 1970. False if there is no such date. */
DV_HOT bool dv_days_of(int64_t year, int64_t month, int64_t day, int64_t *days)
{
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    static const uint16_t since_march[] = {306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275};
    if (month < 1 || month > 12 || day < 1 || year < -DV_MAX_YEAR || year > DV_MAX_YEAR)
        return false;
    if (G_UNLIKELY(day > lengths[month - 1]) &&
        !(day == 29 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)))
        return false;
    uint32_t years = (uint32_t)(year + DV_CYCLES_BACK * 400 - (month <= 2));
    *days = (int64_t)years * 365 + years / 4 - years / 100 + years / 400 + since_march[month - 1] +
            day - 1 - DV_DAYS_BACK;
    return true;
}

/* For days within DV_MAX_DAYS. */
DV_HOT dv_civil dv_civil_of(int64_t days)
{
    uint64_t quarters = 4 * (uint64_t)(days + DV_DAYS_BACK) + 3;
    uint32_t in_century = (uint32_t)(quarters % DV_CYCLE_DAYS) | 3;
    uint32_t in_year = in_century % 1461 / 4;
    uint32_t month = (5 * in_year + 2) / 153;
    int64_t years = (int64_t)(quarters / DV_CYCLE_DAYS * 100) + in_century / 1461 + (month >= 10);
    return (dv_civil){.year = years - DV_CYCLES_BACK * 400,
                      .month = (int)(month < 10 ? month + 3 : month - 9),
                      .day = (int)(in_year - (153 * month + 2) / 5 + 1)};
}

/* 1 is Monday. */
static inline int dv_weekday_of(int64_t days)
{
    return (int)dv_floor_mod(days + 3, 7) + 1;
}

/* Matches eight bytes against `shape`, where 0 stands for any digit and `marks` has 9 under each
 * other byte. Each byte of `pairs` is then the two-digit number that starts there. */
DV_HOT bool dv_read_pairs(const char *text, const char *shape, uint64_t marks, uint64_t *pairs)
{
    uint64_t word = dv_load_word(text) ^ dv_load_word(shape);
    *pairs = word * 10 + (word >> 8);
    return !(((word + DV_EVERY_BYTE(0x76) + marks) | word) & DV_EVERY_BYTE(0x80));
}

/* Ten bytes: 2024-01-31. */
DV_HOT bool dv_read_iso_date(const char *text, int64_t *days)
{
    uint64_t head, tail;
    return dv_read_pairs(text, "0000-00-", 0x0900000900000000, &head) &&
           dv_read_pairs(text + 2, "00-00-00", 0x0000090000090000, &tail) &&
           dv_days_of((int64_t)((head & 0xff) * 100 + (tail & 0xff)), (uint8_t)(tail >> 24),
                      (uint8_t)(tail >> 48), days);
}

/* 23:59:59 and up to nine decimals. Returns their end, or NULL. */
DV_HOT const char *dv_read_iso_time(const char *at, const char *end, int64_t *seconds,
                                    uint32_t *nanos)
{
    uint64_t pairs;
    if (end - at < 8 || !dv_read_pairs(at, "00:00:00", 0x0000090000090000, &pairs))
        return NULL;
    int64_t hour = (uint8_t)pairs, minute = (uint8_t)(pairs >> 24), second = (uint8_t)(pairs >> 48);
    if (hour > 23 || minute > 59 || second > 59)
        return NULL;
    *seconds = hour * 3600 + minute * 60 + second;
    *nanos = 0;
    at += 8;
    if (at == end || *at != '.')
        return at;
    uint64_t fraction = 0;
    const char *after = dv_read_digits(at + 1, end, &fraction);
    size_t count = (size_t)(after - at - 1);
    if (count < 1 || count > 9)
        return NULL;
    *nanos = (uint32_t)(fraction * dv_powers_of_ten[9 - count]);
    return after;
}

/* Three numbers below 100 with `mark` between them. */
DV_HOT char *dv_put_pairs(char *out, uint64_t first, uint64_t second, uint64_t third, char mark)
{
    uint64_t pairs = first | second << 24 | third << 48;
    uint64_t tens = (pairs * 103 >> 10) & 0x000f00000f00000f;
    dv_store_word(out, (pairs - tens * 10) << 8 | tens | 0x3030003030003030 |
                           (uint64_t)mark * 0x0000010000010000);
    return out + 8;
}

DV_HOT char *dv_put_date(char *out, int64_t days)
{
    dv_civil date = dv_civil_of(days);
    uint64_t year = dv_magnitude(date.year), century = year / 100;
    if (G_LIKELY(date.year >= 0 && date.year <= 9999)) {
        *out++ = (char)('0' + century / 10);
        *out++ = (char)('0' + century % 10);
    } else {
        *out++ = date.year < 0 ? '-' : '+';
        out = dv_put_padded(out, century, 2);
    }
    return dv_put_pairs(out, year % 100, (uint64_t)date.month, (uint64_t)date.day, '-');
}

/* A point and the decimals without trailing zeros; nothing for none. */
DV_HOT char *dv_put_fraction(char *out, uint32_t nanos)
{
    if (nanos == 0)
        return out;
    *out++ = '.';
    if (nanos % 10 == 0)
        return dv_put_trimmed(out, nanos / 10);
    out = dv_put_eight(out, nanos / 10);
    *out++ = (char)('0' + nanos % 10);
    return out;
}

DV_HOT char *dv_put_time(char *out, uint32_t seconds, uint32_t nanos)
{
    out = dv_put_pairs(out, seconds / 3600, seconds / 60 % 60, seconds % 60, ':');
    return dv_put_fraction(out, nanos);
}

DV_HOT char *dv_put_date_time(char *out, int64_t seconds, uint32_t nanos)
{
    int64_t days = dv_floor_div(seconds, DV_DAY_SECONDS);
    out = dv_put_date(out, days);
    *out++ = 'T';
    return dv_put_time(out, (uint32_t)(seconds - days * DV_DAY_SECONDS), nanos);
}

/* Z, +01:00 or +00:09:21. */
DV_HOT char *dv_put_offset(char *out, int32_t offset)
{
    *out++ = (char)(offset == 0 ? 'Z' : offset < 0 ? '-' : '+');
    if (offset == 0)
        return out;
    uint64_t seconds = dv_magnitude(offset);
    return dv_put_pairs(out, seconds / 3600, seconds / 60 % 60, seconds % 60, ':') -
           (seconds % 60 ? 0 : 3);
}
