#include "executor/throttle.h"

#include "core/stop.h"

enum {
    STEPS_PER_SECOND = 10
};

void dv_throttle_init(dv_throttle *throttle, const dv_settings *settings)
{
    int64_t rows = dv_setting_integer(settings, "executor.maxPerSecond");
    int64_t bytes = dv_setting_integer(settings, "executor.maxBytesPerSecond");
    *throttle = (dv_throttle){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .rows_per_second = (double)MAX(rows, 0),
                              .bytes_per_second = (double)MAX(bytes, 0)};
}

static double seconds_for(const dv_throttle *throttle, size_t rows, size_t bytes)
{
    double by_rows = throttle->rows_per_second > 0 ? (double)rows / throttle->rows_per_second : 0;
    double by_bytes =
        throttle->bytes_per_second > 0 ? (double)bytes / throttle->bytes_per_second : 0;
    return MAX(by_rows, by_bytes);
}

size_t dv_throttle_step(const dv_throttle *throttle, size_t row_bytes)
{
    double seconds = seconds_for(throttle, 1, MAX(row_bytes, 1));
    return seconds > 0 ? MAX((size_t)(1 / (seconds * STEPS_PER_SECOND)), 1) : SIZE_MAX;
}

void dv_throttle_wait(dv_throttle *throttle, size_t rows, size_t bytes)
{
    double seconds = seconds_for(throttle, rows, bytes);
    if (seconds <= 0)
        return;
    int64_t now = g_get_monotonic_time();
    pthread_mutex_lock(&throttle->lock);
    /* The caller's own work since its last turn counts towards this one, up to one step. */
    int64_t earliest = throttle->free_at ? now - G_USEC_PER_SEC / STEPS_PER_SECOND : now;
    int64_t turn = MAX(throttle->free_at, earliest) + (int64_t)(seconds * G_USEC_PER_SEC);
    throttle->free_at = turn;
    pthread_mutex_unlock(&throttle->lock);
    dv_error stopped;
    dv_pause(turn - now, &stopped);
}
