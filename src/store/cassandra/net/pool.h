/* One thread's connections to a set of nodes. It picks a node for each request, moves on from one
 * that cannot be reached, takes it back when it returns, and prepares what a node has forgotten.
 * A request that a node may have carried out is never sent again. */
#pragma once

#include "core/notes.h"
#include "store/cassandra/net/access.h"
#include "store/cassandra/net/request.h"

typedef struct dv_cql_pool dv_cql_pool;

/* Borrows its arguments, and connects only when it must. Replicas past `count` are not used. */
dv_cql_pool *dv_cql_pool_new(const dv_cql_access *access, const dv_cql_endpoint *nodes,
                             size_t count, dv_error *err);
/* From now on it warns of a node that fails while others are left to take its requests. */
void dv_cql_pool_report_to(dv_cql_pool *pool, dv_notes *notes);
/* Drops pending requests without ending them. Accepts NULL. */
void dv_cql_pool_free(dv_cql_pool *pool);

/* The request goes out, and ends, only inside the calls below. */
void dv_cql_pool_submit(dv_cql_pool *pool, dv_cql_request *request);
/* Does what can be done at once, or with `wait`, waits a moment for something to happen. */
void dv_cql_pool_turn(dv_cql_pool *pool, bool wait);
/* Waits for a request to end. Fails only if the run is asked to stop, and then closes every
 * connection, which ends all requests. */
bool dv_cql_pool_await(dv_cql_pool *pool, dv_cql_request *request, dv_error *err);

/* Whether a node has said that it does not speak this version of the protocol. */
bool dv_cql_pool_refused_version(const dv_cql_pool *pool);
