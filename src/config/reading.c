#include "config/reading.h"

#include <inttypes.h>
#include <math.h>

typedef struct unit {
    const char *names; /* Each between blanks. */
    double factor;
} unit;

static const unit no_units[] = {{"  ", 1}, {0}};

static const unit time_units[] = {
    {" ns nano nanos nanosecond nanoseconds ", 1e-3},
    {" us micro micros microsecond microseconds ", 1},
    {"  ms milli millis millisecond milliseconds ", 1e3},
    {" s second seconds ", 1e6},
    {" m minute minutes ", 60e6},
    {" h hour hours ", 3600e6},
    {" d day days ", 86400e6},
    {0},
};

static const unit size_units[] = {
    {"  B b byte bytes ", 1},
    {" kB KB kilobyte kilobytes ", 1e3},
    {" MB megabyte megabytes ", 1e6},
    {" GB gigabyte gigabytes ", 1e9},
    {" TB terabyte terabytes ", 1e12},
    {" PB petabyte petabytes ", 1e15},
    {" EB exabyte exabytes ", 1e18},
    {" K k Ki KiB kibibyte kibibytes ", 0x1p10},
    {" M m Mi MiB mebibyte mebibytes ", 0x1p20},
    {" G g Gi GiB gibibyte gibibytes ", 0x1p30},
    {" T t Ti TiB tebibyte tebibytes ", 0x1p40},
    {" P p Pi PiB pebibyte pebibytes ", 0x1p50},
    {" E e Ei EiB exbibyte exbibytes ", 0x1p60},
    {0},
};

/* A decimal number and one of the units. */
static bool read_amount(const char *text, const unit *units, double *amount)
{
    g_autofree char *number = g_strstrip(g_strdup(text));
    size_t size = strlen(number);
    while (size > 0 && g_ascii_isalpha(number[size - 1]))
        size--;
    g_autofree char *name = g_strdup_printf(" %s ", number + size);
    number[size] = '\0';
    g_strchomp(number);
    while (units->names && !strstr(units->names, name))
        units++;
    char *end = NULL;
    *amount = g_ascii_strtod(number, &end) * units->factor;
    return units->names && *number && !*end && !number[strspn(number, "0123456789+-.eE")] &&
           fabs(*amount) < 0x1p63;
}

static bool read_cores(const char *text, int64_t *number)
{
    double amount = 0;
    if (g_ascii_strcasecmp(text, "AUTO") == 0)
        return true;
    if (g_ascii_string_to_signed(text, 10, 1, G_MAXINT, number, NULL))
        return true;
    const unit cores[] = {{" C c ", g_get_num_processors()}, {0}};
    if (!read_amount(text, cores, &amount) || amount <= 0 || amount > G_MAXINT)
        return false;
    *number = MAX(1, (int64_t)amount);
    return true;
}

static bool read_number(const dv_option *option, const char *text, int64_t *number)
{
    double amount = 0;
    if (option->type == DV_OPTION_CORES) {
        if (!read_cores(text, number))
            return false;
        if (*number == 0)
            return true;
    } else if (option->type == DV_OPTION_DURATION) {
        if (!read_amount(text, time_units, &amount))
            return false;
        *number = llround(amount);
    } else if (!g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, number, NULL)) {
        bool size = option->type == DV_OPTION_SIZE;
        if (!read_amount(text, size ? size_units : no_units, &amount) ||
            (!size && amount != floor(amount)))
            return false;
        *number = (int64_t)amount;
    }
    bool unbounded = option->min == 0 && option->max == 0;
    return unbounded ||
           (*number >= option->min && (*number <= option->max || option->max < option->min));
}

static int find_choice(const char *const *choices, const char *text)
{
    for (int i = 0; choices[i]; i++)
        if (g_ascii_strcasecmp(choices[i], text) == 0)
            return i;
    return -1;
}

static void append_range(GString *out, const dv_option *option)
{
    int64_t scale = 1;
    const char *name = option->type == DV_OPTION_SIZE ? " bytes" : "";
    if (option->type == DV_OPTION_DURATION) {
        scale = option->min % 1000 == 0 ? 1000 : 1;
        name = scale == 1 ? " us" : " ms";
    }
    if (option->max < option->min || option->max >= INT64_MAX / 2)
        g_string_append_printf(out, ", at least %" PRId64 "%s", option->min / scale, name);
    else if (option->min != 0 || option->max != 0)
        g_string_append_printf(out, ", from %" PRId64 " to %" PRId64 "%s", option->min / scale,
                               option->max / scale, name);
}

char *dv_option_expects(const dv_option *option)
{
    static const char *const phrases[] = {
        [DV_OPTION_TEXT] = "text",
        [DV_OPTION_PATH] = "a path",
        [DV_OPTION_BOOL] = "true or false",
        [DV_OPTION_INTEGER] = "a whole number",
        [DV_OPTION_SIZE] = "a size such as 64 MiB",
        [DV_OPTION_DURATION] = "a duration such as 30 seconds",
        [DV_OPTION_CORES] = "a positive number, a multiple of the cores such as 2C, or AUTO",
        [DV_OPTION_CHOICE] = "one",
        [DV_OPTION_LIST] = "a list",
        [DV_OPTION_TEXTS] = "text or a list",
        [DV_OPTION_MAP] = "a map",
        [DV_OPTION_TREE] = "a structure",
    };
    GString *out = g_string_new(phrases[option->type]);
    if (option->choices) {
        g_autofree char *choices = g_strjoinv(", ", (char **)option->choices);
        g_string_append_printf(out, " %s %s",
                               option->type == DV_OPTION_MAP ? "with the keys" : "of", choices);
    }
    append_range(out, option);
    return g_string_free(out, false);
}

