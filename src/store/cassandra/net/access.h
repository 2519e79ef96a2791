/* All that it takes to connect to a node. Immutable once the store is open. */
#pragma once

#include "store/cassandra/net/endpoint.h"
#include "store/cassandra/net/tls.h"
#include "store/cassandra/protocol/frame.h"

typedef struct dv_cql_access {
    int version;
    dv_cql_compression compression;
    const char *username, *password, *authorization_id; /* Each may be NULL. */
    dv_cql_trust *trust;                                /* NULL without TLS. */
    size_t max_streams;
    /* In microseconds; 0 for none. */
    int64_t connect_timeout, handshake_timeout, request_timeout;
    int64_t heartbeat_interval, heartbeat_timeout;
} dv_cql_access;
