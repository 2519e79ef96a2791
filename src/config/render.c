#include "config/render.h"

#include "config/origin.h"

#define COMMENT_COLUMN 64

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
