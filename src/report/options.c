#include "report/error_limit.h"
#include "report/report.h"

#define NO_STATEMENTS(option, default_value)                                        \
    {                                                                               \
        .name = (option), .type = DV_OPTION_INTEGER, .flags = DV_OPTION_NO_EFFECT,  \
        .fallback = (default_value),                                                \
        .help = "Error files show the record, not the statement or row made of it." \
    }

static const dv_option log_options[] = {
    {.name = "directory",
     .shortcut = "logDir",
     .type = DV_OPTION_PATH,
     .fallback = "./logs",
     .help = "Where each run makes a directory for its log, its reject files and its settings."},
    {.name = "maxErrors",
     .shortcut = "maxErrors",
     .type = DV_OPTION_TEXT,
     .fallback = "100",
     .check = dv_error_limit_check,
     .help = "How many records may be rejected before the job stops with exit code 2: a number, "
             "a share such as 2% (tested from the 100th record on), or -1 for no limit."},
    {.name = "sources",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .help = "Whether rejected records are kept. When false, only their places and reasons are."},
    {.name = "rejects.header",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .help = "Whether a reject file begins as its source does, so that the same job can load it."},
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

static const dv_option monitoring_options[] = {
    {.name = "console",
     .type = DV_OPTION_BOOL,
     .fallback = "true",
     .help = "Whether progress is shown on standard error."},
    {.name = "reportRate",
     .shortcut = "reportRate",
     .type = DV_OPTION_DURATION,
     .fallback = "5 seconds",
     .help = "The time between progress lines where they are not redrawn."},
    {0},
};

const dv_section dv_monitoring_section = {
    .prefix = "monitoring", .title = "Progress and metrics", .options = monitoring_options};
