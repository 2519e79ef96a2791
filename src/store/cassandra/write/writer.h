/* How a plan's rows may be batched, ordered and repeated. Lanes only read it. */
#pragma once

#include "store/cassandra/write/recipe.h"

typedef struct dv_cql_writer {
    const dv_cql_session *session;
    dv_cql_recipe recipe;
    dv_write_mode mode;
    size_t width; /* Cells in a row. */
    bool repeatable;
    bool uses_clock;
    /* Write times do not settle the order of a partition's rows, so each of its requests waits
     * for the one before. */
    bool in_turn;
    bool routes;                      /* A row's token can be worked out. */
    bool batches, mixes;              /* A request may hold several rows; and several partitions. */
    size_t max_statements, max_bytes; /* In a batch. */
    size_t max_requests;              /* At once, on each lane. */
} dv_cql_writer;

/* These are the store's. */
dv_writer *dv_cql_open_writer(dv_store *store, dv_write_plan *plan, const char *job, size_t memory,
                              dv_write_traits *traits, dv_error *err);
void dv_cql_close_writer(dv_writer *writer);
dv_lane *dv_cql_open_lane(dv_writer *writer, size_t index, dv_error *err);
bool dv_cql_write(dv_lane *handle, dv_write *write, dv_error *err);
void dv_cql_close_lane(dv_lane *handle);

/* The most bytes of requests that a lane has in flight. */
#define DV_CQL_LANE_BYTES ((size_t)2 << 20)
