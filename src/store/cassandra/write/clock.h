/* Write times for one lane. They strictly increase, since one time used twice doubles a list, and
 * are never ahead of real time, where they would hide a later delete. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct dv_cql_clock {
    int64_t last, now; /* Microseconds since 1970. */
} dv_cql_clock;

/* Later times will be no more than `lag` before this moment. A little lag is what lets a burst of
 * rows have a microsecond each without waiting. */
static inline void dv_cql_clock_catch_up(dv_cql_clock *clock, int64_t lag)
{
    clock->now = g_get_real_time();
    clock->last = MAX(clock->last, clock->now - lag);
}

static inline int64_t dv_cql_clock_next(dv_cql_clock *clock)
{
    while (clock->last >= clock->now && clock->last >= (clock->now = g_get_real_time()))
        g_usleep(50);
    return ++clock->last;
}
