#include "store/cassandra/cluster/ring.h"

/* The columns of every query here. */
enum {
    DATACENTER,
    RACK,
    TOKENS,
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

/* A peer that is also a contact point keeps the name that the user knows it by. */
static dv_cql_endpoint peer_endpoint(const dv_cql_contact *contact, dv_slice address, unsigned port,
                                     dv_arena *arena)
{
    for (size_t i = 0; i < contact->point_count; i++)
        if (dv_slice_equal(dv_cql_endpoint_address(&contact->points[i]), address) &&
            dv_cql_endpoint_port(&contact->points[i]) == port)
            return contact->points[i];
    return dv_cql_endpoint_at(address, port, arena);
}

static bool select_peers(dv_cql_control *control, dv_cql_result *peers, dv_error *err)
{
    dv_error ignored;
    return dv_cql_select(control, peers, &ignored,
                         "SELECT data_center, rack, tokens, native_address, peer, native_port "
                         "FROM system.peers_v2") ||
           dv_cql_select(control, peers, err,
                         "SELECT data_center, rack, tokens, rpc_address, peer FROM system.peers");
}

static bool read_nodes(dv_cql_ring *ring, dv_cql_control *control, dv_error *err)
{
    dv_arena *arena = control->arena;
    dv_cql_result local, peers;
    if (!dv_cql_select(control, &local, err,
                       "SELECT data_center, rack, tokens, partitioner FROM system.local"))
        return false;
    size_t asked = control->request.node;
    if (!select_peers(control, &peers, err))
        return false;
    const dv_cql_endpoint *self = &control->contact->points[asked];
    if (local.count != 1 || local.width <= PARTITIONER || peers.width <= FALLBACK_ADDRESS ||
        control->request.node != asked)
        return dv_fail(err, "%s did not describe its cluster; try again", self->label);
    const char *partitioner = dv_cql_cell_text(&local.cells[PARTITIONER], arena);
    ring->partitioner = dv_cql_partitioner_named(partitioner);
    if (!ring->partitioner)
        return dv_fail(err, "the cluster uses %s, which davit does not support", partitioner);

    ring->nodes = dv_arena_new(arena, dv_cql_node, peers.count + 1);
    ring->nodes[ring->node_count++] = node_of(local.cells, *self, arena);
    for (size_t i = 0; i < peers.count; i++) {
        const dv_cell *row = dv_cql_result_row(&peers, i);
        const dv_cell *address =
            &row[is_reachable_address(&row[ADDRESS]) ? ADDRESS : FALLBACK_ADDRESS];
        bool has_port = peers.width > PORT && row[PORT].tag == DV_INT;
        unsigned port = has_port ? (unsigned)row[PORT].integer : dv_cql_endpoint_port(self);
        if (is_reachable_address(address) && row[TOKENS].tag == DV_ITEMS)
            ring->nodes[ring->node_count++] = node_of(
                row, peer_endpoint(control->contact, dv_cell_slice(address), port, arena), arena);
    }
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

static bool choose_local(dv_cql_ring *ring, const char *datacenter, dv_arena *arena, dv_error *err)
{
    ring->local = dv_arena_new(arena, dv_cql_endpoint, ring->node_count);
    for (size_t i = 0; i < ring->node_count; i++) {
        dv_cql_node node = ring->nodes[i];
        if (strcmp(node.datacenter, datacenter) != 0)
            continue;
        ring->nodes[i] = ring->nodes[ring->local_count];
        ring->nodes[ring->local_count] = node;
        ring->local[ring->local_count++] = node.endpoint;
    }
    return ring->local_count > 0 || refuse_datacenter(ring, datacenter, err);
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

bool dv_cql_read_ring(dv_cql_ring *ring, dv_cql_control *control, const char *datacenter,
                      dv_error *err)
{
    return read_nodes(ring, control, err) &&
           choose_local(ring, datacenter ? datacenter : ring->nodes[0].datacenter, control->arena,
                        err) &&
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
