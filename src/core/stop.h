/* The request to stop, which holds for the whole process. */
#pragma once

#include <stdint.h>

#include "core/error.h"

/* The first SIGINT or SIGTERM asks to stop; the second exits with 4. SIGPIPE is ignored. */
void dv_stop_on_signals(void);
/* Returns whether this is the first request, which only its maker may withdraw. */
bool dv_request_stop(void);
void dv_withdraw_stop(void);
bool dv_stop_requested(void);
/* Fails with DV_INTERRUPTED once a stop has been requested. */
bool dv_keep_going(dv_error *err);
/* Sleeps, and fails as dv_keep_going does as soon as a stop is requested. */
bool dv_pause(int64_t microseconds, dv_error *err);
