#include "core/stop.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    EXIT_INTERRUPTED = 4,
    POLL_MICROSECONDS = 20000
};

static atomic_bool requested;

static void on_signal(int number)
{
    (void)number;
    if (atomic_exchange(&requested, true))
        _exit(EXIT_INTERRUPTED);
}

void dv_stop_on_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    action.sa_handler = SIG_IGN;
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
}

bool dv_request_stop(void)
{
    return !atomic_exchange(&requested, true);
}

void dv_withdraw_stop(void)
{
    atomic_store(&requested, false);
}

bool dv_stop_requested(void)
{
    return atomic_load_explicit(&requested, memory_order_relaxed);
}

bool dv_keep_going(dv_error *err)
{
    return !dv_stop_requested() || dv_fail_as(err, DV_INTERRUPTED, "interrupted");
}

bool dv_pause(int64_t microseconds, dv_error *err)
{
    int64_t end = g_get_monotonic_time() + microseconds;
    for (; microseconds > 0 && !dv_stop_requested(); microseconds = end - g_get_monotonic_time())
        g_usleep((gulong)MIN(microseconds, POLL_MICROSECONDS));
    return dv_keep_going(err);
}
