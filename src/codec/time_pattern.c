#include "codec/time_layout.h"

enum {
    LONGEST_PATTERN = 256,
    WIDEST_NUMBER = 18
};

typedef struct compiler {
    dv_time_pattern *pattern;
    int count;
    const char *locale;
    bool is_named;
    dv_arena *arena;
} compiler;

#define ISO_TIME "HH:mm[:ssf]"
#define ISO_DATE_TIME "uuuu-MM-dd'T'" ISO_TIME

/* These may also use f, a fraction of any length, and r, a region. */
static const char *const named_formats[][2] = {
    {"BASIC_ISO_DATE", "uuuuMMdd[XXXX]"},
    {"ISO_LOCAL_DATE", "uuuu-MM-dd"},
    {"ISO_OFFSET_DATE", "uuuu-MM-ddXXXXX"},
    {"ISO_DATE", "uuuu-MM-dd[XXXXX]"},
    {"ISO_LOCAL_TIME", ISO_TIME},
    {"ISO_OFFSET_TIME", ISO_TIME "XXXXX"},
    {"ISO_TIME", ISO_TIME "[XXXXX]"},
    {"ISO_LOCAL_DATE_TIME", ISO_DATE_TIME},
    {"ISO_OFFSET_DATE_TIME", ISO_DATE_TIME "XXXXX"},
    {"ISO_ZONED_DATE_TIME", ISO_DATE_TIME "XXXXX['['r']']"},
    {"ISO_DATE_TIME", ISO_DATE_TIME "[XXXXX['['r']']]"},
    {"CQL_TIMESTAMP", "uuuu-MM-dd['T'" ISO_TIME "][XXXXX]"},
    {"ISO_ORDINAL_DATE", "uuuu-DDD[XXXXX]"},
    {"ISO_WEEK_DATE", "YYYY-'W'ww-e[XXXXX]"},
    {"ISO_INSTANT", "uuuu-MM-dd'T'HH:mm:ssfffXXXXX"},
    {"RFC_1123_DATE_TIME", "[EEE, ]d MMM uuuu HH:mm[:ss] ZZZZZZ"},
};

static bool add(compiler *c, dv_time_step step)
{
    c->pattern->steps[c->count++] = step;
    return true;
}

/* One letter takes any count of digits up to `widest`; more letters, at least that many. */
static bool add_number(compiler *c, dv_time_field field, int letters, int widest)
{
    return letters <= widest && add(c, (dv_time_step){.kind = DV_STEP_NUMBER,
                                                      .field = field,
                                                      .min_width = (uint8_t)letters,
                                                      .max_width = (uint8_t)widest});
}

static bool add_year(compiler *c, dv_time_field field, int letters)
{
    if (letters != 2)
        return add_number(c, field, letters, 10);
    return add(c, (dv_time_step){
                      .kind = DV_STEP_SHORT_YEAR, .field = field, .min_width = 2, .max_width = 2});
}

static const dv_name_starts *starts_of(const char *const *names, dv_arena *arena)
{
    dv_name_starts *starts = dv_arena_new(arena, dv_name_starts, 1);
    for (size_t i = 0; i < DV_MOST_NAMES && names[i]; i++) {
        for (size_t at = 0; at < 4 && g_ascii_isalnum(names[i][at]); at++) {
            starts->bytes[i] |= (uint32_t)names[i][at] << 8 * at;
            starts->masks[i] |= UINT32_C(0xff) << 8 * at;
        }
        starts->bytes[i] |= DV_LOWER_CASE & starts->masks[i];
        starts->all |= UINT32_C(1) << i;
    }
    return starts;
}

static bool add_names(compiler *c, dv_time_field field, dv_name_set set, int letters)
{
    dv_name_width width = letters <= 3   ? DV_NAME_SHORT
                          : letters == 4 ? DV_NAME_FULL
                                         : DV_NAME_NARROW;
    const char *const *names = dv_locale_names(c->locale, set, width, c->arena);
    return letters <= 5 &&
           add(c, (dv_time_step){.kind = DV_STEP_NAME,
                                 .field = field,
                                 .first = set != DV_NAMES_ERA && set != DV_NAMES_HALF_DAY,
                                 .names = names,
                                 .starts = starts_of(names, c->arena)});
}

