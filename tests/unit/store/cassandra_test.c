/* What a real node cannot be made to show. */
#include "store/cassandra/cluster/ring.h"
#include "store/cassandra/write/pace.h"

static void test_pace_falls_and_rises(void)
{
    dv_cql_pace pace = dv_cql_pace_start(100);
    for (int i = 0; i < 1000; i++)
        dv_cql_pace_answered(&pace, pace.limit, 1000);
    g_assert_cmpuint(pace.limit, ==, 100);
    for (size_t in_flight = 100; in_flight > 0; in_flight--)
        dv_cql_pace_overloaded(&pace, in_flight);
    g_assert_cmpuint(pace.limit, ==, 50);
    for (int i = 0; i < 1000; i++)
        dv_cql_pace_answered(&pace, pace.limit, 900000);
    g_assert_cmpuint(pace.limit, ==, 1);
    for (int i = 0; i < 1000; i++)
        dv_cql_pace_answered(&pace, pace.limit, 2000);
    g_assert_cmpuint(pace.limit, ==, 100);
}

static dv_cell text(const char *bytes)
{
    return dv_bytes_cell(DV_TEXT, bytes, strlen(bytes));
}

static void test_replicas_spread_over_racks(void)
{
    dv_cql_node nodes[] = {{.datacenter = "east", .rack = "a"},
                           {.datacenter = "east", .rack = "a"},
                           {.datacenter = "east", .rack = "b"},
                           {.datacenter = "west", .rack = "a"}};
    dv_cql_mark marks[] = {{10, 0}, {20, 1}, {30, 3}, {40, 2}};
    dv_cql_ring ring = {.nodes = nodes, .node_count = 4, .marks = marks, .mark_count = 4};
    dv_cell pairs[] = {text("class"), text("NetworkTopologyStrategy"),
                       text("east"),  text("2"),
                       text("west"),  text("3")};
    dv_arena arena = {0};
    dv_cql_placement placement =
        dv_cql_place(&ring, &(dv_cell){.tag = DV_PAIRS, .size = 6, .items = pairs}, &arena);
    const size_t expected[][3] = {{0, 2, 3}, {1, 2, 3}, {0, 2, 3}, {0, 2, 3}};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        g_assert_cmpmem(placement.of_range[i]->nodes, placement.of_range[i]->count * sizeof(size_t),
                        expected[i], sizeof expected[i]);
    g_assert_cmpuint(placement.set_count, ==, 2);
    g_assert_cmpuint(dv_cql_range_of(&ring, 20), ==, 1);
    g_assert_cmpuint(dv_cql_range_of(&ring, 41), ==, 0);
    dv_arena_clear(&arena);
}

/* Returns whether the body arrived. */
static bool carry(dv_cql_compression compression, dv_slice body, size_t flipped, dv_error *err)
{
    dv_cql_framing framing = {.version = 5};
    dv_cql_framing_start(&framing, compression);
    dv_buffer envelope = {0};
    dv_cql_put_envelope(&framing, 7, DV_CQL_RESULT, body, &envelope);
    envelope.data[0] = (char)0x85;
    dv_cql_frame(&framing, dv_buffer_slice(&envelope), &framing.received);
    if (flipped < framing.received.size)
        framing.received.data[flipped] ^= 1;
    dv_cql_envelope found;
    bool arrived = dv_cql_next_envelope(&framing, &found, err);
    g_assert_true(!arrived || dv_slice_equal(found.body, body));
    dv_buffer_clear(&envelope);
    dv_cql_framing_clear(&framing);
    return arrived;
}

static void test_damaged_segments_are_noticed(void)
{
    g_autofree char *bytes = g_strnfill(300000, 'x');
    for (int compression = DV_CQL_UNCOMPRESSED; compression <= DV_CQL_LZ4; compression++) {
        dv_error err = {0};
        g_assert_true(carry(compression, dv_slice_of(bytes), SIZE_MAX, &err));
        for (size_t flipped = 0; flipped < 64; flipped++) {
            err.fault = DV_NO_FAULT;
            g_assert_false(carry(compression, dv_slice_of(bytes), flipped, &err));
            g_assert_cmpint(err.fault, ==, DV_FATAL);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cassandra/pace", test_pace_falls_and_rises);
    g_test_add_func("/cassandra/racks", test_replicas_spread_over_racks);
    g_test_add_func("/cassandra/segments", test_damaged_segments_are_noticed);
    return g_test_run();
}
