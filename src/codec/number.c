#include "codec/number.h"

#include <math.h>

#include "codec/real.h"

const uint64_t dv_powers_of_ten[20] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

const dv_number_marks dv_plain_marks = {.point = ".", .exponent = "E"};

bool dv_rounds_away(dv_rounding rounding, bool negative, int against_half, bool odd)
{
    switch (rounding) {
    case DV_ROUND_UP:
        return true;
    case DV_ROUND_CEILING:
        return !negative;
    case DV_ROUND_FLOOR:
        return negative;
    case DV_ROUND_HALF_UP:
        return against_half >= 0;
    case DV_ROUND_HALF_DOWN:
        return against_half > 0;
    case DV_ROUND_HALF_EVEN:
        return against_half > 0 || (against_half == 0 && odd);
    default:
        return false;
    }
}

static void start(dv_number *number, bool negative)
{
    number->class = DV_FINITE;
    number->negative = negative;
    number->digits = number->room;
    number->count = number->scale = 0;
}

static bool take(dv_slice *text, const char *mark)
{
    if (text->size == 0 || *mark != *text->data || !*mark ||
        !dv_slice_starts_with(*text, dv_slice_of(mark)))
        return false;
    *text = dv_slice_from(*text, strlen(mark));
    return true;
}

/* Where a locale groups with some kind of space or apostrophe, people type any of its kind. */
static bool take_grouping(dv_slice *text, const char *mark)
{
    if (take(text, mark))
        return true;
    if (strcmp(mark, "\u00a0") == 0 || strcmp(mark, "\u202f") == 0)
        return take(text, " ") || take(text, "\u00a0") || take(text, "\u202f");
    return strcmp(mark, "\u2019") == 0 && take(text, "'");
}

/* Takes digits of any script, and returns how many. */
static size_t take_digits(dv_number *number, dv_slice *text)
{
    size_t taken = 0;
    for (; text->size > 0; taken++) {
        int digit = *text->data - '0';
        size_t size = 1;
        if ((unsigned char)*text->data >= 0x80) {
            gunichar letter = g_utf8_get_char_validated(text->data, (gssize)text->size);
            digit = g_unichar_validate(letter) ? g_unichar_digit_value(letter) : -1;
            size = (size_t)g_utf8_skip[(unsigned char)*text->data];
        }
        if (digit < 0 || digit > 9)
            break;
        if (digit > 0 || number->count > 0)
            number->digits[number->count++] = (char)('0' + digit);
        *text = dv_slice_from(*text, size);
    }
    return taken;
}

/* The groups after a first one of `size` digits. */
static bool take_groups(dv_number *number, dv_slice *text, const dv_number_marks *marks,
                        size_t size)
{
    if (!take_grouping(text, marks->grouping))
        return true;
    if (number->count == 0 || (size_t)number->count != size || size > marks->outer_group_size)
        return false;
    for (;;) {
        size = take_digits(number, text);
        if (!take_grouping(text, marks->grouping))
            return size == marks->group_size;
        if (size != marks->outer_group_size)
            return false;
    }
}

static bool take_sign(dv_slice *text)
{
    return !take(text, "+") && (take(text, "-") || take(text, "\u2212"));
}

static bool read_exponent(dv_number *number, dv_slice text)
{
    const int64_t beyond_any_scale = INT64_C(1) << 40;
    bool negative = take_sign(&text);
    int64_t exponent = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!dv_is_digit(text.data[i]))
            return false;
        exponent = MIN(exponent * 10 + (text.data[i] - '0'), beyond_any_scale);
    }
    number->scale += negative ? exponent : -exponent;
    return text.size > 0;
}

static bool is_word(dv_slice text, const char *word)
{
    return text.size == strlen(word) && g_ascii_strncasecmp(text.data, word, text.size) == 0;
}

static bool read_special(dv_number *number, dv_slice text)
{
    if (is_word(text, "NaN"))
        number->class = DV_NOT_A_NUMBER;
    else if (is_word(text, "Infinity") || is_word(text, "inf") || is_word(text, "\u221e"))
        number->class = DV_INFINITE;
    return number->class != DV_FINITE;
}

bool dv_number_read(dv_number *number, dv_slice text, const dv_number_marks *marks, dv_arena *arena)
{
    start(number, take_sign(&text));
    if (text.size > DV_MAX_NUMBER_DIGITS)
        return false;
    if (text.size >= sizeof number->room)
        number->digits = dv_arena_alloc(arena, text.size + 1);
    size_t whole = take_digits(number, &text);
    if (!take_groups(number, &text, marks, whole))
        return false;
    bool has_point = take(&text, marks->point);
    if (has_point)
        number->scale = (int64_t)take_digits(number, &text);
    if (whole == 0 && number->scale == 0)
        return !has_point && read_special(number, text);
    if (take(&text, marks->exponent) || take(&text, "e") || take(&text, "E"))
        return read_exponent(number, text);
    return text.size == 0;
}

