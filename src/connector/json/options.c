#include "connector/json/options.h"

#include "codec/json/writer.h"

/* Jackson's names. Those that no table of effects below lists concern only Java objects and
 * streams, and change nothing in DSBulk's records either. */
static const char *const parser_features[] = {
    "ALLOW_BACKSLASH_ESCAPING_ANY_CHARACTER",
    "ALLOW_COMMENTS",
    "ALLOW_LEADING_DECIMAL_POINT_FOR_NUMBERS",
    "ALLOW_LEADING_PLUS_SIGN_FOR_NUMBERS",
    "ALLOW_MISSING_VALUES",
    "ALLOW_NON_NUMERIC_NUMBERS",
    "ALLOW_NUMERIC_LEADING_ZEROS",
    "ALLOW_SINGLE_QUOTES",
    "ALLOW_TRAILING_COMMA",
    "ALLOW_TRAILING_DECIMAL_POINT_FOR_NUMBERS",
    "ALLOW_UNQUOTED_CONTROL_CHARS",
    "ALLOW_UNQUOTED_FIELD_NAMES",
    "ALLOW_YAML_COMMENTS",
    "AUTO_CLOSE_SOURCE",
    "IGNORE_UNDEFINED",
    "INCLUDE_SOURCE_IN_LOCATION",
    "STRICT_DUPLICATE_DETECTION",
    NULL,
};

static const char *const generator_features[] = {
    "AUTO_CLOSE_JSON_CONTENT",
    "AUTO_CLOSE_TARGET",
    "ESCAPE_NON_ASCII",
    "FLUSH_PASSED_TO_STREAM",
    "IGNORE_UNKNOWN",
    "QUOTE_FIELD_NAMES",
    "QUOTE_NON_NUMERIC_NUMBERS",
    "STRICT_DUPLICATE_DETECTION",
    "WRITE_BIGDECIMAL_AS_PLAIN",
    "WRITE_NUMBERS_AS_STRINGS",
    NULL,
};

static const char *const serialization_features[] = {
    "CLOSE_CLOSEABLE",
    "EAGER_SERIALIZER_FETCH",
    "FAIL_ON_EMPTY_BEANS",
    "FAIL_ON_SELF_REFERENCES",
    "FAIL_ON_UNWRAPPED_TYPE_IDENTIFIERS",
    "FLUSH_AFTER_WRITE_VALUE",
    "INDENT_OUTPUT",
    "ORDER_MAP_ENTRIES_BY_KEYS",
    "USE_EQUALITY_FOR_OBJECT_ID",
    "WRAP_EXCEPTIONS",
    "WRAP_ROOT_VALUE",
    "WRITE_BIGDECIMAL_AS_PLAIN",
    "WRITE_CHAR_ARRAYS_AS_JSON_ARRAYS",
    "WRITE_DATES_AS_TIMESTAMPS",
    "WRITE_DATES_WITH_CONTEXT_TIME_ZONE",
    "WRITE_DATES_WITH_ZONE_ID",
    "WRITE_DATE_KEYS_AS_TIMESTAMPS",
    "WRITE_DATE_TIMESTAMPS_AS_NANOSECONDS",
    "WRITE_DURATIONS_AS_TIMESTAMPS",
    "WRITE_EMPTY_JSON_ARRAYS",
    "WRITE_ENUMS_USING_INDEX",
    "WRITE_ENUMS_USING_TO_STRING",
    "WRITE_ENUM_KEYS_USING_INDEX",
    "WRITE_NULL_MAP_VALUES",
    "WRITE_SELF_REFERENCES_AS_NULL",
    "WRITE_SINGLE_ELEM_ARRAYS_UNWRAPPED",
    NULL,
};

