#include "report/metrics.h"

#include "report/metric_files.h"
#include "report/prometheus.h"
#include "report/scrapes.h"

struct dv_metrics {
    const dv_settings *settings;
    dv_measured run;
    dv_notes *notes;
    char *run_name, *labels;
    bool pushes;
    dv_scrapes *scrapes;
    dv_metric_files *files;
    int64_t interval, due;
};

static void free_metrics(dv_metrics *metrics)
{
    dv_scrapes_stop(metrics->scrapes);
    dv_metric_files_free(metrics->files);
    g_free(metrics->run_name);
    g_free(metrics->labels);
    g_free(metrics);
}

static bool open_prometheus(dv_metrics *metrics, dv_error *err)
{
    const dv_settings *settings = metrics->settings;
    bool pulled = dv_setting_bool(settings, "monitoring.prometheus.pull.enabled");
    metrics->pushes = dv_setting_bool(settings, "monitoring.prometheus.push.enabled");
    if (!pulled && !metrics->pushes)
        return true;
    metrics->labels = dv_prometheus_labels(settings, metrics->run_name, err);
    if (metrics->labels && pulled)
        metrics->scrapes =
            dv_scrapes_start(settings, &metrics->run, metrics->labels, metrics->notes, err);
    return metrics->labels && (!pulled || metrics->scrapes);
}

dv_metrics *dv_metrics_open(const dv_settings *settings, const dv_measured *run,
                            const char *directory, dv_notes *notes, dv_error *err)
{
    int64_t interval = dv_setting_integer(settings, "monitoring.reportRate");
    /* The files count time in whole seconds. */
    interval = CLAMP(interval, G_USEC_PER_SEC, G_TIME_SPAN_DAY);
    dv_metrics *metrics = g_new(dv_metrics, 1);
    *metrics = (dv_metrics){.settings = settings,
                            .run = *run,
                            .notes = notes,
                            .run_name = g_path_get_basename(directory),
                            .interval = interval,
                            .due = g_get_monotonic_time() + interval};
    if (dv_setting_bool(settings, "monitoring.csv"))
        metrics->files = dv_metric_files_new(settings, directory);
    if (open_prometheus(metrics, err))
        return metrics;
    free_metrics(metrics);
    return NULL;
}

static void add_to_files(dv_metrics *metrics)
{
    if (!metrics->files)
        return;
    dv_measures measures = dv_measure_now(&metrics->run);
    dv_error err;
    if (!dv_metric_files_add(metrics->files, &measures, &err))
        dv_note(metrics->notes, DV_WARNING, "%s", err.text);
}

void dv_metrics_tick(dv_metrics *metrics, int64_t now)
{
    if (now < metrics->due)
        return;
    metrics->due = now + metrics->interval;
    add_to_files(metrics);
}

static void push(dv_metrics *metrics, bool clean, double seconds)
{
    dv_measures measures = dv_measure_now(&metrics->run);
    g_autoptr(GString) text = dv_prometheus_text(&measures, metrics->labels);
    dv_prometheus_add_outcome(text, metrics->labels, clean, seconds);
    dv_error err;
    if (!dv_prometheus_push(metrics->settings, metrics->run_name, text, &err))
        dv_note(metrics->notes, DV_WARNING, "%s", err.text);
}

void dv_metrics_close(dv_metrics *metrics, bool clean, double seconds)
{
    if (!metrics)
        return;
    add_to_files(metrics);
    if (metrics->pushes)
        push(metrics, clean, seconds);
    free_metrics(metrics);
}
