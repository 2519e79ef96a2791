#include "store/postgres/numeric.h"

#include <inttypes.h>

#include "codec/digits.h"
#include "store/postgres/wire.h"

enum {
    BASE = 10000,
    BASE_DIGITS = 4,
    HEADER_BYTES = 8,
    MOST_SCALE = 0x3fff,
    SHORT_DIGITS = 18, /* As many as 64 bits always hold. */
    NEGATIVE = 0x4000,
};

static const struct {
    const char *word;
    uint16_t sign;
} odd_numbers[] = {{"NaN", 0xc000}, {"Infinity", 0xd000}, {"-Infinity", 0xf000}};

static char *add_header(dv_buffer *out, size_t count, int64_t weight, uint16_t sign, int64_t scale)
{
    char *at = dv_buffer_reserve(out, HEADER_BYTES + 2 * count);
    out->size += HEADER_BYTES + 2 * count;
    at = dv_pg_put(dv_pg_put(at, count, 2), (uint64_t)weight, 2);
    return dv_pg_put(dv_pg_put(at, sign, 2), (uint64_t)scale, 2);
}

static void add_short(dv_buffer *out, int64_t value, int32_t scale)
{
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    uint64_t digits[6];
    size_t count = 0;
    unsigned odd = (unsigned)scale % BASE_DIGITS;
    if (odd > 0) {
        uint64_t unit = dv_powers_of_ten[odd];
        digits[count++] = rest % unit * dv_powers_of_ten[BASE_DIGITS - odd];
        rest /= unit;
    }
    for (; rest > 0; rest /= BASE)
        digits[count++] = rest % BASE;
    int64_t weight = (int64_t)count - 1 - (scale + BASE_DIGITS - 1) / BASE_DIGITS;
    char *at = add_header(out, count, weight, value < 0 ? NEGATIVE : 0, scale);
    while (count > 0)
        at = dv_pg_put(at, digits[--count], 2);
}

static int64_t weight_of(int64_t power)
{
    return (power - (power & (BASE_DIGITS - 1))) / BASE_DIGITS;
}

static void add_numeral(dv_buffer *out, dv_slice numeral)
{
    g_autofree char *text = g_strndup(numeral.data, numeral.size);
    const char *first = text + (*text == '-'), *end = first + strcspn(first, "eE");
    int64_t exponent = *end ? g_ascii_strtoll(end + 1, NULL, 10) : 0;
    exponent = CLAMP(exponent, INT32_MIN, INT32_MAX);
    int64_t whole = (int64_t)strcspn(first, ".eE");
    int64_t highest = whole - 1 + exponent;
    int64_t lowest = exponent - MAX(end - first - whole - 1, 0);
    int64_t weight = weight_of(highest);
    if (weight > INT16_MAX || -lowest > MOST_SCALE) {
        add_header(out, 0, 0, 0, -1);
        return;
    }
    size_t count = (size_t)(weight - weight_of(lowest) + 1);
    char *at = add_header(out, count, weight, *text == '-' ? NEGATIVE : 0, MAX(-lowest, 0));
    uint64_t digit = 0;
    for (int64_t power = highest; power >= lowest; power--) {
        first += *first == '.';
        int64_t place = power & (BASE_DIGITS - 1);
        digit += (uint64_t)(*first++ - '0') * dv_powers_of_ten[place];
        if (place == 0 || power == lowest) {
            at = dv_pg_put(at, digit, 2);
            digit = 0;
        }
    }
}

void dv_pg_add_numeric(dv_buffer *out, const dv_cell *cell)
{
    if (G_LIKELY(cell->tag == DV_DECIMAL && cell->scale >= 0 && cell->scale <= MOST_SCALE)) {
        add_short(out, cell->integer, cell->scale);
    } else if (cell->tag == DV_DECIMAL) {
        g_autofree char *text =
            g_strdup_printf("%" PRId64 "e%" PRId64, cell->integer, -(int64_t)cell->scale);
        add_numeral(out, dv_slice_of(text));
    } else if (cell->tag == DV_NUMERAL) {
        add_numeral(out, dv_cell_slice(cell));
    } else {
        for (size_t i = 0; i < G_N_ELEMENTS(odd_numbers); i++)
            if (dv_slice_is(dv_cell_slice(cell), odd_numbers[i].word))
                add_header(out, 0, 0, odd_numbers[i].sign, 0);
    }
}

typedef struct number {
    const char *digits;
    int64_t count, weight, scale;
    bool negative;
} number;

static uint64_t digit_worth(const number *n, int64_t weight)
{
    int64_t index = n->weight - weight;
    return index >= 0 && index < n->count ? (uint16_t)dv_pg_get(n->digits + 2 * index, 2) : 0;
}

static dv_cell long_cell(const number *n, dv_arena *arena)
{
    int64_t top = MAX(n->weight, 0);
    char *text = dv_arena_alloc(arena, (size_t)((top + 3) * BASE_DIGITS + n->scale));
    char *at = text + 1;
    for (int64_t weight = top; weight >= 0; weight--)
        at = dv_put_padded(at, digit_worth(n, weight) % BASE, BASE_DIGITS);
    const char *point = at, *end = n->scale > 0 ? point + 1 + n->scale : point;
    *at++ = '.';
    for (int64_t weight = -1; at < end; weight--)
        at = dv_put_padded(at, digit_worth(n, weight) % BASE, BASE_DIGITS);
    for (text++; *text == '0' && text + 1 < point;)
        text++;
    if (n->negative)
        *--text = '-';
    return dv_bytes_cell(DV_NUMERAL, text, (size_t)(end - text));
}

static dv_cell short_cell(const number *n)
{
    static const uint32_t units[] = {0, 10, 100, 1000};
    int64_t last = -(n->scale / BASE_DIGITS);
    uint64_t value = 0;
    for (int64_t weight = n->weight; weight >= last; weight--)
        value = value * BASE + digit_worth(n, weight);
    uint32_t unit = units[n->scale % BASE_DIGITS];
    if (unit > 0)
        value = value * unit + digit_worth(n, last - 1) * unit / BASE;
    return (dv_cell){.tag = DV_DECIMAL,
                     .scale = (int32_t)n->scale,
                     .integer = (int64_t)(n->negative ? -value : value)};
}

bool dv_pg_read_numeric(dv_slice bytes, dv_cell *cell, dv_arena *arena)
{
    if (bytes.size < HEADER_BYTES)
        return false;
    uint16_t sign = (uint16_t)dv_pg_get(bytes.data + 4, 2);
    number n = {.digits = bytes.data + HEADER_BYTES,
                .count = (int64_t)(bytes.size - HEADER_BYTES) / 2,
                .weight = dv_pg_get(bytes.data + 2, 2),
                .scale = dv_pg_get(bytes.data + 6, 2) & MOST_SCALE,
                .negative = sign == NEGATIVE};
    if (G_LIKELY(sign <= NEGATIVE)) {
        bool is_short = MAX(n.weight + 1, 0) * BASE_DIGITS + n.scale <= SHORT_DIGITS;
        *cell = is_short ? short_cell(&n) : long_cell(&n, arena);
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(odd_numbers); i++) {
        if (sign == odd_numbers[i].sign) {
            dv_slice word = dv_slice_of(odd_numbers[i].word);
            *cell = dv_bytes_cell(DV_TEXT, dv_arena_copy(arena, word), word.size);
            return true;
        }
    }
    return false;
}
