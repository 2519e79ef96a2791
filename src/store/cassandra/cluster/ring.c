#include "store/cassandra/cluster/ring.h"

#include "codec/hex.h"

/* The columns of every query here. */
enum {
    DATACENTER,
    RACK,
    TOKENS,
    HOST_ID,
    ADDRESS,
    FALLBACK_ADDRESS,
    PORT
};
enum {
    PARTITIONER = ADDRESS
};

static dv_cql_node node_of(const dv_cell *row, dv_cql_endpoint endpoint, dv_arena *arena)
{
    return (dv_cql_node){endpoint, dv_cql_cell_text(&row[DATACENTER], arena),
                         dv_cql_cell_text(&row[RACK], arena), &row[TOKENS]};
}

static bool is_reachable_address(const dv_cell *cell)
{
    static const char any[16];
    return cell->tag == DV_INET && memcmp(cell->bytes, any, cell->size) != 0;
}

static dv_cql_endpoint behind_proxy(const dv_cql_endpoint *proxy, const dv_cell *id,
                                    dv_arena *arena)
{
    char text[sizeof "00000000-0000-0000-0000-000000000000"];
    *dv_put_uuid(text, id->bytes) = '\0';
    return dv_cql_endpoint_behind(proxy, text, arena);
}

/* Passes over a row that is not a whole node's, such as one that has left. */
static bool add_peer(dv_cql_ring *ring, const dv_cql_control *control, const dv_cell *row,
                     bool has_port, dv_error *err)
{
    const dv_cql_contact *contact = control->contact;
    const dv_cql_endpoint *self = &ring->nodes[0].endpoint;
    const dv_cell *address = &row[is_reachable_address(&row[ADDRESS]) ? ADDRESS : FALLBACK_ADDRESS];
    if (row[TOKENS].tag != DV_ITEMS ||
        (contact->is_cloud ? row[HOST_ID].tag != DV_UUID : !is_reachable_address(address)))
        return true;
    dv_cql_endpoint endpoint;
    if (contact->is_cloud) {
        endpoint = behind_proxy(self, &row[HOST_ID], control->arena);
    } else {
        unsigned port = has_port && row[PORT].tag == DV_INT ? (unsigned)row[PORT].integer
                                                            : dv_cql_endpoint_port(self);
        endpoint = dv_cql_endpoint_at(dv_cell_slice(address), port, control->arena);
        if (!dv_cql_translate(&contact->reach, &endpoint, control->arena, err))
            return false;
        /* A peer that is also a contact point keeps the name that the user knows it by. */
        const dv_cql_endpoint *known = dv_cql_find_endpoint(&contact->points, &endpoint);
        endpoint = known ? *known : endpoint;
    }
    ring->nodes[ring->node_count++] = node_of(row, endpoint, control->arena);
    return true;
}

static bool select_peers(dv_cql_control *control, dv_cql_result *peers, dv_error *err)
{
    dv_error ignored;
    return dv_cql_select(
               control, peers, &ignored,
               "SELECT data_center, rack, tokens, host_id, native_address, peer, native_port "
               "FROM system.peers_v2") ||
           dv_cql_select(
               control, peers, err,
               "SELECT data_center, rack, tokens, host_id, rpc_address, peer FROM system.peers");
}

static bool read_nodes(dv_cql_ring *ring, dv_cql_control *control, dv_error *err)
{
    dv_arena *arena = control->arena;
    dv_cql_result local, peers;
    if (!dv_cql_select(control, &local, err,
                       "SELECT data_center, rack, tokens, host_id, partitioner FROM system.local"))
        return false;
    size_t asked = control->request.node;
    if (!select_peers(control, &peers, err))
        return false;
    const dv_cql_endpoint *self = &control->contact->points.items[asked];
    if (local.count != 1 || local.width <= PARTITIONER || peers.width <= FALLBACK_ADDRESS ||
        control->request.node != asked)
        return dv_fail(err, "%s did not describe its cluster; try again", self->label);
    const char *partitioner = dv_cql_cell_text(&local.cells[PARTITIONER], arena);
    ring->partitioner = dv_cql_partitioner_named(partitioner);
    if (!ring->partitioner)
        return dv_fail(err, "the cluster uses %s, which davit does not support", partitioner);

    ring->nodes = dv_arena_new(arena, dv_cql_node, peers.count + 1);
    const dv_cell *id = &local.cells[HOST_ID];
    bool by_id = control->contact->is_cloud && id->tag == DV_UUID;
    ring->nodes[ring->node_count++] =
        node_of(local.cells, by_id ? behind_proxy(self, id, arena) : *self, arena);
    for (size_t i = 0; i < peers.count; i++)
        if (!add_peer(ring, control, dv_cql_result_row(&peers, i), peers.width > PORT, err))
            return false;
    return true;
}

