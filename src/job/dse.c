#include "job/dse.h"

#include <glib.h>

#define ORDINARY_PAGING "Has no effect: davit reads with ordinary paging."
#define PAGING(option, kind, default_value)                             \
    {                                                                   \
        .name = (option), .type = (kind), .flags = DV_OPTION_NO_EFFECT, \
        .fallback = (default_value), .help = ORDINARY_PAGING            \
    }

static const dv_option paging_options[] = {
    PAGING("enabled", DV_OPTION_BOOL, "true"),
    PAGING("maxConcurrentQueries", DV_OPTION_INTEGER, "60"),
    PAGING("maxPages", DV_OPTION_INTEGER, "0"),
    PAGING("maxPagesPerSecond", DV_OPTION_INTEGER, "0"),
    PAGING("pageSize", DV_OPTION_INTEGER, "5000"),
    {.name = "pageUnit",
     .type = DV_OPTION_CHOICE,
     .flags = DV_OPTION_NO_EFFECT,
     .fallback = "ROWS",
     .choices = DV_CHOICES("ROWS", "BYTES"),
     .help = ORDINARY_PAGING},
    {0},
};

const dv_section dv_continuous_paging_section = {.prefix = "executor.continuousPaging",
                                                 .title = "DataStax Enterprise",
                                                 .options = paging_options};

static char *refuse_graph(const char *text)
{
    (void)text;
    return g_strdup("DSE Graph is not supported; name the label's table with -k and -t");
}

#define GRAPH(option, letters)                                                                  \
    {                                                                                           \
        .name = (option), .shortcut = (letters), .type = DV_OPTION_TEXT, .check = refuse_graph, \
        .help = "Refused, since DSE Graph is not supported."                                    \
    }

static const dv_option graph_options[] = {
    GRAPH("graph", "g"),   GRAPH("vertex", "v"), GRAPH("edge", "e"),
    GRAPH("from", "from"), GRAPH("to", "to"),    {0},
};

const dv_section dv_graph_section = {
    .prefix = "schema", .title = "DataStax Enterprise", .options = graph_options};
