/* All that it takes to connect to a node. Immutable once the store is open. */
#pragma once

#include <netinet/in.h>

#include "store/cassandra/net/tls.h"
#include "store/cassandra/protocol/frame.h"

typedef struct dv_cql_endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    const char *host;  /* The name or address that its certificate must have. */
    const char *label; /* For messages. */
} dv_cql_endpoint;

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
