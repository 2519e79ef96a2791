#include "config/render.h"

#include "config/mask.h"
#include "config/origin.h"
#include "config/secrets.h"
#include "config/view.h"

#define COMMENT_COLUMN 64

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
    dv_visit_settings(settings, gather, &g);
    return g.tree;
}

void dv_render_string(GString *out, dv_slice text)
{
    g_string_append_c(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '"' || c == '\\')
            g_string_append_printf(out, "\\%c", c);
        else if (c == '\n' || c == '\t' || c == '\r')
            g_string_append(out, c == '\n' ? "\\n" : c == '\t' ? "\\t" : "\\r");
        else if (g_ascii_iscntrl(c))
            g_string_append_printf(out, "\\u%04x", (unsigned)c);
        else
            g_string_append_c(out, c);
    }
    g_string_append_c(out, '"');
}

static void render_key(GString *out, const char *key)
{
    bool plain = g_ascii_isalpha(*key) && strcmp(key, "include") != 0;
    for (const char *at = key; plain && *at; at++)
        plain = g_ascii_isalnum(*at) || *at == '-' || *at == '_';
    if (plain)
        g_string_append(out, key);
    else
        dv_render_string(out, dv_slice_of(key));
}

static bool is_json_number(const char *text)
{
    return g_regex_match_simple("^-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][-+]?[0-9]+)?$", text, 0, 0);
}

static void render_scalar(GString *out, const dv_value *value, bool json)
{
    if (!json && value->variable) {
        g_string_append_printf(out, "${%s}", value->variable);
    } else if (!json && value->items) {
        for (size_t i = 0; i < value->items->len; i++) {
            const dv_value *piece = dv_value_item(value, i);
            if (piece->variable)
                render_scalar(out, piece, false);
            else
                dv_render_string(out, piece->text);
        }
    } else if (value->kind == DV_VALUE_TEXT ||
               (value->kind == DV_VALUE_NUMBER && !is_json_number(value->text.data))) {
        dv_render_string(out, value->text);
    } else {
        g_string_append(out, value->text.data);
    }
}

void dv_render_value(GString *out, const dv_value *value, bool json)
{
    if (dv_value_is_scalar(value)) {
        render_scalar(out, value, json);
        return;
    }
    bool keyed = value->kind == DV_VALUE_OBJECT;
    g_string_append_c(out, keyed ? '{' : '[');
    for (size_t i = 0; i < value->items->len; i++) {
        g_string_append(out, i > 0 ? ", " : "");
        if (keyed) {
            dv_render_string(out, dv_slice_of(dv_object_key(value, i)));
            g_string_append(out, ": ");
        }
        dv_render_value(
            out, keyed ? dv_object_get(value, dv_object_key(value, i)) : dv_value_item(value, i),
            json);
    }
    g_string_append_c(out, keyed ? '}' : ']');
}

typedef void (*leaf_visitor)(const char *path, const dv_value *value, void *data);

static void visit_leaves(GString *path, const dv_value *object, leaf_visitor visit, void *data)
{
    size_t size = path->len;
    for (size_t i = 0; i < object->items->len; i++) {
        const dv_value *value = dv_object_get(object, dv_object_key(object, i));
        g_string_append(path, size > 0 ? "." : "");
        render_key(path, dv_object_key(object, i));
        if (value->kind == DV_VALUE_OBJECT && value->items->len > 0)
            visit_leaves(path, value, visit, data);
        else
            visit(path->str, value, data);
        g_string_truncate(path, size);
    }
}

static void each_leaf(const dv_value *tree, leaf_visitor visit, void *data)
{
    g_autoptr(GString) path = g_string_new(NULL);
    visit_leaves(path, tree, visit, data);
}

/* It goes in a comment, so it has no line ends. */
static char *origin_of(const dv_value *value)
{
    return g_strdelimit(dv_origin_text(value->origin), "\r\n\x1b", ' ');
}

static void add_line(const char *path, const dv_value *value, void *data)
{
    GString *out = data;
    size_t start = out->len;
    g_string_append_printf(out, "%s = ", path);
    if (value->kind == DV_VALUE_LIST && value->items->len > 0 &&
        dv_value_item(value, 0)->kind == DV_VALUE_OBJECT) {
        g_string_append(out, "[\n");
        for (size_t i = 0; i < value->items->len; i++) {
            g_autoptr(GString) lines = g_string_new("{\n");
            dv_render_hocon(lines, dv_value_item(value, i));
            g_string_truncate(lines, lines->len - 1);
            g_string_replace(lines, "\n", "\n    ", 0);
            g_string_append_printf(out, "  %s\n  }\n", lines->str);
        }
        g_string_append(out, "]\n");
        return;
    }
    dv_render_value(out, value, false);
    g_autofree char *origin = origin_of(value);
    int padding = MAX(0, COMMENT_COLUMN - (int)(out->len - start));
    g_string_append_printf(out, "%*s # %s\n", padding, "", origin);
}

void dv_render_hocon(GString *out, const dv_value *tree)
{
    each_leaf(tree, add_line, out);
}

static void add_comment(const char *path, const dv_value *value, void *out)
{
    g_autofree char *origin = origin_of(value);
    g_string_append_printf(out, "# %s: %s\n", path, origin);
}

void dv_render_origins(GString *out, const dv_value *tree)
{
    each_leaf(tree, add_comment, out);
}

typedef struct origins {
    dv_pool *pool;
    dv_value *object;
} origins;

static void add_origin(const char *path, const dv_value *value, void *data)
{
    origins *o = data;
    g_autofree char *origin = origin_of(value);
    dv_object_set(o->object, dv_arena_copy(&o->pool->arena, dv_slice_of(path)),
                  dv_value_scalar(o->pool, DV_VALUE_TEXT, dv_slice_of(origin), value->origin));
}

void dv_render_json(GString *out, dv_pool *pool, dv_value *tree)
{
    origins o = {pool, dv_value_new(pool, DV_VALUE_OBJECT, tree->origin)};
    each_leaf(tree, add_origin, &o);
    dv_object_set(tree, "origins", o.object);
    dv_render_value(out, tree, true);
    g_string_append_c(out, '\n');
}
