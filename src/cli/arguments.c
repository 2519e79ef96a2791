#include "cli/arguments.h"

#include "cli/dressing.h"
#include "config/deprecated.h"
#include "config/mask.h"
#include "config/reading.h"
#include "core/text.h"

static const char *after(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

const char *dv_catalog_path(dv_pool *pool, const char *path)
{
    if (after(path, DV_DRIVER_ROOT))
        return dv_arena_printf(&pool->arena, DV_DRIVER_PREFIX "%s", after(path, DV_DRIVER_ROOT));
    const char *rest = after(path, DV_ROOT ".") ? after(path, DV_ROOT ".") : after(path, "dsbulk.");
    return rest ? rest : path;
}

const dv_document *dv_argument_document(dv_layers *layers, const char *option)
{
    dv_document *document = dv_arena_new(&layers->pool.arena, dv_document, 1);
    document->name = dv_arena_printf(&layers->pool.arena, "option %s", option);
    document->layer = DV_LAYER_COMMAND_LINE;
    return document;
}

static void assign(dv_layers *layers, const char *const *keys, bool deprecated, dv_value *value)
{
    bool driver = !deprecated && strcmp(keys[0], DV_DRIVER_PREFIX) == 0;
    dv_object_assign(&layers->pool, layers->arguments, driver ? DV_DRIVER_ROOT : DV_ROOT,
                     dv_value_nest(&layers->pool, keys + driver, value));
}

/* A boolean written as a bare flag would otherwise swallow the next option. */
static bool check_value(const char *name, const dv_option *option, const char *text, dv_error *err)
{
    if (option && option->type == DV_OPTION_BOOL && (!text || text[0] == '-'))
        return dv_fail(err, "%s needs a value, true or false", name);
    return text || dv_fail(err, "%s needs a value%s", name,
                           strcmp(name, "-h") == 0 ? ", the hosts; for help, use --help" : "");
}

static bool set_long(dv_layers *layers, const char *option, const char *text, dv_error *err)
{
    dv_pool *pool = &layers->pool;
    const dv_document *document = dv_argument_document(layers, option);
    const char *path = dv_catalog_path(pool, option + 2);
    if (!g_utf8_validate(path, -1, NULL))
        return dv_fail(err, "the name of an option is not UTF-8 text");
    const char **keys = dv_parse_hocon_path(pool, document, path, err);
    if (!keys)
        return false;
    const char *current = NULL;
    const char *below_driver = after(path, DV_DRIVER_PREFIX ".");
    bool deprecated = below_driver && dv_is_deprecated_driver_path(below_driver, &current);
    g_auto(GStrv) current_keys = current ? g_strsplit(current, ".", -1) : NULL;
    const dv_declared *root = layers->catalog->root;
    const dv_declared *entry = current ? dv_declared_find(dv_declared_child(root, DV_DRIVER_PREFIX),
                                                          (const char *const *)current_keys)
                                       : dv_declared_find(root, keys);
    if (!check_value(option, entry ? entry->option : NULL, text, err))
        return false;
    assign(layers, keys, deprecated,
           dv_dress_argument(pool, document, entry ? entry->option : NULL, text));
    return true;
}

/* `text` is NULL where the arguments have run out. */
static bool set_short(dv_layers *layers, const char *option, const char *text, dv_error *err)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    bool found = false;
    for (size_t i = 0; i < layers->catalog->entries->len; i++) {
        const dv_declared *entry = layers->catalog->entries->pdata[i];
        if (!entry->option || !entry->option->shortcut || entry->borrowed)
            continue;
        g_ptr_array_add(known, (char *)entry->option->shortcut);
        if (strcmp(entry->option->shortcut, option + 1) != 0)
            continue;
        if (!check_value(option, entry->option, text, err))
            return false;
        found = true;
        assign(layers, entry->keys, false,
               dv_dress_argument(&layers->pool, dv_argument_document(layers, option), entry->option,
                                 text));
    }
    if (found)
        return true;
    /* As in -pSECRET or -p=SECRET, which must not be repeated. */
    if (option[1] == 'p' && !dv_nearest(option + 1, (const char *const *)known->pdata, known->len))
        return dv_fail(err,
                       "there is no option -p...; a value is a separate argument, as in -p VALUE");
    g_autofree char *name = g_strndup(option + 1, strcspn(option + 1, "="));
    const char *near = dv_nearest(name, (const char *const *)known->pdata, known->len);
    if (strchr(option, '='))
        return dv_fail(err, "-%s=: the value of a short option is a separate argument", name);
    return near ? dv_fail(err, "there is no option -%s; did you mean -%s?", name, near)
                : dv_fail(err, "there is no option -%s; `davit help` lists them", name);
}

