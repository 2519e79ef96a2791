#include "report/metric_files.h"

#include <csv.h>
#include <inttypes.h>
#include <math.h>

#define RATES "mean_rate,m1_rate,m5_rate,m15_rate,rate_unit"

static const char *const headers[] = {
    [DV_COUNTER] = "t,count",
    [DV_GAUGE] = "t,value",
    [DV_METER] = "t,count," RATES,
    [DV_TIMER] = "t,count,max,mean,min,stddev,p50,p75,p95,p98,p99,p999," RATES ",duration_unit",
};

/* In the order of monitoring.rateUnit's choices. */
static const double unit_seconds[] = {1e-9, 1e-6, 1e-3, 1, 60, 3600, 86400};
static const double average_seconds[] = {60, 300, 900};

typedef struct rates {
    uint64_t count;
    double averages[G_N_ELEMENTS(average_seconds)];
} rates;

struct dv_metric_files {
    const char *directory;
    char *rate_unit, *duration_unit;
    double seconds_per_unit;
    int64_t started, last;
    rates rates[DV_MOST_MEASURES];
};

dv_metric_files *dv_metric_files_new(const dv_settings *settings, const char *directory)
{
    const char *plural = dv_setting_text(settings, "monitoring.rateUnit");
    dv_metric_files *files = g_new0(dv_metric_files, 1);
    files->directory = directory;
    files->rate_unit = g_ascii_strdown(plural, (gssize)strlen(plural) - 1);
    files->duration_unit =
        g_ascii_strdown(dv_setting_text(settings, "monitoring.durationUnit"), -1);
    files->seconds_per_unit = unit_seconds[dv_setting_choice(settings, "monitoring.rateUnit")];
    files->started = files->last = g_get_monotonic_time();
    return files;
}

void dv_metric_files_free(dv_metric_files *files)
{
    if (!files)
        return;
    g_free(files->rate_unit);
    g_free(files->duration_unit);
    g_free(files);
}

static double seconds_between(int64_t from, int64_t to)
{
    return (double)MAX(to - from, 1) / G_USEC_PER_SEC;
}

static void put_text(FILE *file, const char *text)
{
    fputc(',', file);
    csv_fwrite(file, text, strlen(text));
}

static void put_rate(const dv_metric_files *files, FILE *file, double per_second)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    fprintf(file, ",%s",
            g_ascii_formatd(text, sizeof text, "%f", per_second * files->seconds_per_unit));
}

static void put_rates(const dv_metric_files *files, FILE *file, const dv_measure *measure,
                      rates *kept, int64_t now)
{
    uint64_t count = MAX(measure->value - measure->carried, kept->count);
    double span = seconds_between(files->last, now);
    double latest = (double)(count - kept->count) / span;
    kept->count = count;
    put_rate(files, file, (double)count / seconds_between(files->started, now));
    for (size_t i = 0; i < G_N_ELEMENTS(average_seconds); i++) {
        double weight = files->last == files->started ? 1 : 1 - exp(-span / average_seconds[i]);
        kept->averages[i] += weight * (latest - kept->averages[i]);
        put_rate(files, file, kept->averages[i]);
    }
    g_autofree char *unit =
        g_strconcat(measure->kind == DV_TIMER ? "calls/" : "events/", files->rate_unit, NULL);
    put_text(file, unit);
}

static void put_line(const dv_metric_files *files, FILE *file, const dv_measure *measure,
                     rates *kept, int64_t now)
{
    if (ftell(file) == 0)
        fprintf(file, "%s\n", headers[measure->kind]);
    fprintf(file, "%" PRId64 ",%" PRIu64, g_get_real_time() / G_USEC_PER_SEC, measure->value);
    if (measure->kind == DV_TIMER)
        fputs(",,,,,,,,,,", file);
    if (measure->kind == DV_TIMER || measure->kind == DV_METER)
        put_rates(files, file, measure, kept, now);
    if (measure->kind == DV_TIMER)
        put_text(file, files->duration_unit);
    fputc('\n', file);
}

bool dv_metric_files_add(dv_metric_files *files, const dv_measures *measures, dv_error *err)
{
    int64_t now = g_get_monotonic_time();
    for (size_t i = 0; i < measures->count; i++) {
        const dv_measure *measure = &measures->items[i];
        g_autofree char *path = g_strdup_printf("%s/%s.csv", files->directory, measure->name);
        FILE *file = fopen(path, "ae");
        if (file)
            put_line(files, file, measure, &files->rates[i], now);
        if (!file || fclose(file) != 0)
            return dv_fail_errno(err, "cannot write %s", path);
    }
    files->last = now;
    return true;
}
