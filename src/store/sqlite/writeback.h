/* A thread that sends a file's written pages to the disk early, so that the sync which makes a
 * commit durable has little left to wait for. */
#pragma once

typedef struct dv_writeback dv_writeback;

/* Borrows the descriptor. NULL where no thread can be started. */
dv_writeback *dv_writeback_start(int descriptor);
/* Accepts NULL. */
void dv_writeback_stop(dv_writeback *writeback);
