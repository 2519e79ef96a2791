#include "io/url.h"
#include "report/error_limit.h"
#include "report/exit_codes.h"

#define NO_STATEMENTS(option, default_value)                                        \
    {                                                                               \
        .name = (option), .type = DV_OPTION_INTEGER, .flags = DV_OPTION_NO_EFFECT,  \
        .fallback = (default_value),                                                \
        .help = "Error files show the record, not the statement or row made of it." \
    }

static char *check_directory(const char *text)
{
    return dv_url_is_remote(text) ? g_strdup("expected a directory on this machine; job.state and "
                                             "log.rejects.file can be URLs")
                                  : NULL;
}

static const dv_option log_options[] = {
    {.name = "directory",
     .shortcut = "logDir",
     .type = DV_OPTION_PATH,
     .fallback = "./logs",
     .check = check_directory,
     .help = "Where each run makes a directory for its log, its reject files and its settings."},
    {.name = "maxErrors",
     .shortcut = "maxErrors",
     .type = DV_OPTION_TEXT,
     .fallback = "100",
     .check = dv_error_limit_check,
     .help = "How many records may be rejected before the job stops with exit code 2: a number, "
             "a share such as 2% (tested from the 100th record on), or -1 for no limit."},
    {.name = "stopBefore",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Whether a load stops before the record that would pass log.maxErrors, so that the "
             "next run meets it again. Up to such a limit, it writes on one connection."},
    {.name = "exitCodes",
     .type = DV_OPTION_MAP,
     .fallback = "{}",
     .choices = DV_CHOICES(DV_ENDINGS),
     .help = "Other exit codes, such as {rejects: 0}. Bad usage, input that cannot be opened, "
             "failing to connect or log in, and giving up on a lost reply are `failed` unless they "
             "have their own."},
    {.name = "sources",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .help = "Whether rejected records are kept. When false, only their places and reasons are."},
    {.name = "rejects.header",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .help = "Whether a reject file begins as its source does, so that the same job can load it."},
    {.name = "ifTaken",
     .type = DV_OPTION_CHOICE,
     .fallback = "number",
     .choices = DV_CHOICES("number", "fail"),
     .help = "What to do when the directory that engine.executionId names is not empty: add a "
             "number to the name, or fail."},
    {.name = "wording",
     .type = DV_OPTION_CHOICE,
     .fallback = "davit",
     .choices = DV_CHOICES("davit", "dsbulk", "hoarddb"),
     .help = "With dsbulk, a run's first and last lines are those that scripts written for DSBulk "
             "look for. With hoarddb, its last lines and --json are those of hoardDB's ingest."},
    {.name = "flagNames",
     .type = DV_OPTION_LIST,
     .fallback = "[]",
     .help = "Settings and the flags that stand for them, in turn. An error that names such a "
             "setting also names its flag. Other tools' command lines fill this in."},
    {.name = "rejects.file",
     .type = DV_OPTION_PATH,
     .help = "One file, or an s3, oss or webhdfs URL, that gathers a load's rejected records, from "
             "every stage and from the runs that it resumes. A file that holds anything else is "
             "kept, and the new one gets a number."},
    {.name = "verbosity",
     .shortcut = "verbosity",
     .type = DV_OPTION_CHOICE,
     .fallback = "normal",
     .choices = DV_CHOICES("quiet", "normal", "high", "max", "0", "1", "2", "3"),
     .help = "How much is shown: quiet has only warnings and errors, and high and max add "
             "details such as the statements used. 0 to 3 name the same levels."},
    {.name = "ansiMode",
     .type = DV_OPTION_CHOICE,
     .fallback = "normal",
     .choices = DV_CHOICES("normal", "disabled", "force"),
     .help = "Whether progress is one line that is redrawn: on a terminal, never, or always."},
    {.name = "maxQueryWarnings",
     .type = DV_OPTION_INTEGER,
     .fallback = "50",
     .help = "How many different warnings are shown, the server's included. Negative: all."},
    {.name = "stmt.level",
     .type = DV_OPTION_CHOICE,
     .flags = DV_OPTION_NO_EFFECT,
     .fallback = "EXTENDED",
     .choices = DV_CHOICES("ABRIDGED", "NORMAL", "EXTENDED"),
     .help = "Error files show the record, not the statement or row made of it."},
    NO_STATEMENTS("stmt.maxBoundValueLength", "50"),
    NO_STATEMENTS("stmt.maxBoundValues", "50"),
    NO_STATEMENTS("stmt.maxInnerStatements", "10"),
    NO_STATEMENTS("stmt.maxQueryStringLength", "500"),
    NO_STATEMENTS("row.maxResultSetValueLength", "50"),
    NO_STATEMENTS("row.maxResultSetValues", "50"),
    {0},
};

