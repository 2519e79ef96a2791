#include "report/watch.h"

#include "core/stop.h"
#include "core/thread.h"
#include "report/figures.h"
#include "report/progress.h"

enum {
    SAMPLE_MICROSECONDS = 20000,
    SAMPLES_TO_TELL_PACE = 10,
    STALL_REPORTS = 2
};

static const dv_option options[] = {
    {.name = "timeout",
     .type = DV_OPTION_DURATION,
     .help = "How long a run may take. It then stops as for Ctrl-C, with exit code 4, and the "
             "same command goes on from there."},
    {0},
};

const dv_section dv_timeout_section = {.prefix = "job", .title = "Jobs", .options = options};

static const char *const wait_names[DV_WAIT_COUNT + 1] = {
    [DV_WAIT_DATABASE] = "the database", [DV_WAIT_THROTTLE] = "the throttle",
    [DV_WAIT_SOURCE] = "the source",     [DV_WAIT_OUTPUT] = "the output",
    [DV_WAIT_COUNT] = "the CPU",
};

struct dv_watch {
    dv_ledger *ledger;
    dv_log *log;
    dv_metrics *metrics;
    dv_progress progress;
    int64_t deadline, stall; /* Monotonic microseconds; 0 for none. */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopping;
    bool stopped, timed_out;
    unsigned samples[DV_WAIT_COUNT + 1];
    uint64_t rows;
    int64_t moved_at, stall_told_at;
};

/* Earlier kinds win, since whatever feeds a busy database has time to spare. */
static dv_wait current_wait(const dv_ledger *ledger)
{
    dv_wait wait = 0;
    while (wait < DV_WAIT_COUNT && ledger->waiting[wait] == 0)
        wait++;
    return wait;
}

static void notice_stall(dv_watch *watch, dv_wait wait, int64_t now)
{
    uint64_t rows = dv_ledger_totals(watch->ledger).read + (uint64_t)watch->ledger->pending;
    if (rows != watch->rows || wait == DV_WAIT_COUNT || wait == DV_WAIT_THROTTLE) {
        watch->rows = rows;
        watch->moved_at = watch->stall_told_at = now;
    } else if (now - watch->stall_told_at >= watch->stall) {
        watch->stall_told_at = now;
        dv_note(&watch->log->notes, DV_INFO, "No rows for %s: waiting for %s",
                dv_span((double)(now - watch->moved_at) / G_USEC_PER_SEC).text, wait_names[wait]);
    }
}

static void *run(void *argument)
{
    dv_watch *watch = argument;
    pthread_mutex_lock(&watch->lock);
    for (int64_t now = g_get_monotonic_time(); !watch->stopped; now = g_get_monotonic_time()) {
        if (watch->deadline && now >= watch->deadline && !dv_stop_requested()) {
            watch->timed_out = true;
            dv_request_stop();
        }
        dv_wait wait = current_wait(watch->ledger);
        watch->samples[wait]++;
        notice_stall(watch, wait, now);
        dv_progress_show(&watch->progress, watch->ledger, watch->log, now);
        dv_metrics_tick(watch->metrics, now);
        dv_wait_until(&watch->stopping, &watch->lock, now + SAMPLE_MICROSECONDS);
    }
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

dv_watch *dv_watch_start(const dv_settings *settings, const dv_measured *measured,
                         dv_metrics *metrics, dv_log *log)
{
    int64_t now = g_get_monotonic_time();
    int64_t timeout = dv_setting_is_null(settings, "job.timeout")
                          ? 0
                          : dv_setting_integer(settings, "job.timeout");
    int64_t rate = dv_setting_integer(settings, "monitoring.reportRate");
    dv_watch *watch = g_new(dv_watch, 1);
    *watch = (dv_watch){.ledger = measured->ledger,
                        .metrics = metrics,
                        .log = log,
                        .progress = dv_progress_of(settings, measured->reads, log, now),
                        .deadline = timeout > 0 ? now + MIN(timeout, INT64_MAX / 2) : 0,
                        .stall = STALL_REPORTS * CLAMP(rate, G_USEC_PER_SEC / 2, G_TIME_SPAN_DAY),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .stopping = PTHREAD_COND_INITIALIZER,
                        .moved_at = now,
                        .stall_told_at = now};
    watch->thread = dv_thread_start(run, watch);
    return watch;
}

dv_watched dv_watch_stop(dv_watch *watch)
{
    if (!watch)
        return (dv_watched){0};
    pthread_mutex_lock(&watch->lock);
    watch->stopped = true;
    pthread_cond_signal(&watch->stopping);
    pthread_mutex_unlock(&watch->lock);
    pthread_join(watch->thread, NULL);
    size_t most = 0;
    for (size_t wait = 1; wait <= DV_WAIT_COUNT; wait++)
        most = watch->samples[wait] > watch->samples[most] ? wait : most;
    dv_watched watched = {watch->timed_out,
                          watch->samples[most] >= SAMPLES_TO_TELL_PACE ? wait_names[most] : NULL};
    g_free(watch);
    return watched;
}