static bool add_number_or_names(compiler *c, dv_time_field field, dv_name_set set, int letters)
{
    return letters <= 2 ? add_number(c, field, letters, 2) : add_names(c, field, set, letters);
}

static bool add_offset(compiler *c, int layout, const char *zero)
{
    return layout <= 5 &&
           add(c,
               (dv_time_step){.kind = DV_STEP_OFFSET, .min_width = (uint8_t)layout, .zero = zero});
}

static bool add_zone_letter(compiler *c, char letter, int letters)
{
    switch (letter) {
    case 'X':
    case 'x':
        return add_offset(c, letters, letter == 'X' ? "Z" : NULL);
    case 'Z':
        if (letters == 6 && c->is_named)
            return add_offset(c, 2, "GMT");
        if (letters != 4)
            return letters < 4 ? add_offset(c, 2, NULL) : add_offset(c, letters, "Z");
        /* fall through */
    case 'O':
        return (letters == 1 || letters == 4) &&
               add(c, (dv_time_step){.kind = DV_STEP_GMT_OFFSET, .min_width = (uint8_t)letters});
    case 'V':
        return letters == 2 && add(c, (dv_time_step){.kind = DV_STEP_ZONE_ID});
    case 'z':
        return letters <= 3 && add(c, (dv_time_step){.kind = DV_STEP_ZONE_ABBREVIATION});
    case 'r':
        return c->is_named && add(c, (dv_time_step){.kind = DV_STEP_REGION});
    default:
        return false;
    }
}

static bool add_time_letter(compiler *c, char letter, int letters)
{
    switch (letter) {
    case 'a':
        return letters == 1 && add_names(c, DV_FIELD_HALF_DAY, DV_NAMES_HALF_DAY, letters);
    case 'S':
        return letters <= 9 && add(c, (dv_time_step){.kind = DV_STEP_FRACTION,
                                                     .field = DV_FIELD_NANO,
                                                     .min_width = (uint8_t)letters,
                                                     .max_width = (uint8_t)letters});
    case 'f':
        return c->is_named &&
               add(c, (dv_time_step){
                          .kind = DV_STEP_FREE_FRACTION, .field = DV_FIELD_NANO, .first = letters});
    case 'p':
        return add(c, (dv_time_step){.kind = DV_STEP_PADDED, .min_width = (uint8_t)letters});
    default:
        return add_zone_letter(c, letter, letters);
    }
}

static bool add_date_letter(compiler *c, char letter, int letters)
{
    switch (letter) {
    case 'u':
        return add_year(c, DV_FIELD_YEAR, letters);
    case 'y':
        return add_year(c, DV_FIELD_YEAR_OF_ERA, letters);
    case 'Y':
        return add_year(c, DV_FIELD_WEEK_YEAR, letters);
    case 'G':
        return add_names(c, DV_FIELD_ERA, DV_NAMES_ERA, letters);
    case 'Q':
    case 'q':
        return add_number_or_names(c, DV_FIELD_QUARTER, DV_NAMES_QUARTER, letters);
    case 'M':
        return add_number_or_names(c, DV_FIELD_MONTH, DV_NAMES_MONTH, letters);
    case 'L':
        return add_number_or_names(c, DV_FIELD_MONTH, DV_NAMES_LONE_MONTH, letters);
    case 'e':
    case 'c':
        if (letters <= 2)
            return add_number(c, DV_FIELD_LOCAL_WEEKDAY, letters, letters);
        /* fall through */
    case 'E':
        return add_names(c, DV_FIELD_WEEKDAY, DV_NAMES_WEEKDAY, letters);
    default:
        return add_time_letter(c, letter, letters);
    }
}