static const char *const deserialization_features[] = {
    "ACCEPT_EMPTY_ARRAY_AS_NULL_OBJECT",
    "ACCEPT_EMPTY_STRING_AS_NULL_OBJECT",
    "ACCEPT_FLOAT_AS_INT",
    "ACCEPT_SINGLE_VALUE_AS_ARRAY",
    "ADJUST_DATES_TO_CONTEXT_TIME_ZONE",
    "EAGER_DESERIALIZER_FETCH",
    "FAIL_ON_IGNORED_PROPERTIES",
    "FAIL_ON_INVALID_SUBTYPE",
    "FAIL_ON_MISSING_CREATOR_PROPERTIES",
    "FAIL_ON_MISSING_EXTERNAL_TYPE_ID_PROPERTY",
    "FAIL_ON_NULL_CREATOR_PROPERTIES",
    "FAIL_ON_NULL_FOR_PRIMITIVES",
    "FAIL_ON_NUMBERS_FOR_ENUMS",
    "FAIL_ON_READING_DUP_TREE_KEY",
    "FAIL_ON_TRAILING_TOKENS",
    "FAIL_ON_UNKNOWN_PROPERTIES",
    "FAIL_ON_UNRESOLVED_OBJECT_IDS",
    "READ_DATE_TIMESTAMPS_AS_NANOSECONDS",
    "READ_ENUMS_USING_TO_STRING",
    "READ_UNKNOWN_ENUM_VALUES_AS_NULL",
    "READ_UNKNOWN_ENUM_VALUES_USING_DEFAULT_VALUE",
    "UNWRAP_ROOT_VALUE",
    "UNWRAP_SINGLE_VALUE_ARRAYS",
    "USE_BIG_DECIMAL_FOR_FLOATS",
    "USE_BIG_INTEGER_FOR_INTS",
    "USE_JAVA_ARRAY_FOR_JSON_ARRAY",
    "USE_LONG_FOR_INTS",
    "WRAP_EXCEPTIONS",
    NULL,
};

/* A feature that has `value` sets `flag`. */
typedef struct effect {
    const char *name;
    bool value;
    unsigned flag;
} effect;

static const effect syntax_effects[] = {
    {"ALLOW_BACKSLASH_ESCAPING_ANY_CHARACTER", true, DV_JSON_ANY_ESCAPE},
    {"ALLOW_COMMENTS", true, DV_JSON_COMMENTS},
    {"ALLOW_LEADING_DECIMAL_POINT_FOR_NUMBERS", true, DV_JSON_LEADING_POINT},
    {"ALLOW_LEADING_PLUS_SIGN_FOR_NUMBERS", true, DV_JSON_LEADING_PLUS},
    {"ALLOW_MISSING_VALUES", true, DV_JSON_MISSING_VALUES},
    {"ALLOW_NON_NUMERIC_NUMBERS", true, DV_JSON_NON_FINITE},
    {"ALLOW_NUMERIC_LEADING_ZEROS", true, DV_JSON_LEADING_ZEROS},
    {"ALLOW_SINGLE_QUOTES", true, DV_JSON_SINGLE_QUOTES},
    {"ALLOW_TRAILING_COMMA", true, DV_JSON_TRAILING_COMMA},
    {"ALLOW_TRAILING_DECIMAL_POINT_FOR_NUMBERS", true, DV_JSON_TRAILING_POINT},
    {"ALLOW_UNQUOTED_CONTROL_CHARS", true, DV_JSON_RAW_CONTROLS},
    {"ALLOW_UNQUOTED_FIELD_NAMES", true, DV_JSON_BARE_KEYS},
    {"ALLOW_YAML_COMMENTS", true, DV_JSON_YAML_COMMENTS},
    {"FAIL_ON_READING_DUP_TREE_KEY", true, DV_JSON_UNIQUE_KEYS},
    {"STRICT_DUPLICATE_DETECTION", true, DV_JSON_UNIQUE_KEYS},
    {0},
};

static const effect style_effects[] = {
    {"ESCAPE_NON_ASCII", true, DV_JSON_ASCII},
    {"INDENT_OUTPUT", true, DV_JSON_INDENT},
    {"QUOTE_FIELD_NAMES", false, DV_JSON_UNQUOTED_KEYS},
    {"QUOTE_NON_NUMERIC_NUMBERS", false, DV_JSON_UNQUOTED_NON_FINITE},
    {"WRITE_BIGDECIMAL_AS_PLAIN", true, DV_JSON_NO_EXPONENTS},
    {"WRITE_NUMBERS_AS_STRINGS", true, DV_JSON_QUOTED_NUMBERS},
    {0},
};

static const effect null_effects[] = {{"WRITE_NULL_MAP_VALUES", false, 1}, {0}};

enum {
    ALWAYS,
    USE_DEFAULTS,
    NON_NULL,
    NON_ABSENT,
    CUSTOM,
    NON_EMPTY,
    NON_DEFAULT
};

