#include "config/catalog.h"

#include "config/hocon.h"
#include "core/text.h"

static void free_entry(void *data)
{
    dv_declared *entry = data;
    g_free((char *)entry->path);
    g_free(entry->keys);
    g_ptr_array_unref(entry->children);
    g_free(entry);
}

/* The root has no parent, and no key. */
static dv_declared *add_entry(dv_catalog *catalog, dv_declared *parent, dv_slice key)
{
    const char *above = parent ? parent->path : "";
    size_t start = strlen(above) + (*above != '\0');
    size_t depth = parent ? g_strv_length((char **)parent->keys) + 1 : 0;
    char *path = g_malloc0(start + key.size + 1);
    *g_stpcpy(path, above) = *above ? '.' : '\0';
    memcpy(path + start, key.data, key.size);
    dv_declared *entry = g_new(dv_declared, 1);
    *entry = (dv_declared){path, path + start, g_new0(const char *, depth + 1),
                           .children = g_ptr_array_new()};
    g_ptr_array_add(catalog->entries, entry);
    if (parent) {
        memcpy(entry->keys, parent->keys, (depth - 1) * sizeof *entry->keys);
        entry->keys[depth - 1] = entry->key;
        g_ptr_array_add(parent->children, entry);
    }
    return entry;
}

static dv_declared *exact_child(const dv_declared *entry, dv_slice key)
{
    for (size_t i = 0; entry && i < entry->children->len; i++) {
        dv_declared *child = entry->children->pdata[i];
        if (strncmp(child->key, key.data, key.size) == 0 && !child->key[key.size])
            return child;
    }
    return NULL;
}

static dv_declared *make_path(dv_catalog *catalog, dv_declared *entry, const char *path)
{
    while (*path) {
        dv_slice key = {path, strcspn(path, ".")};
        dv_declared *child = exact_child(entry, key);
        entry = child ? child : add_entry(catalog, entry, key);
        path += key.size + (path[key.size] == '.');
    }
    return entry;
}

static void inherit(dv_catalog *catalog, const dv_section *heir, const dv_section *from)
{
    dv_declared *here = make_path(catalog, catalog->root, heir->prefix);
    dv_declared *there = make_path(catalog, catalog->root, from->prefix);
    for (const dv_option *option = from->options; option && option->name; option++) {
        if (option->flags & DV_OPTION_NOT_INHERITED || option->type == DV_OPTION_TREE)
            continue;
        dv_declared *entry = make_path(catalog, here, option->name);
        entry->inherited = make_path(catalog, there, option->name);
        if (!entry->option) {
            entry->option = option;
            entry->borrowed = true;
        }
    }
}

static void mirror(dv_catalog *catalog, dv_declared *below, const dv_declared *original)
{
    if (original->option && !(original->option->flags & DV_OPTION_SHAPES_ROWS)) {
        dv_declared *entry = make_path(catalog, below, original->path);
        entry->option = original->option;
        entry->borrowed = true;
    }
    for (size_t i = 0; i < original->children->len; i++)
        mirror(catalog, below, original->children->pdata[i]);
}

static void add_mirrors(dv_catalog *catalog, const dv_section *section)
{
    for (const char *const *path = section->mirrors; path && *path; path++) {
        dv_declared *below = make_path(catalog, catalog->root, section->prefix);
        g_auto(GStrv) keys = g_strsplit(*path, ".", -1);
        const dv_declared *original = dv_declared_find(catalog->root, (const char *const *)keys);
        below->is_mirror = true;
        if (original)
            mirror(catalog, below, original);
    }
}

