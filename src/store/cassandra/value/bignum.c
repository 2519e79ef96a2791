#include "store/cassandra/value/bignum.h"

#include <gmp.h>

static void put_small(dv_buffer *out, int64_t value)
{
    size_t bits = 64 - (size_t)__builtin_clrsbll(value);
    dv_wire_put(out, (uint64_t)value, (bits + 7) / 8);
}

static bool put_digits(dv_buffer *out, const char *digits)
{
    mpz_t number;
    bool valid = mpz_init_set_str(number, digits, 10) == 0, negative = mpz_sgn(number) < 0;
    if (negative)
        mpz_com(number, number);
    size_t bits = mpz_sgn(number) ? mpz_sizeinbase(number, 2) : 0, size = bits / 8 + 1;
    char *bytes = memset(dv_buffer_reserve(out, size), 0, size);
    mpz_export(bytes + size - (bits + 7) / 8, NULL, 1, 1, 1, 0, number);
    for (size_t i = 0; negative && i < size; i++)
        bytes[i] = (char)~bytes[i];
    out->size += size;
    mpz_clear(number);
    return valid;
}

bool dv_cql_put_varint(dv_buffer *out, const dv_cell *cell)
{
    if (cell->tag != DV_NUMERAL) {
        put_small(out, cell->integer);
        return true;
    }
    g_autofree char *digits = g_strndup(cell->bytes, cell->size);
    return put_digits(out, digits);
}

bool dv_cql_put_decimal(dv_buffer *out, const dv_cell *cell)
{
    if (cell->tag != DV_NUMERAL) {
        dv_wire_put(out, cell->tag == DV_DECIMAL ? (uint32_t)cell->scale : 0, 4);
        put_small(out, cell->integer);
        return true;
    }
    g_autofree char *digits = g_strndup(cell->bytes, cell->size);
    char *exponent = strpbrk(digits, "eE"), *point = strchr(digits, '.');
    int64_t scale = 0;
    if (exponent) {
        *exponent = '\0';
        int64_t power = g_ascii_strtoll(exponent + 1, NULL, 10);
        scale = -CLAMP(power, -INT64_MAX / 2, INT64_MAX / 2);
    }
    if (point) {
        size_t fraction = strlen(point + 1);
        memmove(point, point + 1, fraction + 1);
        scale += (int64_t)fraction;
    }
    dv_wire_put(out, (uint32_t)scale, 4);
    return scale == (int32_t)scale && put_digits(out, digits);
}

static void init_number(mpz_t number, dv_slice bytes)
{
    mpz_init(number);
    mpz_import(number, bytes.size, 1, 1, 1, 0, bytes.data);
    if (bytes.size > 0 && bytes.data[0] & 0x80) {
        mpz_t modulus;
        mpz_init(modulus);
        mpz_setbit(modulus, 8 * bytes.size);
        mpz_sub(number, number, modulus);
        mpz_clear(modulus);
    }
}

dv_cell dv_cql_number_cell(dv_slice bytes, int32_t scale, dv_tag small, dv_arena *arena)
{
    if (bytes.size <= 8)
        return (dv_cell){
            .tag = small, .scale = scale, .integer = dv_wire_signed(bytes.data, bytes.size)};
    mpz_t number;
    init_number(number, bytes);
    char *text = dv_arena_alloc(arena, mpz_sizeinbase(number, 10) + sizeof "-E-2147483648");
    size_t size = strlen(mpz_get_str(text, 10, number));
    mpz_clear(number);
    if (scale > 0 && (size_t)scale < size - (text[0] == '-')) {
        char *point = text + size++ - scale;
        memmove(point + 1, point, (size_t)scale);
        *point = '.';
    } else if (scale != 0) {
        size += (size_t)g_snprintf(text + size, sizeof "E-2147483648", "E%lld", -(long long)scale);
    }
    return dv_bytes_cell(DV_NUMERAL, text, size);
}

/* Compares a x 10^shift with b. */
static int compare_shifted(mpz_t a, uint64_t shift, const mpz_t b)
{
    if (mpz_sgn(a) != 0 && shift > mpz_sizeinbase(b, 10))
        return mpz_sgn(a);
    if (mpz_sgn(a) != 0) {
        mpz_t power;
        mpz_init(power);
        mpz_ui_pow_ui(power, 10, shift);
        mpz_mul(a, a, power);
        mpz_clear(power);
    }
    return mpz_cmp(a, b);
}

int dv_cql_compare_numbers(dv_slice a, int32_t a_scale, dv_slice b, int32_t b_scale)
{
    mpz_t left, right;
    init_number(left, a);
    init_number(right, b);
    int64_t shift = (int64_t)b_scale - a_scale;
    int order = shift >= 0 ? compare_shifted(left, (uint64_t)shift, right)
                           : -compare_shifted(right, (uint64_t)-shift, left);
    mpz_clears(left, right, NULL);
    return order;
}