static bool add_letter(compiler *c, char letter, int letters)
{
    static const struct {
        char letter;
        dv_time_field field;
        int widest;
    } numbers[] = {
        {'d', DV_FIELD_DAY, 2},
        {'D', DV_FIELD_DAY_OF_YEAR, 3},
        {'w', DV_FIELD_WEEK, 2},
        {'W', DV_FIELD_WEEK_OF_MONTH, 1},
        {'F', DV_FIELD_WEEKDAY_IN_MONTH, 1},
        {'g', DV_FIELD_JULIAN_DAY, 11},
        {'H', DV_FIELD_HOUR, 2},
        {'k', DV_FIELD_HOUR_FROM_1, 2},
        {'K', DV_FIELD_HALF_DAY_HOUR, 2},
        {'h', DV_FIELD_CLOCK_HOUR, 2},
        {'m', DV_FIELD_MINUTE, 2},
        {'s', DV_FIELD_SECOND, 2},
        {'n', DV_FIELD_NANO, 9},
        {'A', DV_FIELD_MILLI_OF_DAY, 8},
        {'N', DV_FIELD_NANO_OF_DAY, WIDEST_NUMBER},
    };
    if (strchr("YwWec", letter) && c->pattern->weeks.first_day == 0)
        c->pattern->weeks = dv_locale_week_rule(c->locale);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (numbers[i].letter == letter)
            return add_number(c, numbers[i].field, letters, numbers[i].widest);
    return add_date_letter(c, letter, letters);
}

static void close_optional(compiler *c, int start)
{
    c->pattern->steps[start].span = c->count - start - 1;
}

static bool add_steps(compiler *c, const char *at, dv_error *err)
{
    int open[LONGEST_PATTERN], depth = 0;
    bool quoted = false;
    for (int size; *at; at += size) {
        size = at[0] == '\'' && at[1] == '\'' ? 2 : 1;
        if (*at == '\'' && size == 1) {
            quoted = !quoted;
        } else if (!quoted && g_ascii_isalpha(*at)) {
            while (at[size] == *at)
                size++;
            if (!add_letter(c, *at, size))
                return dv_fail(err,
                               "%.*s is not a supported part of a date or time pattern; "
                               "letters that stand for themselves go in single quotes",
                               size, at);
        } else if (!quoted && *at == '[') {
            open[depth++] = c->count;
            add(c, (dv_time_step){.kind = DV_STEP_OPTIONAL});
        } else if (!quoted && *at == ']') {
            if (depth == 0)
                return dv_fail(err, "the pattern has a ] with no [ before it");
            close_optional(c, open[--depth]);
        } else {
            add(c, (dv_time_step){.kind = DV_STEP_LITERAL, .literal = *at});
        }
    }
    while (depth > 0)
        close_optional(c, open[--depth]);
    return !quoted || dv_fail(err, "the pattern has a quote that is not closed");
}

static bool is_digits(const dv_time_step *step)
{
    return step->kind >= DV_STEP_NUMBER && step->kind <= DV_STEP_FRACTION;
}

/* In yyyyMMdd, the year must leave four digits. */
static void reserve_digits(compiler *c)
{
    dv_time_step *steps = c->pattern->steps;
    for (int i = c->count - 2; i >= 0; i--)
        if (is_digits(&steps[i]) && is_digits(&steps[i + 1]))
            steps[i].reserved = (uint8_t)MIN(steps[i + 1].reserved + steps[i + 1].min_width, 64);
}

const dv_time_pattern *dv_time_pattern_compile(const char *text, const char *locale,
                                               dv_arena *arena, dv_error *err)
{
    compiler c = {
        .pattern = dv_arena_new(arena, dv_time_pattern, 1), .locale = locale, .arena = arena};
    c.pattern->is_utc = strcmp(text, "ISO_INSTANT") == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(named_formats) && !c.is_named; i++) {
        c.is_named = strcmp(text, named_formats[i][0]) == 0;
        if (c.is_named) {
            text = named_formats[i][1];
            c.locale = DV_DEFAULT_LOCALE;
            c.pattern->weeks = (dv_week_rule){.first_day = 1, .minimal_days = 4};
        }
    }
    if (!*text || strlen(text) >= LONGEST_PATTERN) {
        dv_fail(err, "expected a pattern of 1 to %d bytes", LONGEST_PATTERN - 1);
        return NULL;
    }
    c.pattern->steps = dv_arena_new(arena, dv_time_step, strlen(text) + 1);
    if (!add_steps(&c, text, err))
        return NULL;
    reserve_digits(&c);
    c.pattern->layout = dv_time_layout_of(c.pattern->steps, arena);
    return c.pattern;
}

bool dv_time_pattern_is_utc(const dv_time_pattern *pattern)
{
    return pattern->is_utc;
}
