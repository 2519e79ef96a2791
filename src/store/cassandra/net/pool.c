#include "store/cassandra/net/pool.h"

#include "core/stop.h"
#include "store/cassandra/net/connection.h"

enum {
    TICK_MS = 100,
    FIRST_REST_US = 250000,
    LONGEST_REST_US = 4000000,
    SPARE_PREPARATIONS = 8,
};
#define NO_NODE SIZE_MAX

typedef struct node {
    dv_cql_connection *connection;
    int64_t failed_at; /* 0 while it is thought to be up. */
    int64_t rest;      /* How long to leave it alone after that. */
    char *failure;
} node;

struct dv_cql_pool {
    dv_cql_network network;
    uv_timer_t tick;
    const dv_cql_endpoint *endpoints;
    node *nodes;
    dv_notes *notes; /* May be NULL. */
    size_t count, turn;
    int64_t idle_since;
    bool refused_version;
};

static void on_tick(uv_timer_t *tick)
{
    uv_stop(tick->loop);
}

dv_cql_pool *dv_cql_pool_new(const dv_cql_access *access, const dv_cql_endpoint *nodes,
                             size_t count, dv_error *err)
{
    dv_cql_pool *pool = g_new0(dv_cql_pool, 1);
    int status = uv_loop_init(&pool->network.loop);
    if (status < 0) {
        dv_fail(err, "cannot start an event loop: %s", uv_strerror(status));
        g_free(pool);
        return NULL;
    }
    pool->network.access = access;
    pool->endpoints = nodes;
    pool->nodes = g_new0(node, count);
    pool->count = count;
    uv_timer_init(&pool->network.loop, &pool->tick);
    uv_timer_start(&pool->tick, on_tick, TICK_MS, TICK_MS);
    return pool;
}

void dv_cql_pool_report_to(dv_cql_pool *pool, dv_notes *notes)
{
    pool->notes = notes;
}

static void disconnect_all(dv_cql_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        g_clear_pointer(&pool->nodes[i].connection, dv_cql_disconnect);
    for (dv_cql_request *request; (request = dv_cql_dequeue(&pool->network.ended));)
        request->pending = false;
}

void dv_cql_pool_free(dv_cql_pool *pool)
{
    if (!pool)
        return;
    disconnect_all(pool);
    for (size_t i = 0; i < pool->count; i++)
        g_free(pool->nodes[i].failure);
    uv_close((uv_handle_t *)&pool->tick, NULL);
    uv_run(&pool->network.loop, UV_RUN_DEFAULT);
    uv_loop_close(&pool->network.loop);
    g_free(pool->nodes);
    g_free(pool);
}

static dv_cql_connection *connection_to(dv_cql_pool *pool, size_t index)
{
    node *node = &pool->nodes[index];
    if (!node->connection)
        node->connection = dv_cql_connect(&pool->network, &pool->endpoints[index]);
    return node->connection;
}

/* A node that is down is tried again now and then, with no request waiting on the attempt. */
static bool is_up(dv_cql_pool *pool, size_t index, int64_t now)
{
    const node *node = &pool->nodes[index];
    if (node->failed_at && now - node->failed_at > node->rest)
        connection_to(pool, index);
    return !node->failed_at;
}

static size_t least_busy_replica(dv_cql_pool *pool, const dv_cql_replicas *replicas, int64_t now)
{
    size_t best = NO_NODE, best_load = SIZE_MAX;
    for (size_t i = 0; i < replicas->count; i++) {
        size_t index = replicas->nodes[(i + pool->turn) % replicas->count];
        if (index >= pool->count || !is_up(pool, index, now))
            continue;
        const dv_cql_connection *connection = pool->nodes[index].connection;
        size_t load = connection ? dv_cql_connection_load(connection) : 0;
        if (load < best_load) {
            best = index;
            best_load = load;
        }
    }
    return best;
}

static size_t choose_node(dv_cql_pool *pool, const dv_cql_request *request)
{
    int64_t now = request->submitted_at;
    size_t first = request->replicas ? ++pool->turn : 0;
    size_t best = request->replicas ? least_busy_replica(pool, request->replicas, now) : NO_NODE;
    for (size_t i = 0; i < pool->count && best == NO_NODE; i++)
        if (is_up(pool, (first + i) % pool->count, now))
            best = (first + i) % pool->count;
    /* With all nodes down, each gets one more chance, all at the same time. */
    bool all_down = best == NO_NODE;
    for (size_t i = 0; i < pool->count && all_down; i++)
        if (pool->nodes[i].failed_at < request->submitted_at && connection_to(pool, i))
            best = MIN(best, i);
    return best;
}

static void end(dv_cql_request *request)
{
    request->pending = false;
    if (request->ended)
        request->ended(request);
}

