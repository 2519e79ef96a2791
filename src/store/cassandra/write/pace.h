/* How many requests to keep in flight: more while answers come as fast as ever, fewer once they
 * queue on the server or it says that it is overloaded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct dv_cql_pace {
    size_t limit, ceiling;
    int64_t quickest; /* The round trip with no queue. */
    /* A round is as many answers as the limit. */
    size_t answers;
    int64_t total;
    bool filled;
    size_t stale; /* Answers still due to requests from before the last cut. */
} dv_cql_pace;

dv_cql_pace dv_cql_pace_start(size_t ceiling);
/* `in_flight` includes the request that has ended. */
void dv_cql_pace_answered(dv_cql_pace *pace, size_t in_flight, int64_t microseconds);
void dv_cql_pace_overloaded(dv_cql_pace *pace, size_t in_flight);
