/* Hexadecimal digits, sixteen at a time, and the text of a UUID. */
#pragma once

#include "codec/digits.h"

#define DV_UUID_BYTES 16
#define DV_UUID_TEXT 36

typedef uint8_t dv_bytes8 __attribute__((vector_size(8)));
typedef uint8_t dv_bytes16 __attribute__((vector_size(16)));
typedef uint16_t dv_pairs8 __attribute__((vector_size(16)));
typedef uint64_t dv_words2 __attribute__((vector_size(16)));

/* Where in a 16-bit lane the first of its two bytes is. */
#define DV_FIRST_SHIFT (G_BYTE_ORDER == G_LITTLE_ENDIAN ? 0 : 8)

/* Makes eight bytes of sixteen digits. False if they are not all digits. */
DV_HOT bool dv_read_hex16(dv_bytes16 text, char *out)
{
    dv_bytes16 is_letter = (dv_bytes16)((dv_bytes16)((text | 0x20) - 'a') < 6);
    dv_words2 valid = (dv_words2)(is_letter | (dv_bytes16)((dv_bytes16)(text - '0') < 10));
    dv_pairs8 nibbles = (dv_pairs8)((text & 15) + (is_letter & 9));
    dv_pairs8 joined = (nibbles >> DV_FIRST_SHIFT << 4 | nibbles >> (8 - DV_FIRST_SHIFT)) & 0xff;
    dv_bytes8 bytes = __builtin_convertvector(joined, dv_bytes8);
    memcpy(out, &bytes, sizeof bytes);
    return (valid[0] & valid[1]) == UINT64_MAX;
}

DV_HOT dv_bytes16 dv_hex16_of(const char *eight)
{
    dv_bytes8 bytes;
    memcpy(&bytes, eight, sizeof bytes);
    dv_pairs8 wide = __builtin_convertvector(bytes, dv_pairs8);
    dv_bytes16 nibbles =
        (dv_bytes16)(wide >> 4 << DV_FIRST_SHIFT | (wide & 15) << (8 - DV_FIRST_SHIFT));
    return nibbles + '0' + ((dv_bytes16)(nibbles > 9) & ('a' - '0' - 10));
}

/* Four groups of four digits, from the given places in `text`. */
DV_HOT dv_bytes16 dv_gather_hex(const char *text, int first, int second, int third, int fourth)
{
    typedef uint32_t quads __attribute__((vector_size(16)));
    uint32_t a, b, c, d;
    memcpy(&a, text + first, sizeof a);
    memcpy(&b, text + second, sizeof b);
    memcpy(&c, text + third, sizeof c);
    memcpy(&d, text + fourth, sizeof d);
    return (dv_bytes16)(quads){a, b, c, d};
}

/* DV_UUID_TEXT bytes, in either case. */
DV_HOT bool dv_read_uuid(const char *text, char out[DV_UUID_BYTES])
{
    bool high = dv_read_hex16(dv_gather_hex(text, 0, 4, 9, 14), out);
    bool low = dv_read_hex16(dv_gather_hex(text, 19, 24, 28, 32), out + 8);
    return high && low && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-';
}

DV_HOT char *dv_put_uuid(char *out, const char bytes[DV_UUID_BYTES])
{
    dv_bytes16 halves[] = {dv_hex16_of(bytes), dv_hex16_of(bytes + 8)};
    const char *digits = (const char *)halves;
    memcpy(out, digits, 8);
    memcpy(out + 9, digits + 8, 4);
    memcpy(out + 14, digits + 12, 4);
    memcpy(out + 19, digits + 16, 4);
    memcpy(out + 24, digits + 20, 12);
    out[8] = out[13] = out[18] = out[23] = '-';
    return out + DV_UUID_TEXT;
}
