#include "config/value.h"

#include <stdlib.h>

static void free_container(void *data)
{
    dv_value *value = data;
    if (value->kind == DV_VALUE_OBJECT)
        g_hash_table_unref(value->members);
    g_ptr_array_unref(value->items);
}

void dv_pool_clear(dv_pool *pool)
{
    g_clear_pointer(&pool->containers, g_ptr_array_unref);
    g_clear_pointer(&pool->references, g_ptr_array_unref);
    dv_arena_clear(&pool->arena);
}

const char *dv_pool_root_key(dv_pool *pool, const char *key)
{
    if (g_strcmp0(key, pool->alias) != 0)
        return key;
    pool->alias_used = true;
    return pool->root;
}

const char **dv_pool_keys(dv_pool *pool, const GPtrArray *keys)
{
    const char **copy = dv_arena_new(&pool->arena, const char *, keys->len + 1);
    for (size_t i = 0; i < keys->len; i++)
        copy[i] = keys->pdata[i];
    return copy;
}

dv_value *dv_value_new(dv_pool *pool, dv_value_kind kind, dv_origin origin)
{
    dv_value *value = dv_arena_new(&pool->arena, dv_value, 1);
    value->kind = kind;
    value->origin = origin;
    if (kind == DV_VALUE_OBJECT)
        value->members = g_hash_table_new(g_str_hash, g_str_equal);
    if (kind == DV_VALUE_OBJECT || kind == DV_VALUE_LIST || kind == DV_VALUE_CONCATENATION) {
        value->items = g_ptr_array_new();
        if (!pool->containers)
            pool->containers = g_ptr_array_new_with_free_func(free_container);
        g_ptr_array_add(pool->containers, value);
    }
    return value;
}

dv_value *dv_value_scalar(dv_pool *pool, dv_value_kind kind, dv_slice text, dv_origin origin)
{
    dv_value *value = dv_value_new(pool, kind, origin);
    value->text = (dv_slice){dv_arena_copy(&pool->arena, text), text.size};
    return value;
}

/* Keeps the chain flat, so that what a self-reference looks back at is always one `under`. */
dv_value *dv_value_stack(dv_pool *pool, dv_value *over, dv_value *under)
{
    if (!under || over->kind < DV_VALUE_OBJECT)
        return over;
    dv_value *top = NULL;
    dv_value **link = &top;
    while (over) {
        bool chained = over->kind == DV_VALUE_MERGE;
        dv_value *merge = dv_value_new(pool, DV_VALUE_MERGE, over->origin);
        merge->over = chained ? over->over : over;
        merge->under = under;
        *link = merge;
        link = &merge->under;
        over = chained ? over->under : NULL;
    }
    return top;
}

dv_value *dv_value_nest(dv_pool *pool, const char *const *keys, dv_value *value)
{
    for (size_t i = g_strv_length((char **)keys); i-- > 0;) {
        dv_value *object = dv_value_new(pool, DV_VALUE_OBJECT, value->origin);
        dv_object_set(object, keys[i], value);
        value = object;
    }
    return value;
}

dv_value *dv_value_with(dv_pool *pool, const dv_value *tree, const char *const *keys,
                        dv_value *value)
{
    if (!*keys)
        return value;
    dv_value *copy = dv_value_new(pool, DV_VALUE_OBJECT, value->origin);
    if (tree && tree->kind == DV_VALUE_OBJECT)
        dv_object_assign_all(pool, copy, tree);
    dv_object_set(copy, dv_arena_copy(&pool->arena, dv_slice_of(*keys)),
                  dv_value_with(pool, dv_object_get(tree, *keys), keys + 1, value));
    return copy;
}

dv_value *dv_object_get(const dv_value *object, const char *key)
{
    if (!object || object->kind != DV_VALUE_OBJECT)
        return NULL;
    return g_hash_table_lookup(object->members, key);
}

dv_value *dv_object_find(const dv_value *object, const char *const *keys)
{
    for (; *keys; keys++)
        object = dv_object_get(object, *keys);
    return (dv_value *)object;
}

void dv_object_set(dv_value *object, const char *key, dv_value *value)
{
    if (g_hash_table_insert(object->members, (char *)key, value))
        g_ptr_array_add(object->items, (char *)key);
}

void dv_object_assign(dv_pool *pool, dv_value *object, const char *key, dv_value *value)
{
    dv_value *old = dv_object_get(object, key);
    dv_value *latest = old && old->kind == DV_VALUE_MERGE ? old->over : old;
    if (latest && latest->kind == DV_VALUE_OBJECT && value->kind == DV_VALUE_OBJECT &&
        !value->sealed)
        dv_object_assign_all(pool, latest, value);
    else
        dv_object_set(object, key, dv_value_stack(pool, value, old));
}

void dv_object_assign_all(dv_pool *pool, dv_value *object, const dv_value *later)
{
    for (size_t i = 0; i < later->items->len; i++) {
        const char *key = dv_object_key(later, i);
        dv_object_assign(pool, object, key, dv_object_get(later, key));
    }
}

static int compare_indexes(const void *a, const void *b)
{
    uint64_t first = g_ascii_strtoull(*(const char *const *)a, NULL, 10);
    uint64_t second = g_ascii_strtoull(*(const char *const *)b, NULL, 10);
    return (first > second) - (first < second);
}

dv_value *dv_value_as_list(dv_pool *pool, dv_value *value)
{
    if (value->kind != DV_VALUE_OBJECT)
        return value->kind == DV_VALUE_LIST ? value : NULL;
    dv_value *list = dv_value_new(pool, DV_VALUE_LIST, value->origin);
    for (size_t i = 0; i < value->items->len; i++)
        if (g_ascii_string_to_unsigned(dv_object_key(value, i), 10, 0, G_MAXINT, NULL, NULL))
            g_ptr_array_add(list->items, value->items->pdata[i]);
    g_ptr_array_sort(list->items, compare_indexes);
    for (size_t i = 0; i < list->items->len; i++)
        list->items->pdata[i] = dv_object_get(value, list->items->pdata[i]);
    return list->items->len > 0 ? list : NULL;
}
