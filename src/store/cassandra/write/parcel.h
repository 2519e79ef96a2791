/* Rows as the entries of a batch. */
#pragma once

#include "store/cassandra/write/recipe.h"

/* Zeroed is empty. */
typedef struct dv_cql_parcel {
    dv_buffer entries;
    dv_buffer rows; /* Of size_t: the caller's numbers. */
    size_t statements, partitions;
    size_t weight; /* At least the size that the server takes the batch to have. */
    const dv_cql_statement *first;
} dv_cql_parcel;

/* Appends a row, or nothing if a value does not fit its type. With a `write_time` of 0 the server
 * chooses one. */
bool dv_cql_parcel_add(dv_cql_parcel *parcel, const dv_cql_recipe *recipe, const dv_cell *cells,
                       size_t row, int64_t write_time, dv_arena *scratch);
/* Takes back what was added since `earlier` was copied from it. */
void dv_cql_parcel_rewind(dv_cql_parcel *parcel, const dv_cql_parcel *earlier);
/* Moves all of `from` to the end of `to`. */
void dv_cql_parcel_move(dv_cql_parcel *to, dv_cql_parcel *from);
void dv_cql_parcel_clear(dv_cql_parcel *parcel);

/* The replicas of the first row, whose statement gives the whole partition key. */
const dv_cql_replicas *dv_cql_parcel_replicas(const dv_cql_parcel *parcel,
                                              const dv_cql_recipe *recipe, const dv_cql_ring *ring,
                                              dv_buffer *scratch);
/* Makes the request's body. */
void dv_cql_parcel_pack(const dv_cql_parcel *parcel, const dv_cql_recipe *recipe,
                        dv_cql_parameters parameters, dv_cql_request *request);

static inline void dv_cql_parcel_reset(dv_cql_parcel *parcel)
{
    dv_cql_parcel_rewind(parcel, &(dv_cql_parcel){0});
}
