#include "config/settings.h"

#include "config/accept.h"
#include "config/origin.h"
#include "config/secrets.h"
#include "config/view.h"

static dv_settings *new_view(dv_layers *layers, const dv_value *tree, const char **prefix)
{
    dv_settings *view = g_new0(dv_settings, 1);
    *view = (dv_settings){layers, tree, prefix, g_hash_table_new(g_str_hash, g_str_equal),
                          g_hash_table_new(g_str_hash, g_str_equal)};
    g_ptr_array_add(layers->views, view);
    return view;
}

const dv_settings *dv_view_new(dv_layers *layers, const dv_value *tree)
{
    return new_view(layers, tree, dv_arena_new(&layers->pool.arena, const char *, 1));
}

void dv_view_free(void *view)
{
    dv_settings *settings = view;
    g_hash_table_unref(settings->settings);
    g_hash_table_unref(settings->views);
    g_free(settings);
}

static const char *keep(const dv_settings *settings, const char *text)
{
    return dv_arena_copy(&settings->layers->pool.arena, dv_slice_of(text));
}

/* The prefix, the keys of `path`, and then `name` unless it is NULL. Needs the lock. */
static const char **keys_of(const dv_settings *settings, const char *path, const char *name)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_auto(GStrv) parts = g_strsplit(path, ".", -1);
    for (const char **key = settings->prefix; *key; key++)
        g_ptr_array_add(keys, (char *)*key);
    for (char **part = parts; *part; part++)
        g_ptr_array_add(keys, (char *)keep(settings, *part));
    if (name)
        g_ptr_array_add(keys, (char *)keep(settings, name));
    const char **all = dv_pool_keys(&settings->layers->pool, keys);
    const dv_declared *root = settings->layers->catalog->root;
    const dv_declared *top = *all ? dv_declared_child(root, *all) : NULL;
    return top && top->is_mirror && !dv_declared_find(root, all) ? all + 1 : all;
}

const dv_settings *dv_settings_child(const dv_settings *settings, const char *prefix,
                                     const char *name)
{
    g_autofree char *id = g_strconcat(prefix, name ? "\n" : "", name, NULL);
    pthread_mutex_lock(&settings->layers->lock);
    dv_settings *view = g_hash_table_lookup(settings->views, id);
    if (!view) {
        view = new_view(settings->layers, settings->tree, keys_of(settings, prefix, name));
        g_hash_table_insert(settings->views, (char *)keep(settings, id), view);
    }
    pthread_mutex_unlock(&settings->layers->lock);
    return view;
}

const dv_settings *dv_settings_at(const dv_settings *settings, const char *prefix)
{
    return dv_settings_child(settings, prefix, NULL);
}

const dv_settings *dv_settings_with(const dv_settings *settings, const char *path, const char *text)
{
    static const dv_document derived = {.name = "davit", .layer = DV_LAYER_COMMAND_LINE};
    dv_layers *layers = settings->layers;
    pthread_mutex_lock(&layers->lock);
    dv_value *value = dv_value_scalar(&layers->pool, text ? DV_VALUE_TEXT : DV_VALUE_NULL,
                                      dv_slice_of(keep(settings, text ? text : "null")),
                                      (dv_origin){&derived, 0});
    dv_value *tree =
        dv_value_with(&layers->pool, settings->tree, keys_of(settings, path, NULL), value);
    const dv_settings *view = new_view(layers, tree, settings->prefix);
    pthread_mutex_unlock(&layers->lock);
    return view;
}

/* Needs the lock. */
static const dv_settings *overlay(const dv_settings *settings, const char *prefix, dv_value *object)
{
    dv_layers *layers = settings->layers;
    dv_pool *pool = &layers->pool;
    const char **keys = keys_of(settings, prefix, NULL);
    const dv_value *root =
        dv_value_nest(pool, DV_CHOICES(DV_ROOT), dv_value_nest(pool, keys, object));
    const dv_value *sound = dv_object_find(dv_accept(layers, root), keys);
    const dv_value *tree = settings->tree;
    for (size_t i = 0; sound && i < sound->items->len; i++) {
        const char *key = dv_object_key(sound, i);
        tree = dv_value_with(pool, tree, keys_of(settings, prefix, key), dv_object_get(sound, key));
    }
    return new_view(layers, tree, settings->prefix);
}

const dv_settings *const *dv_settings_for_each(const dv_settings *settings, const char *path,
                                               const char *prefix, dv_error *err)
{
    const dv_settings *rest = dv_settings_with(settings, path, NULL);
    dv_layers *layers = settings->layers;
    pthread_mutex_lock(&layers->lock);
    const dv_value *list = dv_object_find(settings->tree, keys_of(settings, path, NULL));
    size_t count = list->kind == DV_VALUE_LIST ? list->items->len : 0;
    const dv_settings **all = dv_arena_new(&layers->pool.arena, const dv_settings *, count + 1);
    size_t done = 0;
    for (; done < count && dv_value_item(list, done)->kind == DV_VALUE_OBJECT; done++)
        all[done] = overlay(rest, prefix, dv_value_item(list, done));
    pthread_mutex_unlock(&layers->lock);
    bool ok = (count > 0 && done == count) ||
              dv_fail_at(err, list->origin, "%s: expected a list of objects with %s.* settings",
                         path, prefix);
    return ok && dv_layers_are_sound(layers, err) ? all : NULL;
}

