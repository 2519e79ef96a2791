/* Going through all of the settings. */
#include "config/mask.h"
#include "config/view.h"

typedef struct tour {
    const dv_settings *settings;
    bool with_unset;
    GPtrArray *keys;
    dv_setting_visitor visit;
    void *data;
} tour;

static void visit_entry(tour *t, const dv_declared *entry, const dv_value *value);

static void visit_child(tour *t, const dv_declared *child, const char *key, const dv_value *parent)
{
    g_ptr_array_add(t->keys, (char *)key);
    visit_entry(t, child, dv_object_get(parent, key));
    g_ptr_array_remove_index(t->keys, t->keys->len - 1);
}

static void visit_entry(tour *t, const dv_declared *entry, const dv_value *value)
{
    bool wanted = value || (!entry->borrowed && (t->with_unset || entry->inherited));
    if (entry->option && entry->children->len == 0 && wanted) {
        const char **keys = dv_pool_keys(&t->settings->layers->pool, t->keys);
        dv_setting setting = dv_settle_setting(t->settings, entry, keys);
        if (setting.is_own || !entry->borrowed)
            t->visit(keys, &setting, t->data);
    }
    for (size_t i = 0; i < entry->children->len; i++) {
        const dv_declared *child = entry->children->pdata[i];
        if (strcmp(child->key, DV_ANY_KEY) != 0)
            visit_child(t, child, child->key, value);
        else if (value && value->kind == DV_VALUE_OBJECT)
            for (size_t k = 0; k < value->items->len; k++)
                visit_child(t, child, dv_object_key(value, k), value);
    }
}

void dv_visit_settings(const dv_settings *settings, bool with_unset, dv_setting_visitor visit,
                       void *data)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    tour t = {settings, with_unset, keys, visit, data};
    pthread_mutex_lock(&settings->layers->lock);
    visit_entry(&t, settings->layers->catalog->root, settings->tree);
    pthread_mutex_unlock(&settings->layers->lock);
}

static void add_shape_line(const char *const *keys, const dv_setting *setting, void *lines)
{
    const dv_option *option = setting->entry->option;
    if (!(option->flags & DV_OPTION_SHAPES_ROWS) ||
        (setting->is_default && !setting->entry->borrowed))
        return;
    g_autofree char *path = g_strjoinv(".", (char **)keys);
    g_autofree char *items = g_strjoinv("\x1f", (char **)setting->reading.items);
    g_autofree char *value = dv_mask_urls(*items ? items : setting->reading.text, NULL);
    g_autofree char *escaped = g_strescape(value, NULL);
    g_ptr_array_add(lines, g_strdup_printf("%s=%s\n", path, escaped));
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

char *dv_settings_row_shape(const dv_settings *settings)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    dv_visit_settings(settings, false, add_shape_line, lines);
    g_ptr_array_sort(lines, compare_lines);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("", (char **)lines->pdata);
}
