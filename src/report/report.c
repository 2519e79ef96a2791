#include "report/report.h"

#include "core/json.h"
#include "report/closing.h"
#include "report/exit_codes.h"
#include "report/ingest_summary.h"
#include "report/metrics.h"
#include "report/run_name.h"
#include "report/watch.h"

struct dv_report {
    dv_log log;
    dv_ledger ledger;
    dv_measured measured;
    dv_metrics *metrics;
    dv_watch *watch;
    dv_watched watched;
    const char *command;
    char *directory; /* NULL for a command that was refused before it ran. */
    bool json, dry_run;
    int64_t started;
    bool (*last_act)(void *data, dv_error *err); /* May be NULL. */
    void *last_data;
};

static dv_report *new_report(const dv_settings *settings, const char *command, bool json)
{
    dv_report *report = g_new(dv_report, 1);
    *report = (dv_report){.ledger = DV_LEDGER_INIT,
                          .command = command,
                          .json = json,
                          .dry_run = settings && dv_setting_bool(settings, "engine.dryRun"),
                          .started = g_get_monotonic_time()};
    dv_log_init(&report->log, settings);
    return report;
}

static void free_report(dv_report *report)
{
    dv_log_clear(&report->log);
    g_free(report->directory);
    g_free(report);
}

dv_report *dv_report_open(const dv_settings *settings, const char *command, bool json,
                          dv_error *err)
{
    if (!dv_check_exit_codes(settings, err))
        return NULL;
    dv_report *report = new_report(settings, command, json);
    report->directory = dv_make_run_directory(settings, command, err);
    if (!report->directory || !dv_log_open_file(&report->log, report->directory, err)) {
        free_report(report);
        return NULL;
    }
    if (dv_speaks_as_dsbulk(settings))
        dv_note(&report->log.notes, DV_INFO, "Operation directory: %s", report->directory);
    report->measured = dv_measured_of(settings, command, &report->ledger);
    report->metrics =
        dv_metrics_open(settings, &report->measured, report->directory, &report->log.notes, err);
    if (!report->metrics) {
        free_report(report);
        return NULL;
    }
    report->watch = dv_watch_start(settings, &report->measured, report->metrics, &report->log);
    return report;
}

dv_notes *dv_report_notes(dv_report *report)
{
    return &report->log.notes;
}

dv_ledger *dv_report_ledger(dv_report *report)
{
    return &report->ledger;
}

const char *dv_report_directory(const dv_report *report)
{
    return report->directory;
}

static dv_exit exit_code(const dv_tally *totals, const dv_error *failure)
{
    if (!failure && totals->in_doubt > 0)
        return DV_EXIT_IN_DOUBT;
    if (!failure)
        return totals->rejected > 0 ? DV_EXIT_REJECTS : DV_EXIT_CLEAN;
    switch (failure->fault) {
    case DV_TOO_MANY_ERRORS:
        return DV_EXIT_TOO_MANY_ERRORS;
    case DV_INTERRUPTED:
        return DV_EXIT_INTERRUPTED;
    case DV_INTERNAL:
        return DV_EXIT_INTERNAL;
    default:
        return DV_EXIT_FAILED;
    }
}

static const char *stopped_because(const dv_report *report, dv_exit code)
{
    switch (code) {
    case DV_EXIT_TOO_MANY_ERRORS:
        return "too_many_errors";
    case DV_EXIT_FAILED:
        return "failed";
    case DV_EXIT_INTERRUPTED:
        return report->watched.timed_out ? "timeout" : "interrupted";
    case DV_EXIT_INTERNAL:
        return "internal_error";
    default:
        return NULL;
    }
}

static cJSON *text_or_null(const char *text)
{
    if (!text)
        return cJSON_CreateNull();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return cJSON_CreateString(valid);
}

