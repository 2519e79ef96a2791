#include "codec/locale_data.h"

#include <unicode/ucal.h>
#include <unicode/udat.h>
#include <unicode/uloc.h>
#include <unicode/unum.h>
#include <unicode/ustring.h>

enum {
    LONGEST_NAME = 64
};

/* Dates are Gregorian and digits are ASCII, whatever the locale prefers. */
static char *icu_name(const char *locale)
{
    return g_strdelimit(g_strconcat(locale, "@calendar=gregorian;numbers=latn", NULL), "-", '_');
}

static void to_utf8(char *out, size_t room, const UChar *text, int32_t length)
{
    UErrorCode status = U_ZERO_ERROR;
    memset(out, 0, room);
    u_strToUTF8(out, (int32_t)room - 1, NULL, text, CLAMP(length, 0, LONGEST_NAME), &status);
}

bool dv_locale_exists(const char *locale)
{
    if (strcmp(locale, DV_DEFAULT_LOCALE) == 0)
        return true;
    g_autofree char *name = icu_name(locale);
    char language[ULOC_LANG_CAPACITY] = "";
    UErrorCode status = U_ZERO_ERROR;
    uloc_getLanguage(name, language, sizeof language - 1, &status);
    for (int32_t i = 0; U_SUCCESS(status) && i < uloc_countAvailable(); i++)
        if (strcmp(uloc_getAvailable(i), language) == 0)
            return strchr(locale, '@') == NULL;
    return false;
}

static void get_symbol(const UNumberFormat *format, UNumberFormatSymbol symbol, char *out,
                       size_t room)
{
    UChar text[LONGEST_NAME];
    UErrorCode status = U_ZERO_ERROR;
    int32_t length = unum_getSymbol(format, symbol, text, LONGEST_NAME, &status);
    to_utf8(out, room, text, U_SUCCESS(status) ? length : 0);
}

void dv_locale_number_symbols(const char *locale, dv_locale_numbers *symbols)
{
    *symbols = (dv_locale_numbers){.marks = {.point = ".", .grouping = ",", .exponent = "E"},
                                   .minus = "-",
                                   .percent = "%",
                                   .currency = "$",
                                   .currency_code = "USD"};
    if (strcmp(locale, DV_DEFAULT_LOCALE) == 0)
        return;
    g_autofree char *name = icu_name(locale);
    UErrorCode status = U_ZERO_ERROR;
    UNumberFormat *format = unum_open(UNUM_DECIMAL, NULL, 0, name, NULL, &status);
    g_assert(U_SUCCESS(status));
#define GET(symbol, member) get_symbol(format, symbol, symbols->member, sizeof symbols->member)
    GET(UNUM_DECIMAL_SEPARATOR_SYMBOL, marks.point);
    GET(UNUM_GROUPING_SEPARATOR_SYMBOL, marks.grouping);
    GET(UNUM_EXPONENTIAL_SYMBOL, marks.exponent);
    GET(UNUM_MINUS_SIGN_SYMBOL, minus);
    GET(UNUM_PERCENT_SYMBOL, percent);
    GET(UNUM_CURRENCY_SYMBOL, currency);
    GET(UNUM_INTL_CURRENCY_SYMBOL, currency_code);
#undef GET
    unum_close(format);
}

const char *const *dv_locale_names(const char *locale, dv_name_set set, dv_name_width width,
                                   dv_arena *arena)
{
    static const struct {
        int count;
        UDateFormatSymbolType widths[3];
    } sets[] = {
        [DV_NAMES_ERA] = {2, {UDAT_ERAS, UDAT_ERA_NAMES, UDAT_ERAS}},
        [DV_NAMES_QUARTER] = {4, {UDAT_SHORT_QUARTERS, UDAT_QUARTERS, UDAT_NARROW_QUARTERS}},
        [DV_NAMES_MONTH] = {12, {UDAT_SHORT_MONTHS, UDAT_MONTHS, UDAT_NARROW_MONTHS}},
        [DV_NAMES_LONE_MONTH] = {12,
                                 {UDAT_STANDALONE_SHORT_MONTHS, UDAT_STANDALONE_MONTHS,
                                  UDAT_STANDALONE_NARROW_MONTHS}},
        [DV_NAMES_WEEKDAY] = {7, {UDAT_SHORT_WEEKDAYS, UDAT_WEEKDAYS, UDAT_NARROW_WEEKDAYS}},
        [DV_NAMES_HALF_DAY] = {2, {UDAT_AM_PMS, UDAT_AM_PMS, UDAT_AM_PMS}},
    };
    g_autofree char *name = icu_name(locale);
    UErrorCode status = U_ZERO_ERROR;
    UDateFormat *format =
        udat_open(UDAT_PATTERN, UDAT_PATTERN, name, u"UTC", -1, u"y", -1, &status);
    const char **names = dv_arena_new(arena, const char *, (size_t)sets[set].count + 1);
    for (int i = 0; i < sets[set].count; i++) {
        UChar text[LONGEST_NAME];
        char utf8[3 * LONGEST_NAME + 1];
        int index = set == DV_NAMES_WEEKDAY ? UCAL_SUNDAY + (i + 1) % 7 : i;
        int32_t length =
            udat_getSymbols(format, sets[set].widths[width], index, text, LONGEST_NAME, &status);
        g_assert(U_SUCCESS(status));
        to_utf8(utf8, sizeof utf8, text, length);
        names[i] = dv_arena_copy(arena, dv_slice_of(utf8));
    }
    udat_close(format);
    return names;
}

dv_week_rule dv_locale_week_rule(const char *locale)
{
    g_autofree char *name = icu_name(locale);
    UErrorCode status = U_ZERO_ERROR;
    UCalendar *calendar = ucal_open(u"UTC", -1, name, UCAL_GREGORIAN, &status);
    g_assert(U_SUCCESS(status));
    dv_week_rule rule = {
        .first_day = (ucal_getAttribute(calendar, UCAL_FIRST_DAY_OF_WEEK) + 5) % 7 + 1,
        .minimal_days = ucal_getAttribute(calendar, UCAL_MINIMAL_DAYS_IN_FIRST_WEEK),
    };
    ucal_close(calendar);
    return rule;
}
