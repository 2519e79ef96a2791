/* One request and its reply. A zeroed one is ready for use, and can be used again once ended. */
#pragma once

#include "store/cassandra/protocol/message.h"

/* The nodes that hold some data, as indexes of the cluster's. */
typedef struct dv_cql_replicas {
    const size_t *nodes;
    size_t count;
    size_t number; /* Among a keyspace's distinct sets. */
} dv_cql_replicas;

typedef struct dv_cql_request {
    dv_cql_opcode opcode;
    dv_buffer body;
    const dv_cql_replicas *replicas; /* NULL: the first node that is up. */
    const GPtrArray *statements;     /* Those that it may use, in case a node has forgotten one. */
    void (*ended)(struct dv_cql_request *request); /* May be NULL. */

    bool pending;
    dv_cql_status status;
    char message[512]; /* Unless DV_CQL_OK. A server's may quote the request's values. */
    dv_buffer reply;   /* A result, or what follows an error's message. */
    bool warned;
    size_t node; /* The last that was tried. */

    /* The pool's and the connection's. */
    GList link;
    int64_t submitted_at, sent_at;
    unsigned preparations;
    const dv_cql_statement *preparing; /* Where set, `detour` is sent in place of `body`. */
    dv_buffer detour;
} dv_cql_request;

static inline void dv_cql_request_clear(dv_cql_request *request)
{
    dv_buffer_clear(&request->body);
    dv_buffer_clear(&request->reply);
    dv_buffer_clear(&request->detour);
}

static inline void dv_cql_enqueue(GQueue *queue, dv_cql_request *request)
{
    request->link = (GList){.data = request};
    g_queue_push_tail_link(queue, &request->link);
}

static inline dv_cql_request *dv_cql_dequeue(GQueue *queue)
{
    GList *link = g_queue_pop_head_link(queue);
    return link ? link->data : NULL;
}
