#include "codec/number_pattern.h"

#include "codec/locale_data.h"

typedef struct compiler {
    const char *at;
    dv_locale_numbers symbols;
    dv_arena *arena;
} compiler;

static bool skip(compiler *c, const char *text)
{
    if (!g_str_has_prefix(c->at, text))
        return false;
    c->at += strlen(text);
    return true;
}

static void add_affix_symbol(compiler *c, dv_number_pattern *pattern, GString *affix)
{
    if (skip(c, "%")) {
        pattern->shift = 2;
        g_string_append(affix, c->symbols.percent);
    } else if (skip(c, "\u2030")) {
        pattern->shift = 3;
        g_string_append(affix, "\u2030");
    } else if (skip(c, "\u00a4")) {
        g_string_append(affix, skip(c, "\u00a4") ? c->symbols.currency_code : c->symbols.currency);
    } else if (skip(c, "-")) {
        g_string_append(affix, c->symbols.minus);
    } else {
        g_string_append_c(affix, *c->at++);
    }
}

static bool compile_affix(compiler *c, dv_number_pattern *pattern, dv_slice *result)
{
    g_autoptr(GString) affix = g_string_new(NULL);
    bool quoted = false;
    while (*c->at && (quoted || !strchr("#0,.;", *c->at))) {
        if (skip(c, "''"))
            g_string_append_c(affix, '\'');
        else if (skip(c, "'"))
            quoted = !quoted;
        else if (quoted)
            g_string_append_c(affix, *c->at++);
        else
            add_affix_symbol(c, pattern, affix);
    }
    *result = dv_slice_of(dv_arena_copy(c->arena, dv_slice_of(affix->str)));
    return !quoted;
}

static int count_run(compiler *c, const char *symbol)
{
    int count = 0;
    while (skip(c, symbol))
        count++;
    return count;
}

static bool compile_digits(compiler *c, dv_number_pattern *pattern)
{
    unsigned run = 0, outer = 0;
    for (; *c->at && strchr("#0,", *c->at); c->at++) {
        if (*c->at == ',') {
            outer = pattern->groups ? run : 0;
            pattern->groups = true;
            run = 0;
            continue;
        }
        if (*c->at == '#' && pattern->min_whole > 0)
            return false;
        pattern->min_whole += *c->at == '0';
        pattern->max_whole++;
        run++;
    }
    pattern->marks.group_size = pattern->groups ? run : 3;
    pattern->marks.outer_group_size = outer ? outer : pattern->marks.group_size;
    if (skip(c, ".")) {
        pattern->min_fraction = count_run(c, "0");
        pattern->max_fraction = pattern->min_fraction + count_run(c, "#");
        pattern->always_point = pattern->max_fraction == 0;
        /* Java reads #.## as #0.## */
        if (pattern->min_whole + pattern->min_fraction == 0 && pattern->max_whole > 0)
            pattern->min_whole = 1;
    }
    if (skip(c, "E0"))
        pattern->min_exponent = 1 + count_run(c, "0");
    return pattern->marks.group_size > 0 && pattern->min_exponent <= DV_SHORT_DIGITS &&
           pattern->max_whole + pattern->max_fraction > 0;
}

static bool compile_side(compiler *c, dv_number_pattern *pattern)
{
    return compile_affix(c, pattern, &pattern->prefix[0]) && compile_digits(c, pattern) &&
           compile_affix(c, pattern, &pattern->suffix[0]);
}

bool dv_number_pattern_compile(dv_number_pattern *pattern, const char *text, const char *locale,
                               dv_arena *arena, dv_error *err)
{
    compiler c = {.at = text, .arena = arena};
    dv_locale_number_symbols(locale, &c.symbols);
    *pattern = (dv_number_pattern){.marks = c.symbols.marks,
                                   .minus = dv_arena_copy(arena, dv_slice_of(c.symbols.minus))};
    dv_number_pattern negative = {0};
    bool valid = compile_side(&c, pattern);
    bool has_negative = valid && skip(&c, ";") && *c.at;
    if (!valid || (has_negative && !compile_side(&c, &negative)) || *c.at)
        return dv_fail(err, "expected a number pattern such as #,##0.00 or $0.00;($0.00)");
    if (has_negative && !(dv_slice_equal(negative.prefix[0], pattern->prefix[0]) &&
                          dv_slice_equal(negative.suffix[0], pattern->suffix[0]))) {
        pattern->prefix[1] = negative.prefix[0];
        pattern->suffix[1] = negative.suffix[0];
    } else {
        pattern->prefix[1] =
            dv_slice_of(dv_arena_printf(arena, "%s%s", pattern->minus, pattern->prefix[0].data));
        pattern->suffix[1] = pattern->suffix[0];
    }
    return true;
}