static cJSON *summarize(dv_report *report, dv_exit code, const dv_tally *totals, double seconds)
{
    cJSON *summary = cJSON_CreateObject();
    cJSON_AddBoolToObject(summary, "ok", code == DV_EXIT_CLEAN);
    dv_json_set(summary, "command", text_or_null(report->command));
    cJSON_AddBoolToObject(summary, "dry_run", report->dry_run);
    g_autoptr(cJSON) counts = dv_tally_to_json(totals);
    for (const cJSON *count = counts->child; count; count = count->next)
        cJSON_AddNumberToObject(summary, count->string, count->valuedouble);
    cJSON_AddNumberToObject(summary, "elapsed_ms", (double)(int64_t)(seconds * 1000));
    dv_json_set(summary, "log_dir", text_or_null(report->directory));
    cJSON_AddItemReferenceToObject(summary, "errors", report->log.errors);
    cJSON_AddItemReferenceToObject(summary, "warnings", report->log.warnings);
    dv_json_set(summary, "stopped_because", text_or_null(stopped_because(report, code)));
    return summary;
}

static bool print_json(dv_report *report, const dv_closing *closing)
{
    g_autoptr(cJSON) summary =
        dv_speaks_as_ingest(report->log.settings)
            ? dv_ingest_summary(closing, &report->log)
            : summarize(report, closing->code, &closing->totals, closing->seconds);
    g_autofree char *text = cJSON_PrintUnformatted(summary);
    return puts(text) >= 0 && fflush(stdout) == 0;
}

void dv_report_after_summary(dv_report *report, bool (*act)(void *data, dv_error *err), void *data)
{
    report->last_act = act;
    report->last_data = data;
}

static bool say_last(dv_report *report, const dv_closing *closing, dv_error *err)
{
    if (report->json && !print_json(report, closing))
        return dv_fail(err, "cannot write the summary to standard output");
    return !report->last_act || report->last_act(report->last_data, err) ||
           dv_fail(err, "%s; the same command finishes this run", err->text);
}

dv_exit dv_report_close(dv_report *report, const dv_error *failure)
{
    static const dv_error unbalanced = {
        .fault = DV_INTERNAL,
        .text = "the records read do not equal those written, rejected, skipped and in doubt"};
    report->watched = dv_watch_stop(report->watch);
    dv_tally totals = dv_ledger_totals(&report->ledger);
    double seconds = (double)(g_get_monotonic_time() - report->started) / G_USEC_PER_SEC;
    if (failure && failure->fault == DV_INTERRUPTED && report->watched.timed_out)
        dv_log_failure(&report->log, "job.timeout has passed; the same command goes on from here");
    else if (failure)
        dv_log_failure(&report->log, failure->text);
    if (!dv_tally_balances(&totals)) {
        failure = &unbalanced;
        dv_log_failure(&report->log, failure->text);
    }
    dv_exit code = exit_code(&totals, failure);
    dv_metrics_close(report->metrics, code == DV_EXIT_CLEAN, seconds);
    dv_closing closing = {.directory = report->directory,
                          .command = report->command,
                          .code = code,
                          .failure = failure,
                          .totals = totals,
                          .carried = dv_ledger_carried(&report->ledger).read,
                          .seconds = seconds,
                          .reads = report->measured.reads,
                          .dry_run = report->dry_run,
                          .pace = report->watched.pace};
    if (report->directory)
        dv_tell_closing(&closing, &report->log);
    dv_error unsaid;
    if (!say_last(report, &closing, &unsaid)) {
        dv_log_failure(&report->log, unsaid.text);
        code = code ? code : DV_EXIT_FAILED;
    }
    code = dv_exit_code_for(report->log.settings, code, failure);
    free_report(report);
    return code;
}

dv_exit dv_report_refusal(const dv_settings *manner, const char *command, bool json,
                          const dv_error *failure)
{
    dv_error misuse = *failure;
    misuse.trouble = DV_TROUBLE_USAGE;
    return dv_report_close(new_report(manner, command, json), &misuse);
}