static bool unexpected(const dv_option *option, dv_error *err)
{
    g_autofree char *expected = dv_option_expects(option);
    return dv_fail(err, "expected %s", expected);
}

const char *dv_expand_home(dv_pool *pool, const char *path, dv_error *err)
{
    if (path[0] != '~')
        return path;
    if (path[1] == '\0' || path[1] == '/')
        return dv_arena_printf(&pool->arena, "%s%s", g_get_home_dir(), path + 1);
    dv_fail(err, "only ~ and ~/ are expanded; write the whole path, or ./~ for a name with a ~");
    return NULL;
}

static bool check_text(const dv_option *option, const dv_value *value, dv_error *err)
{
    if (value->text.size > 1 && strlen(value->text.data) != value->text.size)
        return dv_fail(err, "\\u0000 can only stand by itself, for no character");
    g_autofree char *problem = option->check ? option->check(value->text.data) : NULL;
    return !problem || dv_fail(err, "%s", problem);
}

static bool read_scalar(dv_pool *pool, const dv_option *option, const dv_value *value,
                        dv_reading *reading, dv_error *err)
{
    if (!dv_value_is_scalar(value))
        return unexpected(option, err);
    reading->text = value->text.data;
    if (option->type == DV_OPTION_PATH) {
        reading->text = dv_expand_home(pool, reading->text, err);
        if (!reading->text)
            return false;
    } else if (option->type == DV_OPTION_BOOL) {
        int word =
            find_choice(DV_CHOICES("false", "true", "no", "yes", "off", "on"), reading->text);
        if (word < 0)
            return unexpected(option, err);
        reading->number = word % 2;
        reading->text = reading->number ? "true" : "false";
    } else if (option->type == DV_OPTION_CHOICE) {
        reading->number = find_choice(option->choices, reading->text);
        if (reading->number < 0)
            return unexpected(option, err);
        reading->text = option->choices[reading->number];
    } else if (option->type != DV_OPTION_TEXT &&
               !read_number(option, reading->text, &reading->number)) {
        return unexpected(option, err);
    }
    return check_text(option, value, err);
}

static bool add_choice(const dv_option *option, const char *text, GPtrArray *items, dv_error *err)
{
    int choice = option->choices ? find_choice(option->choices, text) : 0;
    if (choice < 0)
        return unexpected(option, err);
    g_ptr_array_add(items, (char *)(option->choices ? option->choices[choice] : text));
    return true;
}

static bool read_list(dv_pool *pool, const dv_option *option, dv_value *value, GPtrArray *items,
                      dv_error *err)
{
    const dv_value *list = dv_value_as_list(pool, value);
    for (size_t i = 0; i < (list ? list->items->len : 1); i++) {
        const dv_value *item = list ? dv_value_item(list, i) : value;
        if (!dv_value_is_scalar(item))
            return dv_fail(err, "expected a list of plain values");
        if (!item->stand_in &&
            (!add_choice(option, item->text.data, items, err) || !check_text(option, item, err)))
            return false;
    }
    return true;
}

static bool read_map(const dv_option *option, const dv_value *map, GPtrArray *items, dv_error *err)
{
    if (map->kind != DV_VALUE_OBJECT)
        return unexpected(option, err);
    for (size_t i = 0; i < map->items->len; i++) {
        const dv_value *item = dv_object_get(map, dv_object_key(map, i));
        if (!dv_value_is_scalar(item))
            return dv_fail(err, "expected plain values; a key with a dot goes in double quotes");
        if (item->kind == DV_VALUE_NULL || item->stand_in)
            continue;
        if (!add_choice(option, dv_object_key(map, i), items, err) ||
            !check_text(option, item, err))
            return false;
        g_ptr_array_add(items, (char *)item->text.data);
    }
    return true;
}

bool dv_read_value(dv_pool *pool, const dv_option *option, dv_value *value, dv_reading *reading,
                   dv_error *err)
{
    static const char *no_items[] = {NULL};
    *reading = (dv_reading){.number = option->type == DV_OPTION_CHOICE ? -1 : 0, .items = no_items};
    if (value->kind == DV_VALUE_NULL)
        return true;
    if (option->type < DV_OPTION_LIST)
        return read_scalar(pool, option, value, reading, err);
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    if (option->type == DV_OPTION_TREE) {
        reading->text = dv_value_is_scalar(value) ? value->text.data : "";
        return true;
    }
    if (!(option->type == DV_OPTION_MAP ? read_map(option, value, items, err)
                                        : read_list(pool, option, value, items, err)))
        return false;
    reading->items = dv_pool_keys(pool, items);
    g_autofree char *joined = g_strjoinv(",", (char **)reading->items);
    reading->text = dv_arena_copy(&pool->arena, dv_slice_of(joined));
    return true;
}