static bool refuse_datacenter(const dv_cql_ring *ring, const char *datacenter, dv_error *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < ring->node_count; i++)
        if (g_hash_table_add(seen, (void *)ring->nodes[i].datacenter))
            g_string_append_printf(names, "%s%s", i ? ", " : "", ring->nodes[i].datacenter);
    return dv_fail(err, "the cluster has no datacenter %s; set -dc to one of: %s", datacenter,
                   names->str);
}

static bool choose_local(dv_cql_ring *ring, const dv_cql_contact *contact, dv_arena *arena,
                         dv_error *err)
{
    const char *datacenter = contact->datacenter ? contact->datacenter : ring->nodes[0].datacenter;
    bool exists = false;
    ring->local = dv_arena_new(arena, dv_cql_endpoint, ring->node_count);
    for (size_t i = 0; i < ring->node_count; i++) {
        dv_cql_node node = ring->nodes[i];
        bool is_local = strcmp(node.datacenter, datacenter) == 0;
        exists |= is_local;
        if (!is_local || !dv_cql_may_use(&contact->reach, &node.endpoint))
            continue;
        ring->nodes[i] = ring->nodes[ring->local_count];
        ring->nodes[ring->local_count] = node;
        ring->local[ring->local_count++] = node.endpoint;
    }
    if (!exists)
        return refuse_datacenter(ring, datacenter, err);
    return ring->local_count > 0 ||
           dv_fail(err,
                   "-allow and -deny leave no node of datacenter %s; they match by address "
                   "and port, such as %s",
                   datacenter, ring->nodes[0].endpoint.label);
}

static int compare_marks(const void *a, const void *b)
{
    dv_cql_token x = ((const dv_cql_mark *)a)->token, y = ((const dv_cql_mark *)b)->token;
    return (x > y) - (x < y);
}

static size_t token_count(const dv_cql_node *node)
{
    return node->tokens->tag == DV_ITEMS ? node->tokens->size : 0;
}

static bool read_marks(dv_cql_ring *ring, dv_arena *arena, dv_error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < ring->node_count; i++)
        count += token_count(&ring->nodes[i]);
    /* A token needs more alignment than an arena gives. */
    char *memory = dv_arena_alloc(arena, (count + 1) * sizeof(dv_cql_mark));
    ring->marks = (dv_cql_mark *)(memory + -(uintptr_t)memory % _Alignof(dv_cql_mark));
    for (size_t node = 0; node < ring->node_count; node++) {
        for (size_t i = 0; i < token_count(&ring->nodes[node]); i++) {
            const dv_cell *text = &ring->nodes[node].tokens->items[i];
            dv_cql_mark *mark = &ring->marks[ring->mark_count++];
            mark->node = node;
            if (text->tag != DV_TEXT ||
                !dv_cql_parse_token(ring->partitioner, dv_cell_slice(text), &mark->token))
                return dv_fail(err, "cannot read a token of %s", ring->nodes[node].endpoint.label);
        }
    }
    qsort(ring->marks, count, sizeof *ring->marks, compare_marks);
    return count > 0 || dv_fail(err, "no node of the cluster owns any data yet");
}

bool dv_cql_read_ring(dv_cql_ring *ring, dv_cql_control *control, dv_error *err)
{
    return read_nodes(ring, control, err) &&
           choose_local(ring, control->contact, control->arena, err) &&
           read_marks(ring, control->arena, err);
}

size_t dv_cql_range_of(const dv_cql_ring *ring, dv_cql_token token)
{
    size_t low = 0, high = ring->mark_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ring->marks[middle].token < token)
            low = middle + 1;
        else
            high = middle;
    }
    return low == ring->mark_count ? 0 : low;
}
