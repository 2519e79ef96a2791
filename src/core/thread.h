/* Threads, and waits that time out on the monotonic clock. */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* `deadline` is as g_get_monotonic_time gives it. Returns false once it has passed. */
static inline bool dv_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline)
{
    struct timespec at = {.tv_sec = deadline / 1000000, .tv_nsec = deadline % 1000000 * 1000};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &at) == 0;
}

/* Like running out of memory, running out of threads ends the process. */
static inline pthread_t dv_thread_start(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, argument);
    if (failure)
        g_error("cannot start a thread: %s", g_strerror(failure));
    return thread;
}