static const dv_option json_options[] = {
    {.name = "mode",
     .type = DV_OPTION_CHOICE,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "AUTO",
     .choices = DV_CHOICES("AUTO", "MULTI_DOCUMENT", "SINGLE_DOCUMENT"),
     .help =
         "MULTI_DOCUMENT is objects one after another, as in JSON Lines. SINGLE_DOCUMENT is the "
         "objects of the file's first array, at any depth. AUTO reads a file that starts with "
         "[ as an array, and writes JSON Lines."},
    {.name = "extendedJson",
     .type = DV_OPTION_CHOICE,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "auto",
     .choices = DV_CHOICES("auto", "off", "relaxed", "canonical"),
     .help =
         "MongoDB's Extended JSON. Unless this is off, a field such as {\"$date\": ...} is read as "
         "the value that it wraps. An unload writes it when this is relaxed or canonical."},
    {.name = "parserFeatures",
     .type = DV_OPTION_MAP,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "{}",
     .choices = parser_features,
     .help = "Jackson's parser features, such as {ALLOW_COMMENTS = true}. Those that start with "
             "ALLOW relax the syntax, and STRICT_DUPLICATE_DETECTION rejects an object that has a "
             "key twice. The others have no effect."},
    {.name = "deserializationFeatures",
     .type = DV_OPTION_MAP,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "{USE_BIG_DECIMAL_FOR_FLOATS = true}",
     .choices = deserialization_features,
     .help = "Jackson's deserialization features. FAIL_ON_READING_DUP_TREE_KEY rejects an object "
             "that has a key twice. The others have no effect: a number always keeps its digits."},
    {.name = "generatorFeatures",
     .type = DV_OPTION_MAP,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "{}",
     .choices = generator_features,
     .help = "Jackson's generator features. ESCAPE_NON_ASCII, QUOTE_FIELD_NAMES, "
             "QUOTE_NON_NUMERIC_NUMBERS, WRITE_BIGDECIMAL_AS_PLAIN and WRITE_NUMBERS_AS_STRINGS "
             "shape the output. The others have no effect."},
    {.name = "serializationFeatures",
     .type = DV_OPTION_MAP,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "{}",
     .choices = serialization_features,
     .help = "Jackson's serialization features. INDENT_OUTPUT, WRITE_BIGDECIMAL_AS_PLAIN and "
             "WRITE_NULL_MAP_VALUES shape the output. The others have no effect."},
    {.name = "serializationStrategy",
     .type = DV_OPTION_CHOICE,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "ALWAYS",
     .choices = DV_CHOICES("ALWAYS", "USE_DEFAULTS", "NON_NULL", "NON_ABSENT", "CUSTOM",
                           "NON_EMPTY", "NON_DEFAULT"),
     .help = "Which fields an unload writes. NON_NULL, NON_ABSENT and CUSTOM leave out nulls. "
             "NON_EMPTY and NON_DEFAULT also leave out empty text, arrays and objects."},
    {.name = "prettyPrint",
     .type = DV_OPTION_BOOL,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "false",
     .help = "Write a key to a line, indented by two blanks, as INDENT_OUTPUT does."},
    {0},
};

const dv_section dv_json_section = {
    .prefix = "connector.json",
    .title = "JSON",
    .options = json_options,
    .inherits = "connector",
};

static bool read_features(const dv_settings *settings, const char *path, const effect *effects,
                          unsigned *flags, dv_error *err)
{
    for (const char *const *pair = dv_setting_list(settings, path); *pair; pair += 2) {
        bool value = g_strv_contains(DV_CHOICES("true", "yes", "on"), pair[1]);
        if (!value && !g_strv_contains(DV_CHOICES("false", "no", "off"), pair[1]))
            return dv_fail(err, "connector.json.%s: expected true or false for %s", path, pair[0]);
        for (const effect *known = effects; known->name; known++) {
            if (known->value == value && g_ascii_strcasecmp(known->name, pair[0]) == 0)
                *flags |= known->flag;
        }
    }
    return true;
}

bool dv_json_options_read(const dv_settings *settings, dv_json_options *options, dv_error *err)
{
    *options = (dv_json_options){
        .mode = (dv_json_mode)dv_setting_choice(settings, "mode"),
        .extended = (dv_json_extended)dv_setting_choice(settings, "extendedJson"),
        .style = dv_setting_bool(settings, "prettyPrint") ? DV_JSON_INDENT : DV_JSON_COMPACT,
    };
    unsigned no_nulls = 0;
    if (!read_features(settings, "parserFeatures", syntax_effects, &options->features, err) ||
        !read_features(settings, "deserializationFeatures", syntax_effects, &options->features,
                       err) ||
        !read_features(settings, "generatorFeatures", style_effects, &options->style, err) ||
        !read_features(settings, "serializationFeatures", style_effects, &options->style, err) ||
        !read_features(settings, "serializationFeatures", null_effects, &no_nulls, err))
        return false;
    int strategy = dv_setting_choice(settings, "serializationStrategy");
    options->omit_null = no_nulls || strategy >= NON_NULL;
    options->omit_empty = strategy >= NON_EMPTY;
    return true;
}
