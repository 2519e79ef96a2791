#include "job/run/steps.h"

#include "config/origin.h"
#include "config/view.h"
#include "job/lindorm/lindorm.h"
#include "job/load/targets.h"
#include "job/run/shards.h"
#include "mapping/expr/check.h"
#include "mapping/field_schema.h"

#define MAX_STEPS 1000

static const char *stated_command(const dv_settings *settings)
{
    return *dv_setting_list(settings, "job.sql") ? "sql" : dv_setting_text(settings, "job.command");
}

/* It also names the step's log directory. */
static const char *step_name(const dv_job *job, const dv_value *step)
{
    const dv_value *name = dv_object_get(step, "name");
    if (!name || !dv_value_is_scalar(name) || name->text.size == 0 || name->text.size > 100 ||
        strchr(name->text.data, '/'))
        return NULL;
    for (size_t i = 0; i < job->count; i++)
        if (strcmp(job->steps[i].name, name->text.data) == 0)
            return NULL;
    return name->text.data;
}

static bool is_own(const dv_settings *settings, const char *key)
{
    const dv_value *value = dv_object_find(settings->tree, DV_CHOICES("job", key));
    return value && value->origin.document->layer == DV_LAYER_STEP;
}

static bool read_step(dv_layers *layers, dv_occasion occasion, dv_job *job, dv_error *err)
{
    dv_origin origin = occasion.step->origin;
    const char *name = step_name(job, occasion.step);
    if (!name) {
        dv_add_finding_at(layers->findings.problems, origin,
                          "expected a step with a plain name of its own and no / in it, as in "
                          "{ name = users, command = load }");
        return true;
    }
    const char *job_name = dv_setting_text(job->root, "job.name");
    if (job_name && !dv_object_find(occasion.step, DV_CHOICES("job", "name")))
        occasion.job_name = dv_arena_printf(&layers->pool.arena, "%s/%s", job_name, name);
    const dv_settings *settings = dv_layers_settings(layers, &occasion, err);
    if (!settings)
        return false;
    settings = dv_with_lindorm(layers, settings, NULL);
    const char *command = is_own(settings, "command") ? dv_setting_text(settings, "job.command")
                                                      : stated_command(settings);
    bool has_command = dv_object_get(occasion.step, "command");
    bool has_sql = dv_object_get(occasion.step, "sql");
    if ((has_command && has_sql) || (!command && !has_command && !has_sql))
        dv_add_finding_at(layers->findings.problems, origin,
                          "a step needs either a command (such as load or copy) or sql");
    job->steps[job->count++] =
        (dv_step){name, command, settings, is_own(settings, "before"), is_own(settings, "after")};
    return true;
}

static void check_only(dv_layers *layers, const dv_job *job)
{
    const char *only = dv_setting_text(job->root, "job.only");
    if (!only)
        return;
    g_autoptr(GString) message = g_string_new("job.only: expected the name of a step");
    for (size_t i = 0; i < job->count && job->steps[i].name; i++) {
        if (strcmp(job->steps[i].name, only) == 0)
            return;
        g_string_append_printf(message, "%s %s", i ? "," : ":", job->steps[i].name);
    }
    dv_add_finding_at(layers->findings.problems,
                      dv_object_find(job->root->tree, DV_CHOICES("job", "only"))->origin, "%s",
                      message->str);
}

static void check_tables(dv_layers *layers, const dv_step *step)
{
    if (dv_setting_is_null(step->settings, "schema.tables") ||
        !dv_setting_is_null(step->settings, "schema.controlFile") ||
        (step->command && strcmp(step->command, "load") != 0))
        return;
    dv_context job = {.settings = step->settings, .log_directory = "", .bare_command_line = true};
    dv_error problem;
    size_t count;
    if (!dv_list_targets(&job, &layers->pool.arena, &count, &problem))
        dv_add_finding(layers->findings.problems, problem.text);
}

/* Only settings that are otherwise sound and complete can be read. */
static void check_expressions(dv_layers *layers, const dv_step *step)
{
    dv_field_schema *schema = NULL;
    dv_error problem;
    if (layers->findings.problems->len == 0 && layers->findings.stand_ins->len == 0 &&
        !(dv_expressions_check(step->settings, &problem) &&
          dv_field_schema_new(step->settings, &schema, &problem))) {
        if (step->name)
            dv_fail_within(&problem, "step %s", step->name);
        dv_add_finding(layers->findings.problems, problem.text);
    }
    dv_field_schema_free(schema);
}