static void of_decimal(dv_number *number, int64_t unscaled, int32_t scale)
{
    start(number, unscaled < 0);
    if (unscaled != 0)
        number->count = dv_put_unsigned(number->room, dv_magnitude(unscaled)) - number->room;
    number->scale = scale;
}

static void of_real(dv_number *number, double value, bool single)
{
    start(number, signbit(value) != 0);
    if (!isfinite(value))
        number->class = isnan(value) ? DV_NOT_A_NUMBER : DV_INFINITE;
    if (!isfinite(value) || value == 0)
        return;
    dv_shortest shortest = dv_real_shortest(fabs(value), single);
    number->count = dv_put_unsigned(number->room, shortest.digits) - number->room;
    number->scale = shortest.scale;
}

bool dv_number_of_cell(dv_number *number, const dv_cell *cell, dv_arena *arena)
{
    if (cell->tag == DV_INT || cell->tag == DV_DECIMAL)
        of_decimal(number, cell->integer, cell->tag == DV_INT ? 0 : cell->scale);
    else if (cell->tag == DV_FLOAT || cell->tag == DV_DOUBLE)
        of_real(number, cell->real, cell->tag == DV_FLOAT);
    else
        return cell->tag == DV_NUMERAL &&
               dv_number_read(number, dv_cell_slice(cell), &dv_plain_marks, arena);
    return true;
}

static void add_one(dv_number *number)
{
    int64_t at = number->count;
    while (at > 0 && number->digits[at - 1] == '9')
        number->digits[--at] = '0';
    if (at > 0) {
        number->digits[at - 1]++;
    } else {
        number->digits[number->count++] = '0';
        number->digits[0] = '1';
    }
}

bool dv_number_round(dv_number *number, int64_t scale, dv_rounding rounding)
{
    if (number->scale <= scale)
        return true;
    int64_t kept = number->count - (number->scale - scale);
    int first_dropped = kept >= 0 ? number->digits[kept] - '0' : 0;
    bool more_dropped = false;
    for (int64_t i = MAX(kept + 1, 0); i < number->count; i++)
        more_dropped |= number->digits[i] != '0';
    bool exact = first_dropped == 0 && !more_dropped;
    if (!exact && rounding == DV_ROUND_UNNECESSARY)
        return false;
    number->count = MAX(kept, 0);
    number->scale = scale;
    bool odd = kept > 0 && number->digits[kept - 1] % 2;
    int against_half = first_dropped == 5 ? more_dropped : first_dropped - 5;
    if (!exact && dv_rounds_away(rounding, number->negative, against_half, odd))
        add_one(number);
    return true;
}

void dv_number_trim(dv_number *number)
{
    for (; number->count > 0 && number->digits[number->count - 1] == '0'; number->count--)
        number->scale--;
    if (number->count == 0)
        number->scale = 0;
}

bool dv_number_unscaled(const dv_number *number, int64_t zeros, int64_t *value)
{
    *value = 0;
    if (number->count == 0)
        return true;
    if (number->count + zeros > DV_SHORT_DIGITS + 1)
        return false;
    uint64_t magnitude = 0;
    for (int64_t i = 0; i < number->count; i++)
        magnitude = magnitude * 10 + (uint64_t)(number->digits[i] - '0');
    magnitude *= dv_powers_of_ten[zeros];
    *value = (int64_t)(number->negative ? -magnitude : magnitude);
    return magnitude <= (uint64_t)INT64_MAX + number->negative;
}

bool dv_number_to_real(const dv_number *number, bool single, dv_arena *arena, double *value)
{
    bool fits = true;
    if (number->class != DV_FINITE) {
        *value = number->class == DV_INFINITE ? INFINITY : NAN;
    } else if (number->count == 0) {
        *value = 0;
    } else {
        char *text = dv_arena_alloc(arena, (size_t)number->count + DV_NUMBER_TEXT_MAX);
        char *end = mempcpy(text, number->digits, (size_t)number->count);
        *end++ = 'e';
        end = dv_put_integer(end, -number->scale);
        fits = dv_real_read(text, (size_t)(end - text), single, value);
    }
    if (number->negative && number->class != DV_NOT_A_NUMBER)
        *value = -*value;
    return fits;
}

static char *put_zeros(char *out, int64_t count)
{
    return (char *)memset(out, '0', (size_t)count) + count;
}

static char *put_digits(char *out, const dv_number *number, int64_t from, int64_t to)
{
    return mempcpy(out, number->digits + from, (size_t)(to - from));
}