static bool set_switch(dv_layers *layers, const char *option, const char *text, bool *flag,
                       dv_error *err)
{
    static const dv_option boolean = {.type = DV_OPTION_BOOL};
    dv_value *value =
        dv_dress_argument(&layers->pool, dv_argument_document(layers, option), NULL, text);
    dv_reading reading;
    if (!dv_read_value(&layers->pool, &boolean, value, &reading, err))
        return dv_fail_within(err, "option %s", option);
    *flag = reading.number != 0;
    return true;
}

static bool set_option(dv_layers *layers, dv_arguments *arguments, const char *option,
                       const char *text, dv_error *err)
{
    if (option[1] != '-' && strcmp(option, "-f") != 0)
        return set_short(layers, option, text, err);
    if (!text)
        return dv_fail(err, "%s needs a value; a boolean takes true or false", option);
    if (strcmp(option, "-f") == 0) {
        g_ptr_array_add(arguments->files, (char *)text);
        return true;
    }
    if (strcmp(option, "--format") == 0) {
        arguments->format = text;
        return true;
    }
    if (strcmp(option, "--stubEnv") == 0)
        return set_switch(layers, option, text, &arguments->stub_env, err);
    if (strcmp(option, "--all") == 0)
        return set_switch(layers, option, text, &arguments->all, err);
    if (strcmp(option, "--allowUrlIncludes") == 0)
        return set_switch(layers, option, text, &arguments->allow_url_includes, err);
    return set_long(layers, option, text, err);
}

/* The = or : that ends the name in --name=value, or NULL. */
static const char *find_separator(const char *argument)
{
    bool quoted = false;
    for (const char *at = argument; argument[1] == '-' && *at; at++) {
        quoted ^= *at == '"';
        if (!quoted && (*at == '=' || *at == ':'))
            return at;
    }
    return NULL;
}

/* Returns how many arguments it took. */
static int take_option(dv_layers *layers, dv_arguments *arguments, char **argv, dv_error *err)
{
    const char *separator = find_separator(argv[0]);
    g_autofree char *option =
        separator ? g_strndup(argv[0], (size_t)(separator - argv[0])) : g_strdup(argv[0]);
    const char *text = separator ? dv_unquote_argument(&layers->pool, separator + 1) : argv[1];
    dv_error failure;
    if (!set_option(layers, arguments, option, text, &failure) && err->fault == DV_NO_FAULT)
        *err = failure;
    return separator || !argv[1] || strcmp(argv[1], "--json") == 0 ? 1 : 2;
}

/* Such a word must not be repeated as the name of a job file that is missing. */
static bool is_rest_of_secret(const char *option, const char *word)
{
    return (strcmp(option, "-p") == 0 || (option[0] == '-' && dv_name_is_secret(option))) &&
           !g_file_test(word, G_FILE_TEST_EXISTS);
}

bool dv_parse_arguments(dv_layers *layers, char **argv, dv_arguments *arguments, dv_error *err)
{
    *arguments = (dv_arguments){.words = g_ptr_array_new(), .files = g_ptr_array_new()};
    err->fault = DV_NO_FAULT;
    for (char **at = argv; *at; at++) {
        if (strcmp(*at, "--json") == 0)
            arguments->json = true;
        else if (strcmp(*at, "--help") == 0)
            arguments->help = true;
        else if (strcmp(*at, "--version") == 0 || (at == argv && strcmp(*at, "-v") == 0))
            arguments->version = true;
        else if (**at != '-' && at - argv >= 3 && arguments->words->len > 0 &&
                 is_rest_of_secret(at[-2], *at))
            dv_fail(err, "an argument after a secret belongs to no option; quote the whole secret");
        else if (**at != '-' || !(*at)[1])
            g_ptr_array_add(arguments->words, *at);
        else
            at += take_option(layers, arguments, at, err) - 1;
    }
    return err->fault == DV_NO_FAULT;
}

void dv_arguments_clear(dv_arguments *arguments)
{
    g_ptr_array_unref(arguments->words);
    g_ptr_array_unref(arguments->files);
}

const char *dv_argument_word(const dv_arguments *arguments, size_t index)
{
    return index < arguments->words->len ? arguments->words->pdata[index] : NULL;
}
