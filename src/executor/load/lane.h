/* One lane's work on a window: write its share, keep its rejects, commit, count. */
#pragma once

#include "executor/load/load.h"
#include "executor/load/window.h"

/* What the lanes of a load share. */
typedef struct dv_books {
    const dv_loading *loading;
    dv_error_limit limit;
    pthread_mutex_t lock; /* Held from writing rejects until their rows are committed. */
    uint64_t errors;      /* Under the lock. */
} dv_books;

/* Settles the share and moves the lane's mark. Can also fail having done so, up to the record that
 * passes the error limit, or but for rows that could not be sent. */
bool dv_settle_share(dv_books *books, dv_lane *lane, size_t index, const dv_window *window,
                     dv_error *err);
