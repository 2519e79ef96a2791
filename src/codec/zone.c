#include "codec/zone.h"

#include <pthread.h>
#include <stdatomic.h>

#include "codec/calendar.h"

/* GTimeZone searches all of a zone's history at each call, so its answers are kept for spans of
 * 24 days, over 544 years around 1970. */
enum {
    SPAN_BITS = 21,
    SPAN_COUNT = 8192,
    OFFSET_BITS = 18,
    LONGEST_NAME = 64,
    CHAINS = 256
};
#define SPAN_SECONDS (INT64_C(1) << SPAN_BITS)
#define CYCLE_SECONDS (DV_CYCLE_DAYS * DV_DAY_SECONDS)

typedef union span {
    struct {
        int64_t before : OFFSET_BITS, after : OFFSET_BITS;
        uint64_t change : SPAN_BITS; /* Seconds into the span at which `after` starts. */
        uint64_t known : 1, changes : 1, irregular : 1;
    };
    uint64_t bits;
} span;

struct dv_zone {
    dv_zone *next;
    char *name;
    int32_t offset; /* Without `history`. */
    GTimeZone *history;
    _Atomic uint64_t *spans;
    _Atomic int *intervals; /* GTimeZone's at the start of each span that is known. */
};

struct dv_zones {
    pthread_mutex_t adding;
    dv_zone *_Atomic chains[CHAINS];
};

static bool take_two_digits(dv_slice *text, bool colon, int32_t *value)
{
    if (text->size < 2U + colon)
        return false;
    const char *at = text->data + colon;
    if ((colon && at[-1] != ':') || !dv_is_digit(at[0]) || !dv_is_digit(at[1]))
        return false;
    *value = (at[0] - '0') * 10 + (at[1] - '0');
    *text = dv_slice_from(*text, 2U + colon);
    return true;
}

bool dv_take_offset(dv_slice *text, int32_t *offset)
{
    if (text->size == 0)
        return false;
    char sign = *text->data;
    dv_slice rest = dv_slice_from(*text, 1);
    int32_t hours = 0, minutes = 0, seconds = 0;
    if (sign != 'Z' && sign != 'z') {
        if ((sign != '+' && sign != '-') || rest.size == 0 || !dv_is_digit(*rest.data))
            return false;
        if (!take_two_digits(&rest, false, &hours)) {
            hours = *rest.data - '0';
            rest = dv_slice_from(rest, 1);
        }
        bool colon = rest.size > 0 && *rest.data == ':';
        if (take_two_digits(&rest, colon, &minutes))
            take_two_digits(&rest, colon, &seconds);
    }
    int32_t total = hours * 3600 + minutes * 60 + seconds;
    if (minutes > 59 || seconds > 59 || total > DV_MAX_OFFSET)
        return false;
    *offset = sign == '-' ? -total : total;
    *text = rest;
    return true;
}

dv_slice dv_take_zone_name(dv_slice *text)
{
    dv_slice name = {text->data, 0};
    for (; name.size < text->size; name.size++) {
        char c = name.data[name.size];
        if (!g_ascii_isalnum(c) && (!c || !strchr("/_+-:", c)))
            break;
    }
    *text = dv_slice_from(*text, name.size);
    return name;
}

static bool read_fixed(const char *name, int32_t *offset)
{
    static const char *const prefixes[] = {"UTC", "GMT", "UT", ""};
    const char *const *prefix = prefixes;
    while (g_ascii_strncasecmp(name, *prefix, strlen(*prefix)) != 0)
        prefix++;
    dv_slice rest = dv_slice_of(name + strlen(*prefix));
    *offset = 0;
    return *name && (rest.size == 0 || (dv_take_offset(&rest, offset) && rest.size == 0));
}

