#include "store/cassandra/write/pace.h"

#include <glib.h>

/* Time spent queueing, against the two seconds after which a server gives a write up. */
enum {
    FIRST_LIMIT = 32,
    SHORT_QUEUE_US = 50000,
    LONG_QUEUE_US = 200000
};

static void start_round(dv_cql_pace *pace, size_t limit)
{
    pace->limit = CLAMP(limit, 1, pace->ceiling);
    pace->answers = 0;
    pace->total = 0;
    pace->filled = false;
}

dv_cql_pace dv_cql_pace_start(size_t ceiling)
{
    dv_cql_pace pace = {.ceiling = ceiling, .quickest = INT64_MAX};
    start_round(&pace, FIRST_LIMIT);
    return pace;
}

void dv_cql_pace_answered(dv_cql_pace *pace, size_t in_flight, int64_t microseconds)
{
    pace->stale -= pace->stale > 0;
    pace->quickest = MIN(pace->quickest, microseconds);
    pace->total += microseconds;
    pace->filled |= in_flight >= pace->limit;
    if (++pace->answers < pace->limit)
        return;
    int64_t queueing = pace->total / (int64_t)pace->answers - pace->quickest;
    size_t step = pace->limit / 4 + 1;
    if (queueing > LONG_QUEUE_US)
        start_round(pace, pace->limit - step);
    else
        start_round(pace, pace->limit + (queueing < SHORT_QUEUE_US && pace->filled ? step : 0));
}

void dv_cql_pace_overloaded(dv_cql_pace *pace, size_t in_flight)
{
    if (pace->stale > 0) {
        pace->stale--;
        return;
    }
    start_round(pace, MIN(pace->limit, in_flight) / 2);
    pace->stale = in_flight - 1;
}
