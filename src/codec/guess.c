#include "codec/guess.h"

#include <float.h>
#include <math.h>

#include "codec/convert.h"
#include "codec/hex.h"
#include "codec/real.h"
#include "codec/scalar_text.h"

/* No double is written in more bytes. */
#define LONGEST_DOUBLE 32

/* What a value is, by the narrowest type that gives it back as written. */
enum {
    SEEN_TEXT = 1 << 0,
    SEEN_BOOLEAN = 1 << 1,
    SEEN_INTEGER = 1 << 2,
    SEEN_FRACTION = 1 << 3,     /* 2.5 */
    SEEN_WHOLE_DOUBLE = 1 << 4, /* 2.0, which a numeric column would give back as 2 */
    SEEN_DECIMAL = 1 << 5,      /* A typed number that no double gives back, such as 12.50 */
    SEEN_UUID = 1 << 6,
    SEEN_DATE = 1 << 7,
    SEEN_TIME = 1 << 8,
    SEEN_TIMESTAMP = 1 << 9,
    SEEN_BLOB = 1 << 10,
    SEEN_INET = 1 << 11,
    SEEN_DURATION = 1 << 12,
    SEEN_NESTED = 1 << 13,
    SEEN_SPELLED_NUMBER = 1 << 14, /* Beside a number's bit: it came as text. */
    /* Where a format has types of its own: a string, and anything else. */
    SEEN_STRING = 1 << 15,
    SEEN_NOT_STRING = 1 << 16,
};

static dv_kind kind_of(uint32_t seen)
{
    static const struct {
        uint32_t holds;
        dv_kind kind;
    } kinds[] = {
        {SEEN_TEXT, DV_KIND_TEXT},
        {SEEN_BOOLEAN, DV_KIND_BOOLEAN},
        {SEEN_INTEGER | SEEN_SPELLED_NUMBER, DV_KIND_INTEGER},
        {SEEN_FRACTION | SEEN_WHOLE_DOUBLE | SEEN_SPELLED_NUMBER, DV_KIND_DOUBLE},
        {SEEN_INTEGER | SEEN_FRACTION | SEEN_SPELLED_NUMBER, DV_KIND_NUMERIC},
        {SEEN_INTEGER | SEEN_FRACTION | SEEN_WHOLE_DOUBLE | SEEN_DECIMAL, DV_KIND_DECIMAL},
        {SEEN_UUID, DV_KIND_UUID},
        {SEEN_DATE, DV_KIND_DATE},
        {SEEN_TIME, DV_KIND_TIME},
        {SEEN_TIMESTAMP, DV_KIND_TIMESTAMP},
        {SEEN_BLOB, DV_KIND_BLOB},
        {SEEN_INET, DV_KIND_INET},
        {SEEN_DURATION, DV_KIND_DURATION},
        {SEEN_NESTED, DV_KIND_JSON},
    };
    /* Text would give 1 and true back as strings, where JSON keeps each value's type. */
    bool keeps_types = seen & SEEN_NOT_STRING;
    if (keeps_types && seen & (SEEN_STRING | SEEN_TEXT))
        return DV_KIND_JSON;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if ((seen & ~(kinds[i].holds | SEEN_STRING | SEEN_NOT_STRING)) == 0)
            return kinds[i].kind;
    return keeps_types ? DV_KIND_JSON : DV_KIND_TEXT;
}

static bool is_written_as(dv_slice text, const char *start, const char *end)
{
    return dv_slice_equal(text, (dv_slice){start, (size_t)(end - start)});
}

DV_SLOW uint32_t see_long_number(const dv_rules *rules, dv_slice text)
{
    char back[DV_SCALAR_TEXT_MAX];
    double real;
    if (text.size > LONGEST_DOUBLE || !dv_real_read(text.data, text.size, false, &real))
        return 0;
    /* Not every database keeps the sign of zero. */
    if (real == 0 && signbit(real))
        return 0;
    if (is_written_as(text, back, dv_put_real(back, real, false, rules->exponents)))
        return real == floor(real) ? SEEN_WHOLE_DOUBLE : SEEN_FRACTION;
    memcpy(back, text.data, text.size);
    back[text.size] = '\0';
    int64_t whole = g_ascii_strtoll(back, NULL, 10);
    return is_written_as(text, back, dv_put_integer(back, whole)) ? SEEN_INTEGER : 0;
}

