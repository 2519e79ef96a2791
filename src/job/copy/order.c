#include "job/copy/order.h"

typedef struct node {
    const char *name;
    size_t waits_for; /* References to tables that have no place yet. */
    GSList *referrers;
    bool placed;
} node;

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void place(node *first, GPtrArray *tables)
{
    GQueue ready = G_QUEUE_INIT;
    first->placed = true;
    for (node *next = first; next; next = g_queue_pop_head(&ready)) {
        g_ptr_array_add(tables, g_strdup(next->name));
        for (const GSList *link = next->referrers; link; link = link->next) {
            node *referrer = link->data;
            if (--referrer->waits_for == 0 && !referrer->placed) {
                referrer->placed = true;
                g_queue_push_tail(&ready, referrer);
            }
        }
    }
}

static void order(node *nodes, size_t count, const GPtrArray *references, GPtrArray *tables,
                  dv_notes *notes)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (node *at = nodes; at < nodes + count; at++)
        g_hash_table_insert(by_name, (char *)at->name, at);
    for (size_t i = 0; i + 1 < references->len; i += 2) {
        node *from = g_hash_table_lookup(by_name, references->pdata[i]);
        node *to = g_hash_table_lookup(by_name, references->pdata[i + 1]);
        if (from && to && from != to) {
            from->waits_for++;
            to->referrers = g_slist_prepend(to->referrers, from);
        }
    }
    for (node *at = nodes; at < nodes + count; at++)
        if (!at->placed && at->waits_for == 0)
            place(at, tables);
    for (node *at = nodes; at < nodes + count; at++) {
        if (at->placed)
            continue;
        dv_note(notes, DV_WARNING,
                "the foreign keys run in a circle, so %s comes before a table that it refers to",
                at->name);
        place(at, tables);
    }
    for (node *at = nodes; at < nodes + count; at++)
        g_slist_free(at->referrers);
}

bool dv_tables_in_order(const dv_context *context, dv_store *store, GPtrArray *tables,
                        dv_error *err)
{
    const char *pattern = dv_setting_text(context->settings, "schema.table");
    if (!pattern || !strpbrk(pattern, "*?") || !store->driver->list_tables)
        return true;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) references = g_ptr_array_new_with_free_func(g_free);
    if (!store->driver->list_tables(store, dv_setting_text(context->settings, "schema.keyspace"),
                                    names, references, err))
        return false;
    if (g_ptr_array_find_with_equal_func(names, pattern, g_str_equal, NULL))
        return true;
    g_ptr_array_sort(names, compare_names);
    g_autofree node *nodes = g_new0(node, names->len + 1);
    size_t count = 0;
    for (size_t i = 0; i < names->len; i++)
        if (g_pattern_match_simple(pattern, names->pdata[i]) &&
            !g_str_has_prefix(names->pdata[i], "_davit_"))
            nodes[count++].name = names->pdata[i];
    order(nodes, count, references, tables, context->notes);
    return count > 0 || dv_fail(err, "no table fits the pattern %s in schema.table (-t)", pattern);
}
