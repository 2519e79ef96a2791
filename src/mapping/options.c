#include "mapping/internal.h"

bool dv_parse_instant(const char *text, int64_t *microseconds)
{
    /* Java writes a zone's name after the offset, and may leave out the seconds. */
    g_autoptr(GRegex) parts =
        g_regex_new("^(\\d{4}-\\d\\d-\\d\\d)(?:[T ](\\d\\d:\\d\\d)(:\\d\\d(?:\\.\\d{1,6})?)?0*)?"
                    "(?:(Z|[+-]\\d\\d(?::?\\d\\d)?)(?:\\[[^]]+])?)?$",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(parts, text, 0, &match))
        return false;
    const char *const defaults[] = {"", "", "T00:00", ":00", "Z"};
    g_autoptr(GString) full = g_string_new("");
    for (int i = 1; i < (int)G_N_ELEMENTS(defaults); i++) {
        g_autofree char *part = g_match_info_fetch(match, i);
        bool present = part && *part;
        g_string_append_printf(full, "%s%s", present && i == 2 ? "T" : "",
                               present ? part : defaults[i]);
    }
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(full->str, NULL);
    if (time)
        *microseconds =
            g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
    return time != NULL;
}

static char *check_instant(const char *text)
{
    int64_t microseconds;
    if (!*text || dv_parse_instant(text, &microseconds))
        return NULL;
    return g_strdup("expected a time such as 2024-01-31T12:00:00Z");
}

static char *check_mapping(const char *text)
{
    dv_arena arena = {0};
    dv_syntax_tree tree;
    dv_error err;
    bool ok = !*text || dv_mapping_parse(text, &arena, &tree, &err);
    dv_arena_clear(&arena);
    return ok ? NULL : g_strdup(err.text);
}

static const dv_option options[] = {
    {.name = "mapping",
     .shortcut = "m",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SHAPES_ROWS,
     .check = check_mapping,
     .help = "Which field goes with which column: `a, b`, `0=a, 1=b` or `x=a, *=*`. Without it, "
             "fields go with the columns of the same names, or in order where there is no header."},
    {.name = "mode",
     .type = DV_OPTION_CHOICE,
     .flags = DV_OPTION_SHAPES_ROWS,
     .choices = DV_CHOICES("insert", "update", "upsert", "ignore", "delete"),
     .help = "What a record does to the row with its key. The default is upsert on Cassandra and "
             "insert elsewhere."},
    {.name = "key",
     .type = DV_OPTION_LIST,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "[]",
     .help = "The columns that rows are matched on, in place of the primary key; and the primary "
             "key of a table that is created."},
    {.name = "nullToUnset",
     .type = DV_OPTION_BOOL,
     .flags = DV_OPTION_SHAPES_ROWS,
     .help = "Whether a null leaves the old value standing. The default is true on Cassandra and "
             "false elsewhere."},
    {.name = "allowExtraFields",
     .type = DV_OPTION_BOOL,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "true",
     .help = "When false, a record with a field that fills no column is rejected. Set to true, "
             "it makes ignore the default of onNewField."},
    {.name = "allowMissingFields",
     .type = DV_OPTION_BOOL,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "false",
     .help = "Whether a record may lack a field that the mapping names, which leaves its column "
             "unset. Set to false, it implies requireAllColumns."},
    {.name = "requireAllColumns",
     .type = DV_OPTION_BOOL,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "false",
     .help = "Whether automatic mapping needs a field for every column. When false, a column that "
             "the input lacks is left to the database, with a warning."},
    {.name = "onNewField",
     .type = DV_OPTION_CHOICE,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "fail",
     .choices = DV_CHOICES("fail", "ignore", "add"),
     .help = "What automatic mapping does with a field that fits no column: refuse the input, "
             "drop the field, or add a column for it."},
    {.name = "preserveTimestamp",
     .shortcut = "timestamp",
     .type = DV_OPTION_BOOL,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "false",
     .help = "Unloads and loads each column's write time as a field writetime(column). Cassandra "
             "has none to give for keys, counters and collections."},
    {.name = "preserveTtl",
     .shortcut = "ttl",
     .type = DV_OPTION_BOOL,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "false",
     .help = "Unloads and loads each column's time to live as a field ttl(column)."},
    {.name = "queryTimestamp",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SHAPES_ROWS,
     .check = check_instant,
     .help = "The write time of every row that is loaded, such as 2024-01-31T12:00:00Z."},
    {.name = "queryTtl",
     .type = DV_OPTION_INTEGER,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "-1",
     .min = -1,
     .max = INT32_MAX,
     .help = "The time to live of every row that is loaded, in seconds; -1 for none."},
    {0},
};

const dv_section dv_mapping_section = {
    .prefix = "schema", .title = "Tables and mapping", .options = options};
