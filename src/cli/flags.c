#include "cli/flags.h"

#include "cli/dressing.h"
#include "core/text.h"

const dv_dialect *const dv_dialects[] = {&dv_ingest_dialect, &dv_import_dialect, &dv_export_dialect,
                                         NULL};

typedef struct parser {
    const dv_dialect *dialect;
    dv_layers *layers;
    const char **values; /* Of each flag; NULL where it has none. */
    GPtrArray *own;      /* davit's own options, and their values. */
} parser;

const dv_dialect *dv_dialect_named(const char *name)
{
    for (const dv_dialect *const *dialect = dv_dialects; name && *dialect; dialect++)
        if (g_ascii_strcasecmp((*dialect)->name, name) == 0)
            return *dialect;
    return NULL;
}

char *dv_flag_choices(const dv_flag *flag, const char *separator)
{
    if (!flag->choices || flag->open)
        return NULL;
    GString *words = g_string_new(NULL);
    for (const char *const *choice = flag->choices; *choice; choice += 2)
        g_string_append_printf(words, "%s%s", words->len > 0 ? separator : "", *choice);
    return g_string_free(words, FALSE);
}

char *dv_flag_form(const dv_flag *flag)
{
    GString *form = g_string_new(flag->names);
    g_string_replace(form, " ", ", ", 0);
    g_autofree char *choices = dv_flag_choices(flag, "|");
    if (flag->value && *flag->names == '-')
        g_string_append_printf(form, " %s", choices ? choices : flag->value);
    return g_string_free(form, FALSE);
}

static const char *name_of(const parser *self, const dv_flag *flag)
{
    return dv_arena_copy(&self->layers->pool.arena,
                         (dv_slice){flag->names, strcspn(flag->names, " ")});
}

static const char **value_of(const parser *self, const dv_flag *flag)
{
    return &self->values[flag - self->dialect->flags];
}

/* A long name may be written with one dash. NULL finds the operand. */
static const dv_flag *find_flag(const parser *self, const char *name)
{
    g_autofree char *longer = g_strconcat("-", name, NULL);
    for (const dv_flag *flag = self->dialect->flags; flag->names; flag++) {
        g_auto(GStrv) names = g_strsplit(flag->names, " ", -1);
        if (name ? g_strv_contains((const char *const *)names, name) ||
                       g_strv_contains((const char *const *)names, longer)
                 : *flag->names != '-')
            return flag;
    }
    return NULL;
}

static bool is_word(const char *text, const char *word)
{
    return text && g_ascii_strcasecmp(text, word) == 0;
}

static const char *const *find_choice(const dv_flag *flag, const char *value)
{
    for (const char *const *choice = flag->choices; choice && *choice; choice += 2)
        if (is_word(value, *choice))
            return choice;
    return NULL;
}

/* No message repeats a value, which may be a secret. */
static bool give(const parser *self, const dv_flag *flag, const char *value, dv_error *err)
{
    const char *name = name_of(self, flag), **kept = value_of(self, flag);
    if (flag->refused)
        return dv_fail(err, "%s: %s", name, flag->help);
    if (!value || (!*value && flag->value))
        return dv_fail(err, "%s needs a value, %s", name, flag->value);
    if (!flag->value && !is_word(value, "true") && !is_word(value, "false"))
        return dv_fail(err, "%s: expected true or false", name);
    const char *const *choice = find_choice(flag, value);
    g_autofree char *choices = dv_flag_choices(flag, ", ");
    if (choices && !choice)
        return dv_fail(err, "%s: expected one of %s", name, choices);
    if (flag->pattern && !g_regex_match_simple(flag->pattern, value, G_REGEX_RAW, 0))
        return dv_fail(err, "%s: expected %s", name, flag->value);
    if (*kept && !flag->repeats)
        return dv_fail(err, "%s is given twice", name);
    if (!flag->value)
        value = is_word(value, "true") ? "true" : "false";
    *kept = *kept    ? dv_arena_printf(&self->layers->pool.arena, "%s,%s", *kept, value)
            : choice ? *choice
                     : value;
    return true;
}

