/* executor.maxPerSecond and executor.maxBytesPerSecond, shared between threads. */
#pragma once

#include <pthread.h>

#include "config/settings.h"

typedef struct dv_throttle {
    pthread_mutex_t lock;
    double rows_per_second, bytes_per_second; /* 0: no limit */
    int64_t free_at;                          /* Monotonic microseconds. */
} dv_throttle;

void dv_throttle_init(dv_throttle *throttle, const dv_settings *settings);
/* How many rows of about `row_bytes` to handle at once for an even pace; SIZE_MAX if unlimited. */
size_t dv_throttle_step(const dv_throttle *throttle, size_t row_bytes);
/* Waits until this much may pass, or until a stop is requested. */
void dv_throttle_wait(dv_throttle *throttle, size_t rows, size_t bytes);
