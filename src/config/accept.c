#include "config/accept.h"

#include "config/deprecated.h"
#include "config/mask.h"
#include "config/reading.h"
#include "config/secrets.h"
#include "core/text.h"

typedef struct checker {
    dv_layers *layers;
    GString *path;
} checker;

/* Whether to pass over this unknown driver setting could weaken security or change data, because
 * it is in such a section or is a slip for one. */
static bool matters(const char *path, const dv_value *value)
{
    static const char *const guarded[] = {"ssl-engine-factory", "auth-provider", "cloud",
                                          "session-keyspace",   "consistency",   "contact-points"};
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    if (!keys[1])
        return true;
    if (g_str_has_suffix(path, ".allow") || g_str_has_suffix(path, ".deny"))
        return value->kind != DV_VALUE_LIST || value->items->len > 0;
    if (!g_strv_contains(DV_CHOICES("basic", "advanced"), keys[1]))
        return strcmp(keys[1], "profiles") != 0;
    if (strstr(path, ".trace.") || strstr(path, ".graph."))
        return false;
    /* A class of the user's own decides which nodes may be used. */
    if (g_str_has_suffix(path, ".filter.class"))
        return !dv_value_is_scalar(value) ||
               !g_str_has_suffix(value->text.data, "SimpleNodeFilter");
    for (char **key = keys + 2; *key; key++)
        if (dv_nearest(*key, guarded, G_N_ELEMENTS(guarded)) &&
            !g_str_has_suffix(*key, "-policy") && !g_str_has_prefix(*key, "resolve-"))
            return true;
    return false;
}

static bool is_of_a_store(const char *path)
{
    for (const char *const *prefix = DV_CHOICES(DV_DRIVER_PREFIX, "batch", "store", "target");
         *prefix; prefix++)
        if (g_str_has_prefix(path, *prefix) && path[strlen(*prefix)] == '.')
            return true;
    return false;
}

static void report_unknown(checker *c, const dv_value *value)
{
    dv_findings *findings = &c->layers->findings;
    const char *path = c->path->str;
    /* A profile may name the settings of a store that this build leaves out. */
    if (value->origin.document->layer == DV_LAYER_PROFILE && !value->origin.document->home &&
        is_of_a_store(path))
        return;
    if (findings->problems->len >= DV_MAX_FINDINGS)
        return;
    const char *near = dv_catalog_suggest(c->layers->catalog, path);
    if (g_str_has_prefix(path, DV_DRIVER_PREFIX ".") && !matters(path, value))
        dv_add_finding_at(findings->warnings, value->origin,
                          "%s is not a setting that davit uses, and is ignored", path);
    else if (near)
        dv_add_finding_at(findings->problems, value->origin,
                          "there is no setting %s; did you mean %s?", path, near);
    else
        dv_add_finding_at(findings->problems, value->origin,
                          "there is no setting %s; `davit help` lists them", path);
}

static dv_value *accept_option(checker *c, const dv_option *option, dv_value *written)
{
    dv_layers *layers = c->layers;
    dv_value *value = written;
    dv_reading reading;
    dv_error err;
    bool textual = option->type == DV_OPTION_TEXT || option->type == DV_OPTION_TEXTS;
    if (textual && dv_is_secret_recipe(value))
        value = dv_fetch_secret(layers, c->path->str, value, &err);
    if (value)
        dv_remember_secrets(layers, value, option->flags & DV_OPTION_SECRET);
    if (value && dv_value_is_scalar(value) && value->kind != DV_VALUE_NULL && !value->stand_in &&
        option->flags & DV_OPTION_SECRET && dv_slice_is(value->text, DV_MASK)) {
        dv_fail(&err, "this is the mask of a secret; give the secret itself");
        value = NULL;
    }
    if (value && (value->stand_in || dv_read_value(&layers->pool, option, value, &reading, &err)))
        return value;
    g_autofree char *masked = dv_mask_secrets(layers, err.text);
    dv_add_finding_at(layers->findings.problems, written->origin, "%s: %s", c->path->str, masked);
    return NULL;
}

static dv_value *accept_value(checker *c, const dv_declared *entry, dv_value *value);

static dv_value *accept_members(checker *c, const dv_declared *entry, const dv_value *object)
{
    dv_value *accepted = dv_value_new(&c->layers->pool, DV_VALUE_OBJECT, object->origin);
    size_t size = c->path->len;
    for (size_t i = 0; i < object->items->len; i++) {
        const char *key = dv_object_key(object, i);
        g_string_append_printf(c->path, strchr(key, '.') ? "%s\"%s\"" : "%s%s", size ? "." : "",
                               key);
        dv_value *member =
            accept_value(c, dv_declared_child(entry, key), dv_object_get(object, key));
        if (member)
            dv_object_set(accepted, key, member);
        g_string_truncate(c->path, size);
    }
    return accepted;
}