static bool refuse_unknown(const parser *self, const char *name, dv_error *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const dv_flag *flag = self->dialect->flags; flag->names; flag++)
        g_ptr_array_add(names, (char *)name_of(self, flag));
    const char *near = dv_nearest(name, (const char *const *)names->pdata, names->len);
    return near ? dv_fail(err, "there is no flag %s; did you mean %s?", name, near)
                : dv_fail(err, "there is no flag %s; `davit help %s` lists them", name,
                          self->dialect->name);
}

static bool take_operand(const parser *self, const char *text, dv_error *err)
{
    const dv_flag *flag = find_flag(self, NULL);
    return flag ? give(self, flag, text, err)
                : dv_fail(err, "an argument belongs to no flag; quote a value that has blanks");
}

/* Moves *at to the last argument that it takes. */
static bool take_flag(const parser *self, char ***at, dv_error *err)
{
    char *argument = **at, *next = (*at)[1];
    const char *equals = strchr(argument, '=');
    g_autofree char *name = g_strndup(argument, strcspn(argument, "="));
    const dv_flag *flag = find_flag(self, name);
    if (flag && equals)
        return give(self, flag, equals + 1, err);
    if (flag) {
        bool follows = flag->value ? next && !g_str_has_prefix(next, "--")
                                   : is_word(next, "true") || is_word(next, "false");
        *at += follows;
        return give(self, flag, follows ? next : flag->value ? NULL : "true", err);
    }
    bool alone = g_strv_contains(DV_CHOICES("--json", "--help", "-h", "--version"), argument);
    if (!alone && name[1] == '-' && !strchr(name, '.') &&
        !g_strv_contains(DV_CHOICES("--profile", "--allowUrlIncludes"), name))
        return refuse_unknown(self, name, err);
    g_ptr_array_add(self->own, strcmp(argument, "-h") == 0 ? (char *)"--help" : argument);
    if (!alone && !equals && next)
        g_ptr_array_add(self->own, *++*at);
    return true;
}

static void add_reference(const parser *self, const dv_flag *flag, char *name, GString *out)
{
    const char *own = *value_of(self, flag);
    if (!*name) {
        g_string_append(out, own);
    } else if (strcmp(name, "now") == 0) {
        g_string_append_printf(out, "%" G_GINT64_FORMAT, g_get_real_time() / 1000);
    } else if (g_ascii_isdigit(*name)) {
        g_auto(GStrv) groups = g_regex_split_simple(flag->pattern, own, G_REGEX_RAW, 0);
        g_string_append(out, groups[*name - '0']);
    } else {
        bool is_directory = g_str_has_suffix(name, "/");
        name[strlen(name) - is_directory] = '\0';
        const dv_flag *other = find_flag(self, name);
        const char *value = *value_of(self, other) ? *value_of(self, other) : other->fallback;
        if (value)
            g_string_append_printf(out, is_directory ? "%s/" : "%s", value);
    }
}

static const char *expand(const parser *self, const dv_flag *flag, const char *text)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (; *text; text++) {
        if (*text != '{') {
            g_string_append_c(out, *text);
            continue;
        }
        g_autofree char *name = g_strndup(text + 1, strcspn(text + 1, "}"));
        text += strlen(name) + 1;
        add_reference(self, flag, name, out);
    }
    return dv_arena_copy(&self->layers->pool.arena, (dv_slice){out->str, out->len});
}

/* NAME=VALUE,NAME=VALUE, where a value may hold commas and anything that HOCON would read. */
static dv_value *read_pairs(dv_pool *pool, dv_origin origin, const char *text)
{
    dv_value *map = dv_value_new(pool, DV_VALUE_OBJECT, origin);
    g_auto(GStrv) pairs = g_regex_split_simple(",(?=[^,=]+=)", text, G_REGEX_RAW, 0);
    for (GStrv pair = pairs; *pair; pair++) {
        dv_slice name = {*pair, strcspn(*pair, "=")};
        dv_object_set(
            map, dv_arena_copy(&pool->arena, dv_slice_trim(name)),
            dv_value_scalar(pool, DV_VALUE_TEXT, dv_slice_of(*pair + name.size + 1), origin));
    }
    return map;
}