dv_catalog *dv_catalog_new(GPtrArray *sections)
{
    dv_catalog *catalog = g_new0(dv_catalog, 1);
    catalog->sections = sections;
    catalog->entries = g_ptr_array_new_with_free_func(free_entry);
    catalog->root = add_entry(catalog, NULL, dv_slice_of(""));
    for (size_t i = 0; i < sections->len; i++) {
        const dv_section *section = sections->pdata[i];
        dv_declared *base = make_path(catalog, catalog->root, section->prefix);
        for (const dv_option *option = section->options; option && option->name; option++) {
            dv_declared *entry = make_path(catalog, base, option->name);
            if (entry->option && entry->option != option)
                g_error("two tables declare the option %s", entry->path);
            entry->option = option;
        }
    }
    for (size_t i = 0; i < sections->len; i++) {
        const dv_section *heir = sections->pdata[i];
        for (size_t k = 0; heir->inherits && k < sections->len; k++) {
            const dv_section *from = sections->pdata[k];
            if (strcmp(from->prefix, heir->inherits) == 0)
                inherit(catalog, heir, from);
        }
    }
    for (size_t i = 0; i < sections->len; i++)
        add_mirrors(catalog, sections->pdata[i]);
    return catalog;
}

void dv_catalog_free(dv_catalog *catalog)
{
    g_ptr_array_unref(catalog->sections);
    g_ptr_array_unref(catalog->entries);
    g_free(catalog);
}

const dv_declared *dv_declared_child(const dv_declared *entry, const char *key)
{
    const dv_declared *child = exact_child(entry, dv_slice_of(key));
    return child ? child : exact_child(entry, dv_slice_of(DV_ANY_KEY));
}

const dv_declared *dv_declared_find(const dv_declared *entry, const char *const *keys)
{
    for (; *keys; keys++)
        entry = dv_declared_child(entry, *keys);
    return entry;
}

/* The nearest among the options beside it, else one of that name elsewhere, else any near path. */
const char *dv_catalog_suggest(const dv_catalog *catalog, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    const dv_declared *parent = catalog->root;
    char **key = keys;
    for (; *key && key[1] && dv_declared_child(parent, *key); key++)
        parent = dv_declared_child(parent, *key);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < parent->children->len; i++)
        g_ptr_array_add(names, (char *)((const dv_declared *)parent->children->pdata[i])->key);
    const char *near =
        *key ? dv_nearest(*key, (const char *const *)names->pdata, names->len) : NULL;
    const dv_declared *beside = near ? dv_declared_find(exact_child(parent, dv_slice_of(near)),
                                                        (const char *const *)key + 1)
                                     : NULL;
    if (beside)
        return beside->path;
    const char *last = strrchr(path, '.') ? strrchr(path, '.') + 1 : path;
    g_ptr_array_set_size(names, 0);
    for (size_t i = 0; i < catalog->entries->len; i++) {
        const dv_declared *entry = catalog->entries->pdata[i];
        if (!entry->option || strstr(entry->path, DV_ANY_KEY))
            continue;
        if ((g_strv_length(keys) <= 2 && g_ascii_strcasecmp(entry->key, last) == 0) ||
            g_strcmp0(entry->option->shortcut, path) == 0)
            return entry->path;
        g_ptr_array_add(names, (char *)entry->path);
    }
    return dv_nearest(path, (const char *const *)names->pdata, names->len);
}

dv_value *dv_option_default(dv_pool *pool, const dv_option *option)
{
    static const dv_document defaults = {.name = "default"};
    dv_origin origin = {&defaults, 0};
    const char *text = option->fallback;
    if (!text)
        return dv_value_scalar(pool, DV_VALUE_NULL, dv_slice_of("null"), origin);
    bool structured = option->type == DV_OPTION_LIST || option->type == DV_OPTION_MAP ||
                      option->type == DV_OPTION_TREE;
    bool literal = option->type == DV_OPTION_TEXT || option->type == DV_OPTION_PATH ||
                   option->type == DV_OPTION_CHOICE;
    dv_error err;
    dv_value *value = literal ? NULL : dv_parse_hocon_value(pool, &defaults, text, &err);
    if (value && value->kind <= DV_VALUE_OBJECT)
        return value;
    if (structured)
        g_error("the default of %s is not HOCON", option->name);
    return dv_value_scalar(pool, DV_VALUE_TEXT, dv_slice_of(text), origin);
}
