#include "report/progress.h"

#include <unistd.h>

#include "report/figures.h"

enum {
    REDRAW_MICROSECONDS = 200000
};

dv_progress dv_progress_of(const dv_settings *settings, bool reads, const dv_log *log, int64_t now)
{
    const char *mode = dv_setting_text(settings, "log.ansiMode");
    bool terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    bool live = g_strcmp0(mode, "force") == 0 || (g_strcmp0(mode, "normal") == 0 && terminal);
    int64_t interval = live ? 0 : dv_setting_integer(settings, "monitoring.reportRate");
    interval = CLAMP(interval, REDRAW_MICROSECONDS, G_TIME_SPAN_DAY);
    return (dv_progress){
        .shown = dv_setting_bool(settings, "monitoring.console") && log->least_shown <= DV_INFO,
        .live = live,
        .expected = dv_setting_integer(settings, reads ? "monitoring.expectedReads"
                                                       : "monitoring.expectedWrites"),
        .started = now,
        .interval = interval,
        .due = now + interval};
}

static void add_time_left(GString *line, double done, uint64_t rows, double rate)
{
    g_string_append_printf(line, ", %.0f%%", MIN(done * 100, 99));
    if (rate > 0 && done < 1)
        g_string_append_printf(line, ", %s left",
                               dv_span((double)rows * (1 - done) / done / rate).text);
}

void dv_progress_show(dv_progress *progress, dv_ledger *ledger, dv_log *log, int64_t now)
{
    if (!progress->shown || now < progress->due)
        return;
    progress->due = now + progress->interval;
    dv_tally totals = dv_ledger_totals(ledger);
    uint64_t rows = totals.read + (uint64_t)ledger->pending;
    uint64_t carried = MIN(dv_ledger_carried(ledger).read, rows);
    double rate = (double)(rows - carried) * G_USEC_PER_SEC / (double)(now - progress->started);
    double done = progress->expected > 0 ? (double)rows / (double)progress->expected : ledger->done;

    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s rows, %s rows/s", dv_grouped(rows).text,
                    dv_grouped((uint64_t)rate).text);
    if (done > 0)
        add_time_left(line, done, rows, rate);
    if (totals.rejected > 0)
        g_string_append_printf(line, ", %s rejected", dv_grouped(totals.rejected).text);
    if (progress->live)
        dv_log_live_line(log, line->str);
    else
        dv_note(&log->notes, DV_INFO, "%s", line->str);
}