static bool route(dv_cql_pool *pool, dv_cql_request *request)
{
    size_t index = choose_node(pool, request);
    if (index == NO_NODE)
        return false;
    request->node = index;
    dv_cql_connection_send(connection_to(pool, index), request);
    return true;
}

void dv_cql_pool_submit(dv_cql_pool *pool, dv_cql_request *request)
{
    request->pending = true;
    request->preparing = NULL;
    request->preparations = 0;
    request->submitted_at = g_get_monotonic_time();
    if (!route(pool, request)) {
        request->status = DV_CQL_UNSENT;
        dv_cql_enqueue(&pool->network.ended, request);
    }
}

static void end_unsent(const dv_cql_pool *pool, dv_cql_request *request)
{
    request->status = DV_CQL_UNSENT;
    g_strlcpy(request->message, "cannot connect to Cassandra", sizeof request->message);
    for (size_t i = 0; i < pool->count; i++) {
        g_strlcat(request->message, i == 0 ? " at " : "; nor at ", sizeof request->message);
        g_strlcat(request->message, pool->nodes[i].failure, sizeof request->message);
    }
    end(request);
}

static bool start_preparing(dv_cql_pool *pool, dv_cql_request *request)
{
    const GPtrArray *known = request->statements;
    if (!known || request->preparations++ > known->len + SPARE_PREPARATIONS)
        return false;
    dv_slice id = dv_wire_string(&(dv_wire){.rest = dv_buffer_slice(&request->reply)});
    for (size_t i = 0; i < known->len; i++) {
        const dv_cql_statement *statement = known->pdata[i];
        if (dv_slice_equal(statement->id, id)) {
            request->preparing = statement;
            request->detour.size = 0;
            dv_cql_put_prepare(&request->detour, statement->text, pool->network.access->version);
            return true;
        }
    }
    return false;
}

static void settle(dv_cql_pool *pool, dv_cql_request *request)
{
    bool was_preparing = g_steal_pointer(&request->preparing) != NULL;
    dv_cql_status status = request->status;
    if (status == DV_CQL_UNSENT || (was_preparing && status == DV_CQL_LOST)) {
        if (!route(pool, request))
            end_unsent(pool, request);
    } else if ((was_preparing && status == DV_CQL_OK) ||
               (status == DV_CQL_UNPREPARED && start_preparing(pool, request))) {
        dv_cql_connection_send(connection_to(pool, request->node), request);
    } else {
        if (was_preparing)
            request->status = dv_cql_is_transient(status) ? DV_CQL_OVERLOADED : DV_CQL_STALE;
        end(request);
    }
}

static void tend(dv_cql_pool *pool, size_t index)
{
    node *node = &pool->nodes[index];
    if (!node->connection)
        return;
    dv_cql_connection_tend(node->connection);
    const char *failure = dv_cql_connection_failure(node->connection);
    if (failure) {
        g_free(node->failure);
        node->failure = g_strdup_printf("%s: %s", pool->endpoints[index].label, failure);
        if (!node->failed_at && pool->count > 1)
            dv_note(pool->notes, DV_WARNING, "Passing over the node at %s", node->failure);
        node->rest = node->failed_at ? MIN(2 * node->rest, LONGEST_REST_US) : FIRST_REST_US;
        node->failed_at = g_get_monotonic_time();
        pool->refused_version |= dv_cql_connection_refused_version(node->connection);
        g_clear_pointer(&node->connection, dv_cql_disconnect);
    } else if (dv_cql_connection_is_ready(node->connection)) {
        node->failed_at = 0;
    }
}

static void tend_all(dv_cql_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        tend(pool, i);
}

void dv_cql_pool_turn(dv_cql_pool *pool, bool wait)
{
    dv_cql_network *network = &pool->network;
    int64_t start = g_get_monotonic_time();
    /* A node may have hung up meanwhile. What is not sent to it is never in doubt. */
    if (start - pool->idle_since > TICK_MS * 1000 / 10) {
        uv_run(&network->loop, UV_RUN_NOWAIT);
        wait = false;
    }
    tend_all(pool);
    uv_run(&network->loop, wait && network->ended.length == 0 ? UV_RUN_ONCE : UV_RUN_NOWAIT);
    pool->idle_since = g_get_monotonic_time();
    network->clock += MIN(pool->idle_since - start, 2 * TICK_MS * 1000);
    tend_all(pool);
    for (size_t due = network->ended.length; due > 0; due--)
        settle(pool, dv_cql_dequeue(&network->ended));
}

bool dv_cql_pool_await(dv_cql_pool *pool, dv_cql_request *request, dv_error *err)
{
    while (request->pending) {
        if (!dv_keep_going(err)) {
            disconnect_all(pool);
            return false;
        }
        dv_cql_pool_turn(pool, true);
    }
    return true;
}

bool dv_cql_pool_refused_version(const dv_cql_pool *pool)
{
    return pool->refused_version;
}