/* Without the sign, as are those below. */
static char *put_plain(char *out, const dv_number *number)
{
    int64_t whole = number->count - number->scale;
    if (number->scale <= 0 && number->count > 0)
        return put_zeros(put_digits(out, number, 0, number->count), -number->scale);
    out = whole > 0 ? put_digits(out, number, 0, whole) : dv_put_text(out, "0");
    if (number->scale <= 0)
        return out;
    *out++ = '.';
    return put_digits(put_zeros(out, MAX(-whole, 0)), number, MAX(whole, 0), number->count);
}

static char *put_mantissa(char *out, const dv_number *number)
{
    *out++ = (char)(number->count > 0 ? number->digits[0] : '0');
    return number->count > 1 ? put_digits(dv_put_text(out, "."), number, 1, number->count) : out;
}

static int64_t exponent_of(const dv_number *number)
{
    return MAX(number->count, 1) - 1 - number->scale;
}

char *dv_put_number(char *out, const dv_number *number, dv_exponents exponents)
{
    int64_t exponent = exponent_of(number);
    if (number->negative && number->count > 0)
        *out++ = '-';
    if (number->scale >= 0 && exponent >= (exponents == DV_EXPONENTS_JAVA ? -6 : -40))
        return put_plain(out, number);
    out = dv_put_text(put_mantissa(out, number), exponent < 0 ? "E" : "E+");
    return dv_put_integer(out, exponent);
}

char *dv_put_decimal(char *out, int64_t unscaled, int32_t scale, dv_exponents exponents)
{
    uint64_t magnitude = dv_magnitude(unscaled);
    if (scale > 0 && scale <= 6 && magnitude < dv_powers_of_ten[8]) {
        uint64_t digits = dv_spread_digits((uint32_t)magnitude);
        unsigned point = 8 - (unsigned)scale;
        unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 8 * (point - 1)) / 8;
        digits |= DV_EVERY_BYTE('0');
        *out = '-';
        out += unscaled < 0;
        dv_store_word(out, digits >> 8 * zeros);
        out += point - zeros;
        *out++ = '.';
        dv_store_word(out, digits >> 8 * point);
        return out + scale;
    }
    dv_number number;
    of_decimal(&number, unscaled, scale);
    return dv_put_number(out, &number, exponents);
}

/* `fraction` is not 0, and has at most 24 `places`. */
DV_HOT char *put_pointed(char *out, uint64_t whole, uint64_t fraction, int32_t places)
{
    if (whole < 10)
        *out++ = (char)('0' + whole);
    else
        out = dv_put_unsigned(out, whole);
    *out++ = '.';
    memset(out, '0', 24);
    return dv_put_unsigned(out + places - dv_digit_count(fraction), fraction);
}

static char *put_scientific(char *out, uint64_t digits, int32_t exponent)
{
    char *end = dv_put_unsigned(out + 1, digits);
    out[0] = out[1];
    out[1] = '.';
    return dv_put_integer(dv_put_text(end, digits < 10 ? "0E" : "E"), exponent);
}

static char *put_any_real(char *out, double magnitude, bool single, dv_exponents exponents)
{
    if (G_UNLIKELY(magnitude == 0 || isinf(magnitude)))
        return dv_put_text(out, magnitude == 0 ? "0.0" : "Infinity");
    dv_shortest shortest = dv_real_shortest(magnitude, single);
    int32_t exponent = dv_digit_count(shortest.digits) - 1 - shortest.scale;
    if (exponents == DV_EXPONENTS_JAVA ? exponent < -3 || exponent >= 7
                                       : exponent < -7 || exponent >= 21)
        return put_scientific(out, shortest.digits, exponent);
    if (shortest.scale <= 0)
        return dv_put_text(put_zeros(dv_put_unsigned(out, shortest.digits), -shortest.scale), ".0");
    /* A float with a fraction and its shortest digits lie between the same two whole numbers. */
    uint64_t whole = (uint64_t)(int64_t)magnitude;
    uint64_t unit = dv_powers_of_ten[MIN(shortest.scale, DV_SHORT_DIGITS)];
    return put_pointed(out, whole, shortest.digits - whole * unit, shortest.scale);
}

char *dv_put_real(char *out, double value, bool single, dv_exponents exponents)
{
    if (G_UNLIKELY(isnan(value)))
        return dv_put_text(out, "NaN");
    *out = '-';
    out += signbit(value) != 0;
    double magnitude = fabs(value);
    if (!single && magnitude >= 1e-3 && magnitude < 1e7) {
        /* No two decimals of 15 digits read as one double, so one that fits is the shortest. */
        int64_t scaled = (int64_t)(magnitude * 1e8 + 0.5);
        if ((double)scaled / 1e8 == magnitude) {
            out = dv_put_small(out, (uint32_t)((uint64_t)scaled / 100000000));
            *out++ = '.';
            return dv_put_trimmed(out, (uint32_t)((uint64_t)scaled % 100000000));
        }
    }
    return put_any_real(out, magnitude, single, exponents);
}