static int layer_of(const dv_value *value)
{
    return value->origin.document->layer;
}

/* A map from a file adds to the default one. */
static dv_value *with_default_keys(dv_pool *pool, dv_value *map, dv_value *fallback)
{
    if (map->sealed || fallback->kind != DV_VALUE_OBJECT)
        return map;
    dv_value *merged = dv_value_new(pool, DV_VALUE_OBJECT, map->origin);
    dv_object_assign_all(pool, merged, fallback);
    dv_object_assign_all(pool, merged, map);
    return merged;
}

static bool same_reading(const dv_option *option, const dv_reading *a, const dv_reading *b)
{
    bool numeric = option->type >= DV_OPTION_INTEGER && option->type <= DV_OPTION_DURATION;
    if (numeric && a->text && b->text)
        return a->number == b->number;
    return g_strcmp0(a->text, b->text) == 0 && g_strv_equal(a->items, b->items);
}

dv_setting dv_settle_setting(const dv_settings *settings, const dv_declared *entry,
                             const char *const *keys)
{
    dv_pool *pool = &settings->layers->pool;
    const dv_option *option = entry->option;
    dv_value *own = dv_object_find(settings->tree, keys);
    dv_value *value = own;
    for (const dv_declared *above = entry->inherited; above; above = above->inherited) {
        dv_value *shared = dv_object_find(settings->tree, above->keys);
        if (shared && (!value || layer_of(shared) > layer_of(value)))
            value = shared;
    }
    dv_value *fallback = dv_option_default(pool, option);
    dv_setting setting = {entry, fallback, .is_default = true};
    dv_error err;
    if (!dv_read_value(pool, option, fallback, &setting.reading, &err))
        g_error("the default of %s is wrong: %s", entry->path, err.text);
    if (!value || value->kind == DV_VALUE_NULL)
        return setting;
    setting.is_own = value == own;
    setting.value = value;
    if (option->type == DV_OPTION_MAP && value->kind == DV_VALUE_OBJECT)
        setting.value = with_default_keys(pool, value, fallback);
    dv_reading reading;
    if (dv_read_value(pool, option, setting.value, &reading, &err)) {
        setting.is_default = same_reading(option, &reading, &setting.reading);
        setting.reading = reading;
    }
    return setting;
}

static const dv_setting *get(const dv_settings *settings, const char *path)
{
    dv_layers *layers = settings->layers;
    pthread_mutex_lock(&layers->lock);
    dv_setting *setting = g_hash_table_lookup(settings->settings, path);
    if (!setting) {
        const char **keys = keys_of(settings, path, NULL);
        const dv_declared *entry = dv_declared_find(layers->catalog->root, keys);
        if (!entry || !entry->option)
            g_error("no table declares the option %s", g_strjoinv(".", (char **)keys));
        setting = dv_arena_new(&layers->pool.arena, dv_setting, 1);
        *setting = dv_settle_setting(settings, entry, keys);
        g_hash_table_insert(settings->settings, (char *)keep(settings, path), setting);
    }
    pthread_mutex_unlock(&layers->lock);
    return setting;
}

bool dv_setting_given(const dv_settings *settings, const char *path)
{
    return layer_of(get(settings, path)->value) >= DV_LAYER_FIRST_FILE;
}

static bool holds_given(const dv_value *value)
{
    if (value->kind != DV_VALUE_OBJECT)
        return value->kind != DV_VALUE_NULL && layer_of(value) >= DV_LAYER_FIRST_FILE;
    for (size_t i = 0; i < value->items->len; i++)
        if (holds_given(dv_object_get(value, dv_object_key(value, i))))
            return true;
    return false;
}

bool dv_settings_given_below(const dv_settings *settings, const char *prefix)
{
    const dv_value *below =
        dv_object_find(settings->tree, dv_settings_at(settings, prefix)->prefix);
    return below && holds_given(below);
}

const char *const *dv_settings_names(const dv_settings *settings, const char *prefix)
{
    static const char *const none[] = {NULL};
    const dv_value *below =
        dv_object_find(settings->tree, dv_settings_at(settings, prefix)->prefix);
    if (!below || below->kind != DV_VALUE_OBJECT)
        return none;
    pthread_mutex_lock(&settings->layers->lock);
    const char **names = dv_pool_keys(&settings->layers->pool, below->items);
    pthread_mutex_unlock(&settings->layers->lock);
    return names;
}

bool dv_setting_is_null(const dv_settings *settings, const char *path)
{
    return get(settings, path)->reading.text == NULL;
}

const char *dv_setting_text(const dv_settings *settings, const char *path)
{
    return get(settings, path)->reading.text;
}

bool dv_setting_bool(const dv_settings *settings, const char *path)
{
    return get(settings, path)->reading.number != 0;
}

int64_t dv_setting_integer(const dv_settings *settings, const char *path)
{
    return get(settings, path)->reading.number;
}

int dv_setting_choice(const dv_settings *settings, const char *path)
{
    return (int)get(settings, path)->reading.number;
}

const char *const *dv_setting_list(const dv_settings *settings, const char *path)
{
    return get(settings, path)->reading.items;
}

char *dv_settings_mask(const dv_settings *settings, const char *text)
{
    pthread_mutex_lock(&settings->layers->lock);
    char *masked = dv_mask_secrets(settings->layers, text);
    pthread_mutex_unlock(&settings->layers->lock);
    return masked;
}