static bool read_side(const dv_number_pattern *pattern, bool negative, dv_slice text,
                      dv_number *number, dv_arena *arena)
{
    dv_slice prefix = pattern->prefix[negative], suffix = pattern->suffix[negative];
    if (text.size < prefix.size + suffix.size || !dv_slice_starts_with(text, prefix) ||
        !dv_slice_equal(dv_slice_from(text, text.size - suffix.size), suffix))
        return false;
    dv_slice digits = {text.data + prefix.size, text.size - prefix.size - suffix.size};
    if (!dv_number_read(number, digits, &pattern->marks, arena) || (negative && number->negative))
        return false;
    number->negative |= negative;
    number->scale += pattern->shift;
    return true;
}

bool dv_number_pattern_read(const dv_number_pattern *pattern, dv_slice text, dv_number *number,
                            dv_arena *arena)
{
    bool negative_first = pattern->prefix[1].size + pattern->suffix[1].size >
                          pattern->prefix[0].size + pattern->suffix[0].size;
    return read_side(pattern, negative_first, text, number, arena) ||
           read_side(pattern, !negative_first, text, number, arena);
}

/* The digit worth 10^power. */
static char digit_at(const dv_number *number, int64_t power)
{
    int64_t index = number->count - number->scale - 1 - power;
    return (char)(index >= 0 && index < number->count ? number->digits[index] : '0');
}

static void write_digits(const dv_number_pattern *pattern, const dv_number *number, dv_buffer *out)
{
    const dv_number_marks *marks = &pattern->marks;
    int64_t fraction = MAX(number->scale, pattern->min_fraction);
    int64_t whole = MAX(number->count - number->scale, MAX(pattern->min_whole, fraction == 0));
    for (int64_t power = whole - 1; power >= 0; power--) {
        dv_buffer_add_byte(out, digit_at(number, power));
        if (pattern->groups && power >= marks->group_size &&
            (power - marks->group_size) % marks->outer_group_size == 0)
            dv_buffer_add_text(out, marks->grouping);
    }
    if (fraction > 0 || pattern->always_point)
        dv_buffer_add_text(out, marks->point);
    for (int64_t place = 1; place <= fraction; place++)
        dv_buffer_add_byte(out, digit_at(number, -place));
}

/* Rounds to the pattern's significant digits, and takes the exponent out of the number. */
static int64_t split_exponent(const dv_number_pattern *pattern, dv_number *number,
                              dv_rounding rounding)
{
    int64_t significant = pattern->max_whole + pattern->max_fraction;
    dv_number_round(number, significant - (number->count - number->scale), rounding);
    if (number->count == 0)
        return 0;
    int64_t whole = number->count - number->scale, step = pattern->max_whole;
    int64_t exponent = whole - pattern->min_whole;
    if (step > 1 && step > pattern->min_whole)
        exponent = (whole >= 1 ? whole - 1 : whole - step) / step * step;
    number->scale += exponent;
    return exponent;
}

bool dv_number_pattern_write(const dv_number_pattern *pattern, dv_number *number,
                             dv_rounding rounding, dv_buffer *out, dv_error *err)
{
    int64_t exponent = 0;
    number->scale -= pattern->shift;
    if (pattern->min_exponent > 0)
        exponent = split_exponent(pattern, number, rounding);
    else
        dv_number_round(number, pattern->max_fraction, rounding);
    dv_number_trim(number);
    if (MAX(-number->scale, number->scale - number->count) > DV_MAX_IMPLIED_ZEROS)
        return dv_reject(err,
                         "the number has over %d zeros: give codec.number an exponent, as in "
                         "0.0E0, or turn codec.formatNumbers off",
                         DV_MAX_IMPLIED_ZEROS);
    dv_buffer_add_text(out, pattern->prefix[number->negative].data);
    write_digits(pattern, number, out);
    if (pattern->min_exponent > 0) {
        dv_buffer_add_text(out, pattern->marks.exponent);
        dv_buffer_add_text(out, exponent < 0 ? pattern->minus : "");
        char *at = dv_buffer_reserve(out, DV_NUMBER_TEXT_MAX);
        at = dv_put_padded(at, dv_magnitude(exponent), (unsigned)pattern->min_exponent);
        out->size = (size_t)(at - out->data);
    }
    dv_buffer_add_text(out, pattern->suffix[number->negative].data);
    return true;
}