bool dv_read_job(dv_layers *layers, const char *command, const char *run_id, const char *run_date,
                 dv_job *job, dv_error *err)
{
    *job = (dv_job){0};
    dv_value *steps = NULL;
    if (!dv_layers_outline(layers, "job.steps", &steps, err))
        return false;
    steps = steps && steps->kind != DV_VALUE_NULL ? steps : NULL;
    if (steps &&
        (steps->kind != DV_VALUE_LIST || !steps->items->len || steps->items->len > MAX_STEPS))
        return dv_fail_at(err, steps->origin, "job.steps: expected a list of 1 to %d steps",
                          MAX_STEPS);
    if (steps && command)
        return dv_fail_at(err, steps->origin, "a job with steps is started with `davit run`");
    dv_occasion occasion = {
        .outside_steps = steps, .run_id = run_id, .run_date = run_date, .uses_run = &job->uses_run};
    job->root = dv_layers_settings(layers, &occasion, err);
    if (!job->root)
        return false;
    if (!steps)
        job->root = dv_with_lindorm(layers, job->root, command);
    job->steps = dv_arena_new(&layers->pool.arena, dv_step, steps ? steps->items->len : 1);
    if (!steps)
        job->steps[job->count++] =
            (dv_step){NULL, command ? command : stated_command(job->root), job->root, true, true};
    const dv_value *sql = dv_object_find(job->root->tree, DV_CHOICES("job", "sql"));
    if (*dv_setting_list(job->root, "job.sql") &&
        (command || steps || !dv_setting_is_null(job->root, "job.command")))
        dv_add_finding_at(layers->findings.problems, sql->origin,
                          "job.sql stands in place of a command or steps; beside "
                          "them, use job.before or job.after");
    occasion.outside_steps = false;
    for (size_t i = 0; steps && i < steps->items->len; i++) {
        occasion.step = dv_value_item(steps, i);
        if (!read_step(layers, occasion, job, err))
            return false;
    }
    check_only(layers, job);
    for (size_t i = 0; i < job->count; i++)
        check_expressions(layers, &job->steps[i]);
    dv_check_shards(layers, job);
    for (size_t i = 0; i < job->count && layers->findings.problems->len == 0; i++)
        check_tables(layers, &job->steps[i]);
    return true;
}

static void put_text(dv_pool *pool, dv_value *tree, const char *const *keys, const char *text)
{
    dv_value *value = dv_value_scalar(pool, DV_VALUE_TEXT, dv_slice_of(text), tree->origin);
    dv_object_assign_all(pool, tree, dv_value_nest(pool, keys, value));
}

dv_value *dv_job_tree(dv_layers *layers, const dv_job *job, dv_extent extent)
{
    dv_pool *pool = &layers->pool;
    dv_value *tree = dv_settings_tree(job->root, NULL, extent);
    if (job->count == 0 || !job->steps[0].name) {
        const char *command = job->count ? job->steps[0].command : NULL;
        if (command && g_strcmp0(command, stated_command(job->root)) != 0)
            put_text(pool, tree, DV_CHOICES(DV_ROOT, "job", "command"), command);
        return tree;
    }
    dv_value *list = dv_value_new(pool, DV_VALUE_LIST, tree->origin);
    for (size_t i = 0; i < job->count; i++) {
        dv_value *own = dv_settings_tree(job->steps[i].settings, job->root, extent);
        dv_value *step = dv_value_new(pool, DV_VALUE_OBJECT, tree->origin);
        put_text(pool, step, DV_CHOICES("name"), job->steps[i].name);
        if (dv_object_get(own, DV_ROOT))
            dv_object_assign_all(pool, step, dv_object_get(own, DV_ROOT));
        if (dv_object_get(own, DV_DRIVER_ROOT))
            dv_object_set(step, DV_DRIVER_ROOT, dv_object_get(own, DV_DRIVER_ROOT));
        g_ptr_array_add(list->items, step);
    }
    dv_object_assign_all(pool, tree,
                         dv_value_nest(pool, DV_CHOICES(DV_ROOT, "job", "steps"), list));
    return tree;
}
