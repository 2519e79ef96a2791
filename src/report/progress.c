#include "report/progress.h"

#include <unistd.h>

#include "core/thread.h"
#include "report/figures.h"

enum {
    REDRAW_MICROSECONDS = 200000
};

struct dv_progress {
    dv_ledger *ledger;
    dv_log *log;
    bool live;
    int64_t interval, started;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopping;
    bool stopped;
};

static void add_time_left(GString *line, double done, uint64_t rows, double rate)
{
    g_string_append_printf(line, ", %.0f%%", MIN(done * 100, 99));
    if (rate > 0 && done < 1)
        g_string_append_printf(line, ", %s left",
                               dv_span((double)rows * (1 - done) / done / rate).text);
}

static void show(dv_progress *progress)
{
    dv_tally totals = dv_ledger_totals(progress->ledger);
    uint64_t rows = totals.read + (uint64_t)progress->ledger->pending;
    uint64_t carried = MIN(dv_ledger_carried(progress->ledger).read, rows);
    double seconds = (double)(g_get_monotonic_time() - progress->started) / G_USEC_PER_SEC;
    double rate = (double)(rows - carried) / seconds;
    double done = progress->ledger->done;

    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s rows, %s rows/s", dv_grouped(rows).text,
                    dv_grouped((uint64_t)rate).text);
    if (done > 0)
        add_time_left(line, done, rows, rate);
    if (totals.rejected > 0)
        g_string_append_printf(line, ", %s rejected", dv_grouped(totals.rejected).text);
    if (progress->live)
        dv_log_live_line(progress->log, line->str);
    else
        dv_note(&progress->log->notes, DV_INFO, "%s", line->str);
}

static void *run(void *argument)
{
    dv_progress *progress = argument;
    pthread_mutex_lock(&progress->lock);
    for (int64_t next = progress->started + progress->interval; !progress->stopped;) {
        if (dv_wait_until(&progress->stopping, &progress->lock, next))
            continue;
        show(progress);
        next = g_get_monotonic_time() + progress->interval;
    }
    pthread_mutex_unlock(&progress->lock);
    return NULL;
}

dv_progress *dv_progress_start(const dv_settings *settings, dv_ledger *ledger, dv_log *log)
{
    if (!dv_setting_bool(settings, "monitoring.console") || log->least_shown > DV_INFO)
        return NULL;
    const char *mode = dv_setting_text(settings, "log.ansiMode");
    bool terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    bool live = g_strcmp0(mode, "force") == 0 || (g_strcmp0(mode, "normal") == 0 && terminal);
    int64_t interval = live ? 0 : dv_setting_integer(settings, "monitoring.reportRate");

    dv_progress *progress = g_new(dv_progress, 1);
    *progress = (dv_progress){.ledger = ledger,
                              .log = log,
                              .live = live,
                              .interval = MAX(interval, REDRAW_MICROSECONDS),
                              .started = g_get_monotonic_time(),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .stopping = PTHREAD_COND_INITIALIZER};
    progress->thread = dv_thread_start(run, progress);
    return progress;
}

void dv_progress_stop(dv_progress *progress)
{
    if (!progress)
        return;
    pthread_mutex_lock(&progress->lock);
    progress->stopped = true;
    pthread_cond_signal(&progress->stopping);
    pthread_mutex_unlock(&progress->lock);
    pthread_join(progress->thread, NULL);
    g_free(progress);
}
