#include "job/run/steps.h"

static const dv_option options[] = {
    {.name = "job.command",
     .type = DV_OPTION_CHOICE,
     .choices = DV_CHOICES("load", "unload", "count", "copy", "verify"),
     .help =
         "What `davit run` does with a job that has no steps, and with a step that does not say."},
    {.name = "job.sql",
     .type = DV_OPTION_TEXTS,
     .help = "Statements that `davit run` sends to the database, in place of a command."},
    {.name = "job.steps",
     .type = DV_OPTION_TREE,
     .help = "A list of steps for `davit run`. Each has a `name`, a `command` or `sql`, and any "
             "settings, which overlay the job's. A failure stops the rest, and the same command "
             "goes on from the step that stopped."},
    {.name = "job.only", .type = DV_OPTION_TEXT, .help = "The name of the one step to run."},
    {.name = "job.before",
     .type = DV_OPTION_TEXTS,
     .help = "Statements to run first: once for a run, and not again when it is resumed. They may "
             "make the table, so they come before job.preflight."},
    {.name = "job.after",
     .type = DV_OPTION_TEXTS,
     .help = "Statements to run last, and only if all else succeeded."},
    {.name = "job.expect.minRows",
     .type = DV_OPTION_INTEGER,
     .max = INT64_MAX,
     .help =
         "Fails a load, unload or count that ends with fewer rows. Rows that were written stay."},
    {.name = "job.expect.maxRows",
     .type = DV_OPTION_INTEGER,
     .max = INT64_MAX,
     .help =
         "Fails a load, unload or count that ends with more rows. Rows that were written stay."},
    {.name = "job.dir",
     .type = DV_OPTION_PATH,
     .help = "For ${davit.job.dir}. Unset, it is the directory of the job file that uses it."},
    {.name = "run.id",
     .type = DV_OPTION_TEXT,
     .help = "For ${davit.run.id}. Unset, it is made at a run's first start and kept on resume."},
    {.name = "run.date",
     .type = DV_OPTION_TEXT,
     .help = "For ${davit.run.date}. Unset, it is the UTC date of a run's first start, as "
             "2024-01-31, and is kept on resume. Set it for a backfill."},
    {0},
};

const dv_section dv_run_section = {.prefix = "", .title = "Steps and runs", .options = options};
