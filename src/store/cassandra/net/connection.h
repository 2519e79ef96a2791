/* One connection to one node: the handshake, then many requests at once. It never calls its owner
 * back: requests that have ended go on a queue, and a failure waits to be asked for. */
#pragma once

#include <uv.h>

#include "store/cassandra/net/access.h"
#include "store/cassandra/net/request.h"

typedef struct dv_cql_connection dv_cql_connection;

/* What the connections of one thread share. */
typedef struct dv_cql_network {
    uv_loop_t loop;
    const dv_cql_access *access;
    GQueue ended;
    /* Microseconds spent in the loop. Time that the thread spends elsewhere is no node's fault. */
    int64_t clock;
} dv_cql_network;

dv_cql_connection *dv_cql_connect(dv_cql_network *network, const dv_cql_endpoint *endpoint);
/* Ends its requests as DV_CQL_LOST or DV_CQL_UNSENT. The loop's next turn frees it. */
void dv_cql_disconnect(dv_cql_connection *connection);

void dv_cql_connection_send(dv_cql_connection *connection, dv_cql_request *request);
/* Sends what has gathered, and applies the time limits. */
void dv_cql_connection_tend(dv_cql_connection *connection);

bool dv_cql_connection_is_ready(const dv_cql_connection *connection);
size_t dv_cql_connection_load(const dv_cql_connection *connection);
/* NULL while it works. */
const char *dv_cql_connection_failure(const dv_cql_connection *connection);
bool dv_cql_connection_refused_version(const dv_cql_connection *connection);
