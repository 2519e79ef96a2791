/* Decimal digits, eight at a time. Readers and writers touch up to eight bytes past their text. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "core/slice.h"

#define DV_EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define DV_HOT static inline __attribute__((always_inline))
#define DV_SLOW static __attribute__((noinline))

/* The most digits that always fit an int64_t. */
#define DV_SHORT_DIGITS 18

extern const uint64_t dv_powers_of_ten[20];

/* The first byte is the lowest, on any machine. */
DV_HOT uint64_t dv_load_word(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT64_FROM_LE(word);
}

DV_HOT void dv_store_word(char *out, uint64_t word)
{
    word = GUINT64_TO_LE(word);
    memcpy(out, &word, sizeof word);
}

DV_HOT bool dv_is_digit(char c)
{
    return (unsigned char)(c - '0') <= 9;
}

/* Reads up to eight of the `size` bytes at `text`, while they are digits. Returns how many. */
DV_HOT unsigned dv_read_word_digits(const char *text, size_t size, uint64_t *value)
{
    uint64_t word = dv_load_word(text) ^ DV_EVERY_BYTE('0');
    uint64_t others = ((word + DV_EVERY_BYTE(0x76)) | word) & DV_EVERY_BYTE(0x80);
    unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    count = size < count ? (unsigned)size : count;
    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = (word * 2561 >> 8) & 0x00ff00ff00ff00ff;
    word = (word * 6553601 >> 16) & 0x0000ffff0000ffff;
    *value = word * 42949672960001 >> 32;
    return count;
}

/* Appends a run of digits to `value`, which wraps past 19 of them. Returns where the run ends. */
DV_HOT const char *dv_read_digits(const char *at, const char *end, uint64_t *value)
{
    unsigned count;
    do {
        uint64_t part;
        count = dv_read_word_digits(at, (size_t)(end - at), &part);
        *value = *value * dv_powers_of_ten[count] + part;
        at += count;
    } while (count == 8 && at < end);
    return at;
}

/* A number such as -12.50, with no exponent and at most DV_SHORT_DIGITS digits. */
typedef struct dv_short_number {
    uint64_t digits;
    int32_t scale;
    bool negative;
} dv_short_number;

DV_HOT bool dv_read_short_number(dv_slice text, dv_short_number *number)
{
    if (text.size - 1 > DV_SHORT_DIGITS + 1)
        return false;
    const char *end = text.data + text.size;
    number->negative = text.data[0] == '-';
    number->digits = 0;
    number->scale = 0;
    const char *start = text.data + number->negative;
    const char *point = dv_read_digits(start, end, &number->digits);
    if (point == start)
        return false;
    if (point == end)
        return end - start <= DV_SHORT_DIGITS;
    number->scale = (int32_t)(end - point - 1);
    return *point == '.' && number->scale > 0 && end - start <= DV_SHORT_DIGITS + 1 &&
           dv_read_digits(point + 1, end, &number->digits) == end;
}

DV_HOT int64_t dv_short_number_signed(const dv_short_number *number)
{
    int64_t sign = -(int64_t)number->negative;
    return ((int64_t)number->digits ^ sign) - sign;
}

/* For a value that is not 0. 1233 / 4096 is just under the digits that a bit is worth. */
DV_HOT int32_t dv_digit_count(uint64_t value)
{
    int32_t at_least = (64 - __builtin_clzll(value)) * 1233 >> 12;
    return at_least + (value >= dv_powers_of_ten[at_least]);
}

/* The eight digits of a value below 10^8, as bytes from 0 to 9. */
DV_HOT uint64_t dv_spread_digits(uint32_t value)
{
    uint64_t halves = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (halves * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t pairs = (halves - hundreds * 100) << 16 | hundreds;
    uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
    return (pairs - tens * 10) << 8 | tens;
}

/* Every dv_put function returns the end of what it wrote. This one takes values below 10^8. */
DV_HOT char *dv_put_small(char *out, uint32_t value)
{
    uint64_t digits = dv_spread_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    dv_store_word(out, (digits | DV_EVERY_BYTE('0')) >> 8 * zeros);
    return out + 8 - zeros;
}

DV_HOT char *dv_put_eight(char *out, uint32_t value)
{
    dv_store_word(out, dv_spread_digits(value) | DV_EVERY_BYTE('0'));
    return out + 8;
}

/* Eight digits without their trailing zeros, but at least one. */
DV_HOT char *dv_put_trimmed(char *out, uint32_t value)
{
    uint64_t digits = dv_spread_digits(value);
    dv_store_word(out, digits | DV_EVERY_BYTE('0'));
    return out + 8 - (unsigned)__builtin_clzll(digits | 1) / 8;
}

DV_HOT char *dv_put_unsigned(char *out, uint64_t value)
{
    const uint64_t word = 100000000;
    if (value < word)
        return dv_put_small(out, (uint32_t)value);
    uint64_t high = value / word;
    if (high < word)
        out = dv_put_small(out, (uint32_t)high);
    else
        out = dv_put_eight(dv_put_small(out, (uint32_t)(high / word)), (uint32_t)(high % word));
    return dv_put_eight(out, (uint32_t)(value % word));
}

DV_HOT uint64_t dv_magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

DV_HOT char *dv_put_integer(char *out, int64_t value)
{
    *out = '-';
    return dv_put_unsigned(out + (value < 0), dv_magnitude(value));
}

/* With zeros in front, up to `width` digits, which is at most 19. */
static inline char *dv_put_padded(char *out, uint64_t value, unsigned width)
{
    for (; width > 1 && value < dv_powers_of_ten[width - 1]; width--)
        *out++ = '0';
    return dv_put_unsigned(out, value);
}

static inline char *dv_put_text(char *out, const char *text)
{
    return mempcpy(out, text, strlen(text));
}
