/* Which nodes hold each range, by the server's own rules. */
#include "store/cassandra/cluster/ring.h"

/* Copies that one datacenter keeps, or the whole cluster. */
typedef struct quota {
    const char *datacenter; /* NULL: any node, on any rack. */
    size_t copies;
    size_t rack_repeats; /* Copies that must share a rack, for lack of racks. */
} quota;

static bool counts_for(const quota *quota, const dv_cql_node *node)
{
    return !quota->datacenter || strcmp(quota->datacenter, node->datacenter) == 0;
}

static quota make_quota(const dv_cql_ring *ring, const char *datacenter, size_t copies)
{
    quota quota = {.datacenter = datacenter};
    g_autoptr(GHashTable) racks = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < ring->node_count; i++) {
        if (counts_for(&quota, &ring->nodes[i])) {
            quota.copies += quota.copies < copies;
            g_hash_table_add(racks, (void *)ring->nodes[i].rack);
        }
    }
    size_t rack_count = datacenter ? g_hash_table_size(racks) : 0;
    quota.rack_repeats = quota.copies - MIN(quota.copies, rack_count);
    return quota;
}

static GArray *read_quotas(const dv_cql_ring *ring, const dv_cell *replication, dv_arena *arena)
{
    GArray *quotas = g_array_new(FALSE, FALSE, sizeof(quota));
    for (size_t i = 0; replication->tag == DV_PAIRS && i < replication->size; i += 2) {
        const char *name = dv_cql_cell_text(&replication->items[i], arena);
        size_t copies =
            g_ascii_strtoull(dv_cql_cell_text(&replication->items[i + 1], arena), NULL, 10);
        quota quota = make_quota(ring, strcmp(name, "replication_factor") ? name : NULL, copies);
        if (quota.copies > 0)
            g_array_append_val(quotas, quota);
    }
    return quotas;
}

static void choose_replicas(const dv_cql_ring *ring, size_t range, quota quota, GArray *chosen)
{
    size_t first = chosen->len;
    for (size_t step = 0; step < ring->mark_count && chosen->len - first < quota.copies; step++) {
        size_t index = ring->marks[(range + step) % ring->mark_count].node;
        const dv_cql_node *node = &ring->nodes[index];
        bool taken = false, rack_taken = false;
        for (size_t i = first; i < chosen->len; i++) {
            size_t other = g_array_index(chosen, size_t, i);
            taken |= other == index;
            rack_taken |= strcmp(ring->nodes[other].rack, node->rack) == 0;
        }
        if (taken || !counts_for(&quota, node) || (rack_taken && quota.rack_repeats == 0))
            continue;
        quota.rack_repeats -= rack_taken;
        g_array_append_val(chosen, index);
    }
}

static int compare_indexes(const void *a, const void *b)
{
    size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

static const dv_cql_replicas *intern(GHashTable *sets, GArray *chosen, dv_arena *arena)
{
    g_array_sort(chosen, compare_indexes);
    dv_slice bytes = {chosen->len ? chosen->data : "", chosen->len * sizeof(size_t)};
    g_autoptr(GBytes) key = g_bytes_new(bytes.data, bytes.size);
    dv_cql_replicas *set = g_hash_table_lookup(sets, key);
    if (!set) {
        set = dv_arena_new(arena, dv_cql_replicas, 1);
        *set = (dv_cql_replicas){(const void *)dv_arena_copy(arena, bytes), chosen->len,
                                 g_hash_table_size(sets)};
        g_hash_table_insert(sets, g_steal_pointer(&key), set);
    }
    return set;
}

dv_cql_placement dv_cql_place(const dv_cql_ring *ring, const dv_cell *replication, dv_arena *arena)
{
    g_autoptr(GArray) quotas = read_quotas(ring, replication, arena);
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GHashTable) sets =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    const dv_cql_replicas **of_range =
        dv_arena_new(arena, const dv_cql_replicas *, ring->mark_count);
    for (size_t range = 0; range < ring->mark_count; range++) {
        g_array_set_size(chosen, 0);
        for (size_t i = 0; i < quotas->len; i++)
            choose_replicas(ring, range, g_array_index(quotas, quota, i), chosen);
        of_range[range] = intern(sets, chosen, arena);
    }
    return (dv_cql_placement){of_range, g_hash_table_size(sets)};
}
