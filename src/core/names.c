#include "core/names.h"

#include <glib.h>

/* The tables hold each number plus one, so that NULL is DV_NO_NAME. */
struct dv_names {
    GPtrArray *names;
    GHashTable *exact;
    GHashTable *folded; /* NULL for a key that several names fold to. */
};

dv_names *dv_names_new(void)
{
    dv_names *names = g_new(dv_names, 1);
    *names = (dv_names){
        g_ptr_array_new_with_free_func(g_free),
        g_hash_table_new(g_str_hash, g_str_equal),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return names;
}

void dv_names_free(dv_names *names)
{
    if (!names)
        return;
    g_hash_table_destroy(names->exact);
    g_hash_table_destroy(names->folded);
    g_ptr_array_free(names->names, true);
    g_free(names);
}

/* A NUL becomes a byte that no UTF-8 has, so that it does not cut the name short. */
static char *key_of(dv_slice name)
{
    char *key = g_malloc(name.size + 1);
    for (size_t i = 0; i < name.size; i++)
        key[i] = (char)(name.data[i] ? name.data[i] : '\xFF');
    key[name.size] = '\0';
    return key;
}

static char *fold(dv_slice name)
{
    g_autofree char *key = key_of(dv_slice_trim(name));
    if (g_str_is_ascii(key) || !g_utf8_validate(key, -1, NULL))
        return g_ascii_strdown(key, -1);
    g_autofree char *folded = g_utf8_casefold(key, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_DEFAULT);
}

size_t dv_names_add(dv_names *names, dv_slice name)
{
    size_t number = dv_names_find_exactly(names, name);
    if (number != DV_NO_NAME)
        return number;
    char *key = key_of(name), *folded = fold(name);
    g_ptr_array_add(names->names, key);
    gpointer value = GSIZE_TO_POINTER(names->names->len);
    g_hash_table_insert(names->exact, key, value);
    g_hash_table_insert(names->folded, folded,
                        g_hash_table_contains(names->folded, folded) ? NULL : value);
    return names->names->len - 1;
}

size_t dv_names_count(const dv_names *names)
{
    return names->names->len;
}

const char *dv_names_at(const dv_names *names, size_t number)
{
    return names->names->pdata[number];
}

size_t dv_names_find_exactly(const dv_names *names, dv_slice name)
{
    g_autofree char *key = key_of(name);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(names->exact, key)) - 1;
}

size_t dv_names_find(const dv_names *names, dv_slice name)
{
    size_t number = dv_names_find_exactly(names, name);
    if (number != DV_NO_NAME)
        return number;
    g_autofree char *key = fold(name);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(names->folded, key)) - 1;
}

bool dv_names_has_like(const dv_names *names, dv_slice name)
{
    g_autofree char *key = fold(name);
    return g_hash_table_contains(names->folded, key);
}
