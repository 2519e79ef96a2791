/* Where nodes listen. All text lives in the arena that is given. */
#pragma once

#include <netinet/in.h>

#include "core/arena.h"
#include "core/error.h"

#define DV_CQL_PORT 9042

typedef struct dv_cql_endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    const char *host;        /* The name or address that its certificate must have. */
    const char *server_name; /* What a proxy at that address knows it by. NULL with no proxy. */
    const char *label;       /* For messages. */
} dv_cql_endpoint;

/* Zeroed is empty. */
typedef struct dv_cql_endpoints {
    dv_cql_endpoint *items;
    size_t count;
} dv_cql_endpoints;

typedef struct dv_cql_place_name {
    const char *host;
    unsigned port;
    const char *label;
} dv_cql_place_name;

/* Takes HOST, HOST:PORT, a bare IPv6 address, or one in brackets. */
bool dv_cql_split_place(const char *text, unsigned default_port, dv_cql_place_name *name,
                        dv_arena *arena);
/* Adds every address of the name. */
bool dv_cql_resolve(const dv_cql_place_name *name, dv_cql_endpoints *found, dv_arena *arena,
                    dv_error *err);
void dv_cql_add_endpoint(dv_cql_endpoints *list, dv_cql_endpoint endpoint, dv_arena *arena);
/* The one that has the same address and port, or NULL. */
const dv_cql_endpoint *dv_cql_find_endpoint(const dv_cql_endpoints *list,
                                            const dv_cql_endpoint *endpoint);

/* From the 4 or 16 bytes of an address. */
dv_cql_endpoint dv_cql_endpoint_at(dv_slice address, unsigned port, dv_arena *arena);
/* The node with this name, by way of the proxy that `proxy` leads to. */
dv_cql_endpoint dv_cql_endpoint_behind(const dv_cql_endpoint *proxy, const char *server_name,
                                       dv_arena *arena);
/* The 4 or 16 bytes. */
dv_slice dv_cql_endpoint_address(const dv_cql_endpoint *endpoint);
unsigned dv_cql_endpoint_port(const dv_cql_endpoint *endpoint);
