/* One function on several threads at once. */
#pragma once

#include "core/thread.h"

/* The caller's thread is one of them. Returns when all have. */
static inline void dv_run_together(size_t count, void *(*run)(void *), void *argument)
{
    g_autofree pthread_t *others = g_new(pthread_t, count);
    for (size_t i = 1; i < count; i++)
        others[i] = dv_thread_start(run, argument);
    run(argument);
    for (size_t i = 1; i < count; i++)
        pthread_join(others[i], NULL);
}