/* 0 unless an integer or a double would give the text back. */
DV_HOT uint32_t see_number(const dv_rules *rules, dv_slice text)
{
    dv_short_number number;
    if (text.size > DBL_DIG || !dv_read_short_number(text, &number))
        return see_long_number(rules, text);
    const char *digits = text.data + number.negative;
    size_t whole_size = text.size - number.negative - (size_t)number.scale - (number.scale > 0);
    if (*digits == '0' && (whole_size > 1 || (number.scale == 0 && number.negative)))
        return 0;
    if (number.scale == 0)
        return SEEN_INTEGER;
    if (whole_size > 7 || number.digits * 1000 < dv_powers_of_ten[number.scale])
        return see_long_number(rules, text);
    if (text.data[text.size - 1] != '0')
        return SEEN_FRACTION;
    return number.scale == 1 ? SEEN_WHOLE_DOUBLE : 0;
}

DV_SLOW uint32_t see_odd_numeral(dv_slice text)
{
    dv_arena arena = {0};
    dv_number number;
    bool is_decimal = dv_number_read(&number, text, &dv_plain_marks, &arena) &&
                      number.class == DV_FINITE && !(number.negative && number.count == 0) &&
                      dv_magnitude(number.scale) <= DV_MAX_IMPLIED_ZEROS;
    dv_arena_clear(&arena);
    return is_decimal ? SEEN_DECIMAL : SEEN_TEXT;
}

/* Text that fits a pattern which the user set is what they say it is. */
DV_SLOW uint32_t see_by_pattern(const dv_rules *rules, dv_slice text)
{
    dv_moment moment;
    int32_t offset;
    if (rules->timestamp.pattern && dv_time_pattern_read(rules->timestamp.pattern, text, &moment) &&
        moment.has_date && dv_moment_offset(&moment, rules->zone, rules->zones, &offset))
        return SEEN_TIMESTAMP;
    if (rules->date.pattern && dv_time_pattern_read(rules->date.pattern, text, &moment) &&
        moment.has_date && !moment.has_time)
        return SEEN_DATE;
    if (rules->time.pattern && dv_time_pattern_read(rules->time.pattern, text, &moment) &&
        moment.has_time && !moment.has_date && moment.seconds < DV_DAY_SECONDS)
        return SEEN_TIME;
    return SEEN_TEXT;
}

/* With no trailing zeros in its decimals, and no more of them than every database keeps. */
DV_HOT bool is_standard_time(const char *at, const char *end)
{
    int64_t seconds;
    uint32_t nanos;
    return dv_read_iso_time(at, end, &seconds, &nanos) == end && end - at <= 12 &&
           (end - at == 8 || end[-1] != '0');
}

DV_HOT uint32_t see_shape(const dv_rules *rules, dv_slice text)
{
    const char *at = text.data, *end = at + text.size;
    char bytes[DV_UUID_BYTES], back[DV_UUID_TEXT];
    int64_t days;
    if (text.size == DV_UUID_TEXT && dv_read_uuid(at, bytes)) {
        dv_put_uuid(back, bytes);
        return memcmp(back, at, sizeof back) == 0 ? SEEN_UUID : 0;
    }
    if (text.size < 10 || !dv_read_iso_date(at, &days))
        return dv_time_format_is_iso(&rules->time) && is_standard_time(at, end) ? SEEN_TIME : 0;
    if (text.size == 10)
        return dv_time_format_is_iso(&rules->date) ? SEEN_DATE : 0;
    bool is_instant = at[10] == 'T' && end[-1] == 'Z' && is_standard_time(at + 11, end - 1);
    return is_instant && dv_time_format_is_iso(&rules->timestamp) && rules->is_utc ? SEEN_TIMESTAMP
                                                                                   : 0;
}

