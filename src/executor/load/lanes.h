/* The threads that write windows, one a lane. Every lane sees every window, in order. */
#pragma once

#include "executor/load/lane.h"

typedef struct dv_lanes dv_lanes;

typedef struct dv_lanes_status {
    bool failed;
    double idle_seconds;    /* 0 while there is a window to write. */
    double rows_per_second; /* In the last window that was written; 0 before the first. */
} dv_lanes_status;

/* Finished windows are released to `workers`, which may be NULL. */
dv_lanes *dv_lanes_start(const dv_loading *loading, dv_workers *workers);
/* Writes what was submitted, unless a lane has failed; then gives the first failure. A replacement
 * is committed only if the input was `complete`. */
bool dv_lanes_stop(dv_lanes *lanes, bool complete, dv_error *err);

dv_lanes_status dv_lanes_look(dv_lanes *lanes);
/* Waits until at most one window is unwritten. */
void dv_lanes_wait_for_room(dv_lanes *lanes);
/* Waits until the lanes are open and every window is written. Returns false if one has failed. */
bool dv_lanes_wait_until_idle(dv_lanes *lanes);
/* Takes a sealed window. There must be room. */
void dv_lanes_submit(dv_lanes *lanes, dv_window *window);