const dv_section dv_log_section = {
    .prefix = "log", .title = "Logs and rejects", .options = log_options};

#define TIME_UNITS \
    DV_CHOICES("NANOSECONDS", "MICROSECONDS", "MILLISECONDS", "SECONDS", "MINUTES", "HOURS", "DAYS")

static char *check_gateway(const char *url)
{
    const char *scheme = g_uri_peek_scheme(url);
    return scheme && g_strv_contains(DV_CHOICES("http", "https"), scheme)
               ? NULL
               : g_strdup("expected an http: or https: URL");
}

static const dv_option monitoring_options[] = {
    {.name = "console",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .help = "Whether progress is shown on standard error."},
    {.name = "reportRate",
     .shortcut = "reportRate",
     .type = DV_OPTION_DURATION,
     .fallback = "5 seconds",
     .help = "The time between progress lines where they are not redrawn, and between the lines of "
             "monitoring.csv."},
    {.name = "expectedReads",
     .type = DV_OPTION_INTEGER,
     .fallback = "-1",
     .help = "The rows that an unload should read, for the share done and the time left. Negative: "
             "davit works them out where it can."},
    {.name = "expectedWrites",
     .type = DV_OPTION_INTEGER,
     .fallback = "-1",
     .help = "The same for the records of a load."},
    {.name = "csv",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Writes each metric to a CSV file of its own in the run's log directory."},
    {.name = "rateUnit",
     .type = DV_OPTION_CHOICE,
     .fallback = "SECONDS",
     .choices = TIME_UNITS,
     .help = "The unit of time of the rates in the CSV files."},
    {.name = "durationUnit",
     .type = DV_OPTION_CHOICE,
     .fallback = "MILLISECONDS",
     .choices = TIME_UNITS,
     .flags = DV_OPTION_NO_EFFECT,
     .help =
         "Has no effect but to be named in the CSV files, since rows are not timed one by one."},
    {.name = "trackBytes",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Whether the metrics include the bytes of the records."},
    {.name = "jmx",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .shortcut = "jmx",
     .flags = DV_OPTION_NO_EFFECT,
     .help = "Has no effect: the CSV files and Prometheus have the figures."},
    {.name = "prometheus.job",
     .type = DV_OPTION_TEXT,
     .fallback = "DSBulk",
     .help = "The label `job` of every metric, and the Pushgateway's group."},
    {.name = "prometheus.labels",
     .type = DV_OPTION_MAP,
     .fallback = "{}",
     .help = "More labels for every metric."},
    {.name = "prometheus.pull.enabled",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .shortcut = "prometheus",
     .help = "Serves the metrics over HTTP while the run lasts."},
    {.name = "prometheus.pull.hostname",
     .type = DV_OPTION_TEXT,
     .fallback = "",
     .help = "The address to serve them on. Empty is 127.0.0.1, and 0.0.0.0 is every interface."},
    {.name = "prometheus.pull.port",
     .type = DV_OPTION_INTEGER,
     .fallback = "8080",
     .min = 1,
     .max = 65535,
     .help = "The port to serve them on."},
    {.name = "prometheus.push.enabled",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Sends the metrics and the outcome to a Pushgateway when the run ends."},
    {.name = "prometheus.push.url",
     .type = DV_OPTION_TEXT,
     .fallback = "http://localhost:9091",
     .check = check_gateway,
     .help = "The Pushgateway, without /metrics."},
    {.name = "prometheus.push.username",
     .type = DV_OPTION_TEXT,
     .fallback = "",
     .help = "For basic authentication, with the password."},
    {.name = "prometheus.push.password",
     .type = DV_OPTION_TEXT,
     .fallback = "",
     .flags = DV_OPTION_SECRET,
     .help = "For basic authentication."},
    {.name = "prometheus.push.groupBy.instance",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Groups what is pushed by this machine's name too."},
    {.name = "prometheus.push.groupBy.operation",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Groups it by the run's name too, so that no run replaces another's."},
    {.name = "prometheus.push.groupBy.keys",
     .type = DV_OPTION_MAP,
     .fallback = "{}",
     .help = "More labels to group it by."},
    {0},
};

const dv_section dv_monitoring_section = {
    .prefix = "monitoring", .title = "Progress and metrics", .options = monitoring_options};
