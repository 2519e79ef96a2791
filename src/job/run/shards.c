#include "job/run/shards.h"

#include "config/view.h"
#include "executor/context.h"

#define ONCE "must happen once, so do it in a run of its own, before or after the shards"
#define WHOLE "is about the whole job, of which a shard sees only a part"

static const struct {
    const char *path;
    const char *harmless; /* A value that asks for nothing; may be NULL. */
    const char *reason;
} refused[] = {
    {"schema.replace", "false", ONCE},
    {"schema.replaceWhere", NULL, ONCE},
    {"schema.truncate", "false", ONCE},
    {"job.before", NULL, ONCE},
    {"job.after", NULL, ONCE},
    {"job.sql", NULL, ONCE},
    {"job.expect.minRows", "0", WHOLE},
    {"job.expect.maxRows", NULL, WHOLE},
    {"job.incremental", "none", WHOLE},
    {"job.fromOffset", "0", WHOLE},
    {"schema.limit", "0", WHOLE},
    {"log.checkpoint.file", NULL, WHOLE},
    {"connector.minAge", "0", "would give shards that start at different times different files"},
};

static void add_problem(dv_layers *layers, const dv_value *at, const char *what, const char *reason)
{
    dv_add_finding_at(layers->findings.problems, at->origin,
                      "%s cannot go with executor.shard: it %s", what, reason);
}

static const dv_value *value_at(const dv_settings *settings, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    return dv_object_find(settings->tree, (const char *const *)keys);
}

static bool asks_for_something(const dv_settings *settings, const char *path, const char *harmless)
{
    if (!dv_setting_given(settings, path) || dv_setting_is_null(settings, path))
        return false;
    return harmless
               ? g_strcmp0(dv_setting_text(settings, path), harmless) != 0
               : dv_value_is_scalar(value_at(settings, path)) || *dv_setting_list(settings, path);
}

static void check_settings(dv_layers *layers, const dv_settings *settings)
{
    for (size_t i = 0; dv_shard_of(settings).count > 0 && i < G_N_ELEMENTS(refused); i++)
        if (asks_for_something(settings, refused[i].path, refused[i].harmless))
            add_problem(layers, value_at(settings, refused[i].path), refused[i].path,
                        refused[i].reason);
}

void dv_check_shards(dv_layers *layers, const dv_job *job)
{
    check_settings(layers, job->root);
    if (dv_shard_of(job->root).count == 0 && !dv_setting_is_null(job->root, "executor.submission"))
        dv_add_finding_at(layers->findings.problems,
                          value_at(job->root, "executor.submission")->origin,
                          "executor.submission needs executor.shard; 0/1 is the whole job");
    const char *only = dv_setting_text(job->root, "job.only");
    for (const dv_step *step = job->steps; step < job->steps + job->count; step++) {
        if (dv_shard_of(step->settings).count == 0 || (only && g_strcmp0(only, step->name) != 0))
            continue;
        const dv_value *shard = value_at(step->settings, "executor.shard");
        check_settings(layers, step->settings);
        if (g_strcmp0(step->command, "verify") == 0)
            add_problem(layers, shard, "verify", WHOLE);
        else if (!only && g_strcmp0(step->command, job->steps[0].command) != 0)
            add_problem(layers, shard, "a job with steps of several kinds",
                        "would not wait for the other shards between them; run each step by "
                        "itself with job.only");
    }
}