static void apply_settings(const parser *self, const dv_flag *flag, const char *sets)
{
    dv_layers *layers = self->layers;
    dv_origin origin = {dv_argument_document(layers, name_of(self, flag)), 0};
    g_auto(GStrv) items = g_strsplit(sets ? sets : "", ";", -1);
    for (GStrv item = items; *item; item++) {
        char *equals = strchr(*item, '=');
        *equals = '\0';
        g_auto(GStrv) keys = g_strsplit(*item, ".", -1);
        const dv_declared *entry =
            dv_declared_find(layers->catalog->root, (const char *const *)keys);
        /* Its store was left out of this build, which store.url will say. */
        if (!entry)
            continue;
        const char *text = expand(self, flag, equals + 1);
        dv_option_type type = entry->option->type;
        if (flag->repeats && type == DV_OPTION_TEXTS)
            type = DV_OPTION_LIST;
        dv_value *value =
            type == DV_OPTION_MAP ? read_pairs(&layers->pool, origin, text)
            : type == DV_OPTION_PATH || type == DV_OPTION_TEXTS
                ? dv_value_scalar(&layers->pool, DV_VALUE_TEXT, dv_slice_of(text), origin)
                : dv_dress_argument(&layers->pool, origin.document, &(dv_option){.type = type},
                                    text);
        dv_object_assign(&layers->pool, layers->arguments, DV_ROOT,
                         dv_value_nest(&layers->pool, entry->keys, value));
    }
}

static bool apply_flags(const parser *self, dv_error *err)
{
    for (const dv_flag *flag = self->dialect->flags; flag->names; flag++) {
        const char **value = value_of(self, flag);
        if (!*value && flag->required)
            return dv_fail(err, "%s is required; `davit help %s` lists the flags",
                           name_of(self, flag), self->dialect->name);
        if (!*value && flag->fallback)
            *value = expand(self, flag, flag->fallback);
        if (!*value)
            continue;
        if (flag->value || is_word(*value, "true") || (flag->sets && strstr(flag->sets, "{}")))
            apply_settings(self, flag, flag->sets);
        const char *const *choice = find_choice(flag, *value);
        if (choice)
            apply_settings(self, flag, choice[1]);
    }
    return true;
}

/* So that an error can name the flag for the first setting that each sets. */
static void list_flag_names(const parser *self)
{
    dv_pool *pool = &self->layers->pool;
    dv_origin origin = {dv_argument_document(self->layers, self->dialect->name), 0};
    dv_value *list = dv_value_new(pool, DV_VALUE_LIST, origin);
    for (const dv_flag *flag = self->dialect->flags; flag->names; flag++) {
        const char *sets = flag->sets ? flag->sets : flag->choices ? flag->choices[1] : NULL;
        if (!sets || *flag->names != '-')
            continue;
        dv_slice texts[] = {{sets, strcspn(sets, "=")}, dv_slice_of(name_of(self, flag))};
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
            g_ptr_array_add(list->items, dv_value_scalar(pool, DV_VALUE_TEXT, texts[i], origin));
    }
    dv_object_assign(pool, self->layers->arguments, DV_ROOT,
                     dv_value_nest(pool, DV_CHOICES("log", "flagNames"), list));
}

bool dv_parse_flags(const dv_dialect *dialect, dv_layers *layers, char **argv,
                    dv_arguments *arguments, dv_error *err)
{
    size_t count = 0;
    while (dialect->flags[count].names)
        count++;
    g_autoptr(GPtrArray) own = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_ptr_array_add(own, (char *)dialect->name);
    parser self = {dialect, layers, dv_arena_new(&layers->pool.arena, const char *, count), own};
    bool ok = true, only_operands = false;
    dv_error later;
    for (char **at = argv; *at; at++) {
        dv_error *failure = ok ? err : &later;
        if (only_operands || **at != '-' || !(*at)[1])
            ok &= take_operand(&self, *at, failure);
        else if (strcmp(*at, "--") == 0)
            only_operands = true;
        else
            ok &= take_flag(&self, &at, failure);
    }
    ok = ok && apply_flags(&self, err);
    list_flag_names(&self);
    return dv_parse_arguments(layers, (char **)own->pdata, arguments, ok ? err : &later) && ok;
}
