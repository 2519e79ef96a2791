/* The nodes and the tokens that they own, as they are when the run starts. A ring that changes
 * later costs a hop and nothing else, since any node can pass a request on. */
#pragma once

#include "store/cassandra/cluster/control.h"
#include "store/cassandra/cluster/token.h"

typedef struct dv_cql_node {
    dv_cql_endpoint endpoint;
    const char *datacenter, *rack;
    const dv_cell *tokens;
} dv_cql_node;

/* The end of a range, which starts after the mark before it. The first range wraps round. */
typedef struct dv_cql_mark {
    dv_cql_token token;
    size_t node;
} dv_cql_mark;

typedef struct dv_cql_ring {
    const dv_cql_partitioner *partitioner;
    dv_cql_node *nodes; /* Those that get requests, all in the local datacenter, come first. */
    size_t node_count, local_count;
    dv_cql_endpoint *local; /* Their endpoints. */
    dv_cql_mark *marks;     /* In order; never none. */
    size_t mark_count;
} dv_cql_ring;

/* Where a keyspace keeps its data. */
typedef struct dv_cql_placement {
    const dv_cql_replicas **of_range;
    size_t set_count;
} dv_cql_placement;

/* Everything lives in the control's arena. */
bool dv_cql_read_ring(dv_cql_ring *ring, dv_cql_control *control, dv_error *err);
size_t dv_cql_range_of(const dv_cql_ring *ring, dv_cql_token token);

/* `replication` is the keyspace's map in system_schema. */
dv_cql_placement dv_cql_place(const dv_cql_ring *ring, const dv_cell *replication, dv_arena *arena);