/* `entry` is NULL below a key that no table has. */
static dv_value *accept_value(checker *c, const dv_declared *entry, dv_value *value)
{
    bool is_object = value->kind == DV_VALUE_OBJECT;
    if (entry && entry->option && !(is_object && entry->children->len > 0))
        return accept_option(c, entry->option, value);
    if (is_object) {
        dv_value *accepted = accept_members(c, entry, value);
        return entry ? accepted : NULL;
    }
    if (!entry && value->kind != DV_VALUE_NULL)
        report_unknown(c, value);
    else if (value->kind != DV_VALUE_NULL && !value->stand_in)
        dv_add_finding_at(
            c->layers->findings.problems, value->origin,
            "%s is a section, which holds settings and has no value itself; see `davit help %s`",
            *c->path->str ? c->path->str : DV_ROOT, c->path->str);
    return NULL;
}

/* Keys beside the roots are templates, unless nothing uses one and it looks like a setting. */
static void check_strays(dv_layers *layers, const dv_value *root)
{
    static const char *const roots[] = {DV_ROOT, "dsbulk", DV_DRIVER_ROOT};
    for (size_t i = 0; i < root->items->len; i++) {
        const char *key = dv_object_key(root, i);
        if (strcmp(key, DV_ROOT) == 0 || strcmp(key, DV_DRIVER_ROOT) == 0)
            continue;
        const dv_value *value = dv_object_get(root, key);
        const char *near = dv_nearest(key, roots, G_N_ELEMENTS(roots));
        g_autofree char *first = g_strndup(key, strcspn(key, "."));
        if (!near && !dv_declared_child(layers->catalog->root, first))
            continue;
        if (value->kind != DV_VALUE_OBJECT ||
            g_ptr_array_find_with_equal_func(layers->pool.references, key, g_str_equal, NULL))
            continue;
        if (near)
            dv_add_finding_at(layers->findings.problems, value->origin,
                              "nothing reads %s; did you mean %s?", key, near);
        else
            dv_add_finding_at(layers->findings.problems, value->origin,
                              "nothing reads %s here; settings go inside " DV_ROOT " { }", key);
    }
}

static bool is_set(const dv_value *value)
{
    return value && value->kind != DV_VALUE_NULL;
}

/* As DSBulk does, where a user name or a key store is given without its password. */
static void prompt_for_passwords(dv_layers *layers, dv_value *tree)
{
    static const char *const pairs[][3] = {
        {"auth-provider", "username", "password"},
        {"ssl-engine-factory", "keystore-path", "keystore-password"},
        {"ssl-engine-factory", "truststore-path", "truststore-password"},
    };
    const dv_value *wanted = dv_object_find(tree, DV_CHOICES("runner", "promptForPasswords"));
    if (is_set(wanted) && g_strv_contains(DV_CHOICES("false", "no", "off"), wanted->text.data))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        dv_value *section =
            dv_object_find(tree, DV_CHOICES(DV_DRIVER_PREFIX, "advanced", pairs[i][0]));
        const dv_value *cause = dv_object_get(section, pairs[i][1]);
        if (!is_set(cause) || is_set(dv_object_get(section, pairs[i][2])) ||
            g_regex_match_simple("\\.(pem|crt|cer|der)$", cause->text.data, G_REGEX_RAW, 0))
            continue;
        g_autofree char *path = g_strdup_printf("driver.advanced.%s.%s", pairs[i][0], pairs[i][2]);
        dv_value *answer = dv_prompt_for_secret(layers, path, cause->origin);
        if (answer && answer->text.size > 0) {
            dv_remember_secrets(layers, answer, true);
            dv_object_set(section, pairs[i][2], answer);
        }
    }
}

dv_value *dv_accept(dv_layers *layers, const dv_value *root)
{
    g_autoptr(GString) path = g_string_new(NULL);
    checker c = {layers, path};
    check_strays(layers, root);
    dv_value *own = dv_object_get(root, DV_ROOT);
    dv_value *joined = dv_value_new(&layers->pool, DV_VALUE_OBJECT, root->origin);
    if (own && own->kind != DV_VALUE_OBJECT)
        accept_value(&c, layers->catalog->root, own);
    else if (own)
        dv_object_assign_all(&layers->pool, joined, own);
    dv_value *driver = dv_object_get(root, DV_DRIVER_ROOT);
    const dv_value *deprecated = dv_object_get(joined, DV_DRIVER_PREFIX);
    if (deprecated)
        driver = dv_respell_driver_settings(layers, deprecated, driver);
    if (driver)
        dv_object_set(joined, DV_DRIVER_PREFIX, driver);
    dv_value *tree = accept_members(&c, layers->catalog->root, joined);
    prompt_for_passwords(layers, tree);
    return tree;
}
