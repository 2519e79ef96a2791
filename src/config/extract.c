/* The tree of a job's settings, with its secrets masked, for rendering. */
#include "config/mask.h"
#include "config/render.h"
#include "config/secrets.h"
#include "config/view.h"

static dv_value *masked_text(dv_layers *layers, const dv_value *value, bool secret)
{
    g_autofree char *text = secret ? g_strdup(DV_MASK) : dv_mask_secrets(layers, value->text.data);
    if (strcmp(text, value->text.data) == 0 && !value->stand_in)
        return NULL;
    dv_value *masked =
        dv_value_scalar(&layers->pool, DV_VALUE_TEXT, dv_slice_of(text), value->origin);
    masked->variable = value->variable;
    return masked;
}

/* Where variables brought in all that is secret, `items` says how to put the text together again.
 */
static void keep_pieces(dv_layers *layers, const dv_value *value, dv_value *masked)
{
    dv_value *pieces = dv_value_new(&layers->pool, DV_VALUE_LIST, value->origin);
    g_autoptr(GString) literal = g_string_new(NULL);
    for (size_t i = 0; i < value->items->len; i++) {
        dv_value *piece = dv_value_item(value, i);
        g_string_append(literal, piece->variable ? DV_MASK : piece->text.data);
        g_ptr_array_add(pieces->items, piece);
    }
    g_autofree char *checked = dv_mask_secrets(layers, literal->str);
    if (strcmp(checked, literal->str) == 0)
        masked->items = pieces->items;
}

static dv_value *mask_value(dv_layers *layers, dv_value *value, bool secret)
{
    dv_value *recipe = g_hash_table_lookup(layers->recipes, value);
    if (recipe || value->kind == DV_VALUE_NULL)
        return recipe ? recipe : value;
    if (dv_value_is_scalar(value)) {
        dv_value *masked = masked_text(layers, value, secret && value->text.size > 0);
        if (masked && value->items && !secret)
            keep_pieces(layers, value, masked);
        if (masked)
            return masked;
        return dv_value_scalar(&layers->pool, value->kind, value->text, value->origin);
    }
    dv_value *copy = dv_value_new(&layers->pool, value->kind, value->origin);
    for (size_t i = 0; i < value->items->len; i++) {
        const char *key = value->kind == DV_VALUE_OBJECT ? dv_object_key(value, i) : NULL;
        if (key)
            dv_object_set(copy, key, mask_value(layers, dv_object_get(value, key), secret));
        else
            g_ptr_array_add(copy->items, mask_value(layers, dv_value_item(value, i), secret));
    }
    return copy;
}

typedef struct gathering {
    dv_layers *layers;
    const dv_settings *base;
    dv_extent extent;
    dv_value *tree;
} gathering;

static bool same_value(const dv_value *a, const dv_value *b)
{
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    dv_render_value(first, a, true);
    dv_render_value(second, b, true);
    return g_string_equal(first, second);
}

static void gather(const char *const *keys, const dv_setting *setting, void *data)
{
    gathering *g = data;
    dv_pool *pool = &g->layers->pool;
    int layer = setting->value->origin.document->layer;
    bool is_profile = strcmp(setting->entry->path, "profile") == 0;
    int weakest =
        g->extent == DV_EXTENT_GIVEN && !is_profile ? DV_LAYER_FIRST_FILE : DV_LAYER_PROFILE;
    const dv_value *in_base = g->base ? dv_object_find(g->base->tree, keys) : NULL;
    bool inherited = layer != DV_LAYER_STEP && in_base && same_value(in_base, setting->value);
    if (inherited || (layer < weakest && (g->base || g->extent != DV_EXTENT_ALL)))
        return;
    dv_value *value =
        mask_value(g->layers, setting->value, setting->entry->option->flags & DV_OPTION_SECRET);
    bool driver = strcmp(keys[0], DV_DRIVER_PREFIX) == 0;
    dv_value *nested = dv_value_nest(pool, keys + driver, value);
    dv_object_assign(pool, g->tree, driver ? DV_DRIVER_ROOT : DV_ROOT, nested);
}

dv_value *dv_settings_tree(const dv_settings *settings, const dv_settings *base, dv_extent extent)
{
    dv_layers *layers = settings->layers;
    gathering g = {layers, base, extent,
                   dv_value_new(&layers->pool, DV_VALUE_OBJECT, layers->arguments->origin)};
    dv_visit_settings(settings, extent == DV_EXTENT_ALL, gather, &g);
    return g.tree;
}
