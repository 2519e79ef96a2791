#include "report/prometheus.h"

#include "build_config.h"
#include "io/remote/http.h"

#define PROMETHEUS "monitoring.prometheus."
#define PUSH PROMETHEUS "push."

static bool check_label_names(const dv_settings *settings, const char *path, dv_error *err)
{
    const char *const *taken =
        DV_CHOICES("job", "operation_id", "application_name", "application_version", "quantile");
    for (const char *const *pair = dv_setting_list(settings, path); *pair; pair += 2) {
        if (!g_regex_match_simple("^(?!__)[a-zA-Z_][a-zA-Z0-9_]*\\z", *pair, 0, 0))
            return dv_fail(err, "%s: a label's name has only letters, digits and _, but one is %s",
                           path, *pair);
        if (g_strv_contains(taken, *pair))
            return dv_fail(err, "%s: the label %s is davit's own; choose another name", path,
                           *pair);
    }
    return true;
}

static void add_label(GString *labels, const char *name, const char *value)
{
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    g_string_append_printf(labels, "%s%s=\"%s\"", labels->len ? "," : "", name, escaped->str);
}

char *dv_prometheus_labels(const dv_settings *settings, const char *run_name, dv_error *err)
{
    if (!check_label_names(settings, PROMETHEUS "labels", err) ||
        !check_label_names(settings, PUSH "groupBy.keys", err))
        return NULL;
    GString *labels = g_string_new(NULL);
    for (const char *const *pair = dv_setting_list(settings, PROMETHEUS "labels"); *pair; pair += 2)
        add_label(labels, pair[0], pair[1]);
    add_label(labels, "application_name", PACKAGE_NAME);
    add_label(labels, "application_version", PACKAGE_VERSION);
    add_label(labels, "operation_id", run_name);
    add_label(labels, "job", dv_setting_text(settings, PROMETHEUS "job"));
    return g_string_free(labels, FALSE);
}

/* Types and suffixes are those that Prometheus's Java client gives to Dropwizard's kinds. */
static void add_sample(GString *text, const dv_measure *measure, const char *labels, double value)
{
    bool timer = measure->kind == DV_TIMER, meter = measure->kind == DV_METER;
    g_autofree char *name =
        g_strdelimit(g_strconcat("dsbulk_", measure->name, meter ? "_total" : "", NULL), ".", '_');
    const char *type = meter ? "counter" : "gauge";
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n%s%s{%s} %s\n", name, measure->help,
                           name, timer ? "summary" : type, name, timer ? "_count" : "", labels,
                           g_ascii_formatd(number, sizeof number, "%.16g", value));
}

GString *dv_prometheus_text(const dv_measures *measures, const char *labels)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < measures->count; i++)
        add_sample(text, &measures->items[i], labels, (double)measures->items[i].value);
    return text;
}

static void add_gauge(GString *text, const char *name, const char *help, const char *labels,
                      double value)
{
    add_sample(text, &(dv_measure){.name = name, .help = help, .kind = DV_GAUGE}, labels, value);
}

void dv_prometheus_add_outcome(GString *text, const char *labels, bool clean, double seconds)
{
    add_gauge(text, "elapsed_time_seconds", "How long the run took.", labels, seconds);
    add_gauge(text, "success", "1 if the run's exit code was 0.", labels, clean);
    add_gauge(text, clean ? "last_success" : "last_failure", "When, in seconds since 1970.", labels,
              (double)g_get_real_time() / G_USEC_PER_SEC);
}

/* In Base64, a value may be empty or hold a slash. */
static void add_grouping_key(GString *url, const char *name, const char *value)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)value, strlen(value));
    g_strdelimit(g_strdelimit(encoded, "+", '-'), "/", '_');
    g_string_append_printf(url, "/%s@base64/%s", name, *value ? encoded : "=");
}

static char *push_url(const dv_settings *settings, const char *run_name)
{
    GString *url = g_string_new(dv_setting_text(settings, PUSH "url"));
    g_string_append(url, g_str_has_suffix(url->str, "/") ? "metrics" : "/metrics");
    add_grouping_key(url, "job", dv_setting_text(settings, PROMETHEUS "job"));
    if (dv_setting_bool(settings, PUSH "groupBy.instance"))
        add_grouping_key(url, "instance", g_get_host_name());
    if (dv_setting_bool(settings, PUSH "groupBy.operation"))
        add_grouping_key(url, "operation_id", run_name);
    for (const char *const *pair = dv_setting_list(settings, PUSH "groupBy.keys"); *pair; pair += 2)
        add_grouping_key(url, pair[0], pair[1]);
    return g_string_free(url, FALSE);
}

static void add_login(const dv_settings *settings, dv_request *request)
{
    const char *user = dv_setting_text(settings, PUSH "username");
    const char *password = dv_setting_text(settings, PUSH "password");
    if (!user || !*user || !password || !*password)
        return;
    g_autofree char *login = g_strconcat(user, ":", password, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)login, strlen(login));
    g_autofree char *value = g_strconcat("Basic ", encoded, NULL);
    dv_request_header(request, "Authorization", value);
}

bool dv_prometheus_push(const dv_settings *settings, const char *run_name, const GString *text,
                        dv_error *err)
{
    g_auto(dv_request) request = {.method = "POST",
                                  .url = push_url(settings, run_name),
                                  .body = {text->str, text->len},
                                  .once = true};
    add_login(settings, &request);
    dv_http *http = dv_http_new(dv_settings_at(settings, "connector"), err);
    dv_exchange *reply = http ? dv_http_call(http, &request, err) : NULL;
    bool ok = reply && (dv_exchange_is_ok(reply) ||
                        dv_fail(err, "it answered with HTTP status %ld", reply->status));
    dv_exchange_free(reply);
    dv_http_free(http);
    return ok || dv_fail_within(err, "the metrics were not pushed to %s",
                                dv_setting_text(settings, PUSH "url"));
}