/* As in Java, the name of a standard time stands for its region, summer time included. */
static const char *spelled_out(const char *name)
{
    static const char *const names[][2] = {
        {"EST", "America/New_York"},
        {"CST", "America/Chicago"},
        {"MST", "America/Denver"},
        {"PST", "America/Los_Angeles"},
        {"AKST", "America/Anchorage"},
        {"EDT", "-04"},
        {"CDT", "-05"},
        {"MDT", "-06"},
        {"PDT", "-07"},
        {"AKDT", "-08"},
        {"WEST", "+01"},
        {"CEST", "+02"},
        {"EEST", "+03"},
        {"MSK", "Europe/Moscow"},
        {"JST", "Asia/Tokyo"},
        {"KST", "Asia/Seoul"},
        {"HKT", "Asia/Hong_Kong"},
        {"AEST", "+10"},
        {"AEDT", "+11"},
        {"NZST", "+12"},
        {"NZDT", "+13"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (strcmp(name, names[i][0]) == 0)
            return names[i][1];
    return name;
}

/* GTimeZone would also take a file's path, and POSIX rules, whose offsets have the other sign. */
static bool could_be_region(const char *name)
{
    const char *digit = strpbrk(name, "0123456789");
    return g_ascii_isupper(*name) && !strchr(name, ':') &&
           (!digit || g_str_has_prefix(name, "Etc/") || g_str_has_suffix(name, "DT"));
}

static dv_zone *open_zone(dv_slice name)
{
    g_autofree char *given = g_strndup(name.data, name.size);
    const char *full = spelled_out(given);
    dv_zone zone = {0};
    if (!read_fixed(full, &zone.offset)) {
        zone.history = could_be_region(full) ? g_time_zone_new_identifier(full) : NULL;
        if (!zone.history)
            return NULL;
        zone.spans = g_malloc0_n(SPAN_COUNT, sizeof *zone.spans);
        zone.intervals = g_malloc0_n(SPAN_COUNT, sizeof *zone.intervals);
    }
    zone.name = g_steal_pointer(&given);
    return g_memdup2(&zone, sizeof zone);
}

dv_zones *dv_zones_new(void)
{
    dv_zones *zones = g_new0(dv_zones, 1);
    pthread_mutex_init(&zones->adding, NULL);
    return zones;
}

void dv_zones_free(dv_zones *zones)
{
    for (size_t i = 0; i < CHAINS; i++) {
        for (dv_zone *zone = zones->chains[i], *next; zone; zone = next) {
            next = zone->next;
            g_clear_pointer(&zone->history, g_time_zone_unref);
            g_free((void *)zone->spans);
            g_free((void *)zone->intervals);
            g_free(zone->name);
            g_free(zone);
        }
    }
    pthread_mutex_destroy(&zones->adding);
    g_free(zones);
}

static dv_zone *find_in_chain(dv_zone *zone, dv_slice name)
{
    while (zone && !dv_slice_is(name, zone->name))
        zone = zone->next;
    return zone;
}

const dv_zone *dv_zones_find(dv_zones *zones, dv_slice name)
{
    size_t hash = 0;
    for (size_t i = 0; i < MIN(name.size, LONGEST_NAME); i++)
        hash = hash * 31 + (unsigned char)name.data[i];
    dv_zone *_Atomic *chain = &zones->chains[hash % CHAINS];
    dv_zone *zone = find_in_chain(*chain, name);
    dv_slice rest = name;
    if (zone || name.size > LONGEST_NAME || dv_take_zone_name(&rest).size != name.size)
        return zone;

    pthread_mutex_lock(&zones->adding);
    zone = find_in_chain(*chain, name);
    if (!zone) {
        zone = open_zone(name);
        if (zone) {
            zone->next = *chain;
            *chain = zone;
        }
    }
    pthread_mutex_unlock(&zones->adding);
    return zone;
}

const char *dv_zone_name(const dv_zone *zone)
{
    return zone->name;
}

bool dv_zone_is_fixed(const dv_zone *zone)
{
    return !zone->history;
}

bool dv_zone_is_utc(const dv_zone *zone)
{
    return !zone->history && zone->offset == 0;
}

static int interval_at(const dv_zone *zone, int64_t utc)
{
    /* GTimeZone knows rules up to the year 2999, and they repeat with the calendar. */
    if (utc >= 2 * CYCLE_SECONDS)
        utc = CYCLE_SECONDS + utc % CYCLE_SECONDS;
    return g_time_zone_find_interval(zone->history, G_TIME_TYPE_UNIVERSAL, utc);
}

DV_HOT uint64_t span_index(int64_t utc)
{
    return (uint64_t)((utc >> SPAN_BITS) + SPAN_COUNT / 2);
}

DV_SLOW span learn_span(const dv_zone *zone, int64_t start)
{
    int64_t low = 0, high = SPAN_SECONDS - 1;
    int first = interval_at(zone, start), last = interval_at(zone, start + high);
    while (first != last && high - low > 1) {
        int64_t middle = (low + high) / 2;
        *(interval_at(zone, start + middle) == first ? &low : &high) = middle;
    }
    span result = {.bits = 0};
    result.before = g_time_zone_get_offset(zone->history, first);
    result.after = g_time_zone_get_offset(zone->history, last);
    result.change = (uint64_t)high;
    result.changes = last != first;
    result.irregular = last - first > 1;
    result.known = true;
    zone->intervals[span_index(start)] = first;
    zone->spans[span_index(start)] = result.bits;
    return result;
}

/* Of the span that holds `utc`. One beyond those that are kept counts as irregular. */
DV_HOT span span_at(const dv_zone *zone, int64_t utc)
{
    if (span_index(utc) >= SPAN_COUNT)
        return (span){.irregular = true};
    span found = {.bits = zone->spans[span_index(utc)]};
    return G_LIKELY(found.known) ? found : learn_span(zone, utc & -SPAN_SECONDS);
}

DV_HOT bool is_before_change(span found, int64_t utc)
{
    return (utc & (SPAN_SECONDS - 1)) < (int64_t)found.change;
}

const char *dv_zone_abbreviation(const dv_zone *zone, int64_t utc)
{
    if (!zone->history)
        return zone->name;
    span found = span_at(zone, utc);
    int interval = found.irregular ? interval_at(zone, utc)
                                   : zone->intervals[span_index(utc)] +
                                         (found.changes && !is_before_change(found, utc));
    return g_time_zone_get_abbreviation(zone->history, interval);
}

DV_HOT int32_t offset_at(const dv_zone *zone, int64_t utc)
{
    span found = span_at(zone, utc);
    if (G_UNLIKELY(found.irregular))
        return g_time_zone_get_offset(zone->history, interval_at(zone, utc));
    return is_before_change(found, utc) ? (int32_t)found.before : (int32_t)found.after;
}

int32_t dv_zone_offset(const dv_zone *zone, int64_t utc)
{
    return zone->history ? offset_at(zone, utc) : zone->offset;
}

int32_t dv_zone_local_offset(const dv_zone *zone, int64_t local, bool later)
{
    if (!zone->history)
        return zone->offset;
    int32_t before = offset_at(zone, local - DV_DAY_SECONDS);
    int32_t after = offset_at(zone, local + DV_DAY_SECONDS);
    if (before == after || dv_zone_offset(zone, local - after) != after)
        return before;
    return later || dv_zone_offset(zone, local - before) != before ? after : before;
}
