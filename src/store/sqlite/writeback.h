/* A thread that keeps syncing a file while it is written, so that the sync which makes a commit
 * durable has little left to wait for. Linux reports a failed write to that sync as well. */
#pragma once

typedef struct dv_writeback dv_writeback;

/* Borrows the descriptor. NULL where no thread can be started. */
dv_writeback *dv_writeback_start(int descriptor);
/* Accepts NULL. */
void dv_writeback_stop(dv_writeback *writeback);