DV_HOT uint32_t see_text(const dv_rules *rules, dv_slice text, bool is_typed)
{
    if (text.size == 0)
        return SEEN_TEXT;
    uint32_t seen = text.size >= 8 ? see_shape(rules, text) : 0;
    if (seen)
        return seen;
    if (!is_typed && (dv_is_digit(*text.data) || *text.data == '-')) {
        seen = see_number(rules, text);
        if (seen == SEEN_INTEGER || (seen && rules->dot_is_point))
            return seen | SEEN_SPELLED_NUMBER;
    }
    if (!is_typed &&
        dv_slice_equal(text, rules->boolean_text[*text.data == *rules->boolean_text[true].data]))
        return SEEN_BOOLEAN;
    return see_by_pattern(rules, text);
}

DV_HOT uint32_t see(const dv_rules *rules, const dv_cell *cell, bool text_is_typed)
{
    static const uint32_t by_tag[] = {
        [DV_BOOL] = SEEN_BOOLEAN,      [DV_INT] = SEEN_INTEGER,  [DV_DECIMAL] = SEEN_DECIMAL,
        [DV_DATE] = SEEN_DATE,         [DV_TIME] = SEEN_TIME,    [DV_TIMESTAMP] = SEEN_TIMESTAMP,
        [DV_BLOB] = SEEN_BLOB,         [DV_UUID] = SEEN_UUID,    [DV_INET] = SEEN_INET,
        [DV_DURATION] = SEEN_DURATION, [DV_JSON] = SEEN_NESTED,  [DV_BSON] = SEEN_NESTED,
        [DV_ITEMS] = SEEN_NESTED,      [DV_PAIRS] = SEEN_NESTED,
    };
    if (cell->tag == DV_TEXT)
        return see_text(rules, dv_cell_slice(cell), text_is_typed);
    if (cell->tag == DV_NUMERAL) {
        uint32_t seen = see_number(rules, dv_cell_slice(cell));
        return seen ? seen : see_odd_numeral(dv_cell_slice(cell));
    }
    if (cell->tag != DV_FLOAT && cell->tag != DV_DOUBLE)
        return by_tag[cell->tag];
    /* Not every database keeps these in a column of doubles. */
    if (isnan(cell->real) || (cell->real == 0 && signbit(cell->real)))
        return SEEN_TEXT;
    if (isinf(cell->real))
        return SEEN_WHOLE_DOUBLE | SEEN_SPELLED_NUMBER;
    return cell->real == floor(cell->real) ? SEEN_WHOLE_DOUBLE : SEEN_FRACTION;
}

void dv_guess_add(dv_guess *guess, const dv_codec *codec, const dv_cell *cells, size_t stride,
                  size_t count)
{
    const dv_rules *rules = dv_codec_rules(codec, guess->column);
    bool has_null_strings = rules->null_strings[0] != NULL;
    uint32_t seen = guess->seen, longest = guess->longest;
    for (size_t i = 0; i < count; i++) {
        const dv_cell *cell = &cells[i * stride];
        if (dv_cell_is_absent(cell))
            continue;
        longest = MAX(longest, dv_cell_has_bytes(cell) ? cell->size : LONGEST_DOUBLE);
        if (has_null_strings && dv_rules_is_null(rules, cell))
            continue;
        if (guess->text_is_typed)
            seen |= cell->tag == DV_TEXT ? SEEN_STRING : SEEN_NOT_STRING;
        if (!(seen & SEEN_TEXT))
            seen |= see(rules, cell, guess->text_is_typed);
    }
    guess->seen = seen;
    guess->longest = longest;
}

void dv_guess_merge(dv_guess *guess, const dv_guess *other)
{
    guess->seen |= other->seen;
    guess->longest = MAX(guess->longest, other->longest);
}

const dv_type *dv_guess_type(const dv_guess *guess, dv_arena *arena)
{
    (void)arena;
    return dv_plain_type(kind_of(guess->seen));
}
