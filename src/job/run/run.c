#include "job/run/run.h"

#include <stdio.h>
#include <sys/stat.h>

#include "build_config.h"
#include "core/stop.h"
#include "job/commands.h"
#include "job/endpoints.h"
#include "job/run/journal.h"
#include "job/run/statements.h"

typedef struct run {
    dv_layers *layers;
    dv_job job;
    dv_journal journal;
    dv_context context; /* Of the whole run. */
    bool json;
    bool changed;        /* Statements have run, or rows have moved. */
    bool prepared;       /* job.before has run in this try. */
    bool has_statements; /* So far, in this try or an earlier one. */
} run;

static bool is_marked(const cJSON *entry, const char *name)
{
    return cJSON_IsTrue(cJSON_GetObjectItem(entry, name));
}

static bool mark(run *r, cJSON *entry, const char *name, dv_error *err)
{
    dv_json_set(entry, name, cJSON_CreateTrue());
    return dv_journal_save(&r->journal, err);
}

static bool is_dry(const dv_context *context)
{
    return dv_setting_bool(context->settings, "engine.dryRun");
}

static bool execute(run *r, const dv_context *context, cJSON *entry, const char *path,
                    dv_error *err)
{
    bool ran = false, done = dv_run_statements(context, path, &r->journal, entry, &ran, err);
    r->changed |= ran;
    r->prepared |= ran && done && strcmp(path, "job.before") == 0;
    return done;
}

static bool execute_once(run *r, const dv_context *context, cJSON *entry, const char *path,
                         dv_error *err)
{
    if (!*dv_setting_list(context->settings, path))
        return true;
    r->has_statements = true;
    return is_marked(entry, path) ||
           (execute(r, context, entry, path, err) && mark(r, entry, path, err));
}

/* A copy never changes its source. */
static dv_context end_for_statements(const dv_step *step, const dv_context *context)
{
    dv_context end = *context;
    if (strcmp(step->command, "copy") == 0) {
        end.settings = dv_settings_at(context->settings, "target");
        end.bare_command_line = false;
    }
    return end;
}

/* Statements that prepare for a load may delete rows. So they do not run if the load will not, and
 * once they have, a finished load vouches for nothing. */
static bool run_before(run *r, const dv_step *step, const dv_context *context, cJSON *entry,
                       bool *needed, dv_error *err)
{
    if (!step->has_before || is_marked(entry, "job.before") ||
        !*dv_setting_list(step->settings, "job.before"))
        return true;
    bool loads = strcmp(step->command, "load") == 0 && !is_dry(context);
    bool copies = strcmp(step->command, "copy") == 0 && !is_dry(context);
    if ((loads && !dv_load_is_needed(context, needed, err)) ||
        (copies && !dv_copy_is_needed(context, needed, err)))
        return false;
    dv_context end = end_for_statements(step, context);
    return !*needed ||
           (execute(r, &end, entry, "job.before", err) &&
            (!loads || dv_load_forget(context, err)) && (!copies || dv_copy_forget(context, err)) &&
            mark(r, entry, "job.before", err));
}

static bool run_command(run *r, const dv_step *step, const dv_context *context, cJSON *entry,
                        dv_error *err)
{
    if (strcmp(step->command, "sql") == 0)
        return execute(r, context, entry, "job.sql", err);
    if (strcmp(step->command, "load") == 0)
        return dv_load(context, err);
    if (strcmp(step->command, "unload") == 0)
        return dv_unload(context, err);
    if (strcmp(step->command, "copy") == 0)
        return dv_copy(context, err);
    if (strcmp(step->command, "verify") == 0)
        return dv_verify(context, err);
    g_autoptr(GString) lines = g_string_new(NULL);
    bool counted = dv_count(context, lines, err);
    if (r->json && counted)
        dv_note(context->notes, DV_INFO, "Counted %s", g_strchomp(lines->str));
    if (!r->json && (fputs(lines->str, stdout) < 0 || fflush(stdout) != 0) && counted)
        return dv_fail_errno(err, "cannot write the counts to standard output");
    return counted;
}

static bool move_rows(run *r, const dv_step *step, dv_context *context, cJSON *entry, dv_error *err)
{
    const cJSON *earlier = cJSON_GetObjectItem(entry, "tally");
    if (earlier) {
        dv_tally tally = dv_tally_from_json(earlier);
        dv_ledger_carry(context->ledger, &tally);
        dv_note(context->notes, DV_INFO, "This was done before the run was cut short");
        return true;
    }
    if (!dv_journal_save(&r->journal, err))
        return false;
    g_autoptr(GString) stamp = g_string_new(NULL);
    dv_load_outcome outcome = {.stamp = r->journal.state ? stamp : NULL};
    context->outcome = &outcome;
    context->follows_statements = r->has_statements || is_marked(entry, "job.before");
    dv_tally start = dv_ledger_totals(context->ledger);
    bool done = run_command(r, step, context, entry, err);
    context->outcome = NULL;
    dv_tally tally = dv_ledger_since(context->ledger, &start);
    r->changed |= !g_strv_contains(DV_CHOICES("count", "verify"), step->command) &&
                  tally.written + tally.in_doubt > 0;
    if (!done)
        return false;
    if (stamp->len > 0)
        dv_json_set(entry, "input", cJSON_CreateString(stamp->str));
    bool met = strcmp(step->command, "sql") == 0 || outcome.already_loaded ||
               dv_check_expected_rows(step->settings, tally.written, err);
    if (met)
        dv_json_set(entry, "tally", dv_tally_to_json(&tally));
    if (dv_journal_save(&r->journal, err))
        return (!r->journal.state || dv_save_last_states(context, err)) && met;
    g_ptr_array_set_size(context->last_states, 0);
    return false;
}

/* Since an earlier try loaded it. Files that are gone were put away; a new time alone is no change
 * where the load's own progress can tell. */
static bool input_has_changed(const dv_context *context, const cJSON *entry)
{
    const char *loaded = dv_json_text(entry, "input");
    g_autoptr(GString) stamp = g_string_new(NULL);
    dv_error ignored;
    if (!loaded || !dv_load_stamp(context, stamp, &ignored) || strcmp(loaded, stamp->str) == 0)
        return false;
    dv_context asking = *context;
    asking.ledger = &(dv_ledger)DV_LEDGER_INIT;
    asking.step_id = dv_json_text(entry, "id");
    bool needed = true;
    return !dv_load_is_needed(&asking, &needed, &ignored) || needed;
}

/* New input is never passed over. It makes a lone load a new run; with steps, only the user knows
 * whether the earlier ones may run again. */
static cJSON *open_entry(run *r, const dv_step *step, size_t index, const dv_context *context,
                         dv_error *err)
{
    cJSON *entry = dv_journal_step(&r->journal, index, step);
    if (strcmp(dv_setting_text(step->settings, "job.resume"), "anyway") == 0 ||
        !input_has_changed(context, entry))
        return entry;
    if (!dv_keep_going(err))
        return NULL;
    if (step->name) {
        dv_fail(err,
                "its input has changed since this unfinished run loaded it; --job.resume never "
                "starts again from the first step, and --job.resume anyway goes on without "
                "the new input");
        return NULL;
    }
    dv_note(context->notes, DV_INFO, "Starting afresh: the input has changed since it was loaded");
    dv_journal_forget_steps(&r->journal);
    return dv_journal_step(&r->journal, index, step);
}

/* Rows that are counted are in the totals only where none are moved. */
static bool is_side_count(const run *r, const dv_step *step)
{
    if (strcmp(step->command, "count") != 0 || !dv_setting_is_null(r->job.root, "job.only"))
        return false;
    for (size_t i = 0; i < r->job.count; i++)
        if (!g_strv_contains(DV_CHOICES("count", "sql"), r->job.steps[i].command))
            return true;
    return false;
}

static bool run_step(run *r, const dv_step *step, size_t index, dv_error *err)
{
    dv_context context = r->context;
    context.settings = step->settings;
    dv_ledger aside = DV_LEDGER_INIT;
    if (is_side_count(r, step))
        context.ledger = &aside;
    g_autofree char *directory = NULL;
    if (step->name) {
        dv_note(context.notes, DV_INFO, "Step %s: %s", step->name, step->command);
        directory = g_strdup_printf("%s/step-%s", context.log_directory, step->name);
        if (mkdir(directory, 0777) != 0)
            return dv_fail_errno(err, "cannot make %s", directory);
        context.log_directory = directory;
    }
    if (step->name && is_dry(&context) &&
        g_strv_contains(DV_CHOICES("unload", "count", "verify"), step->command)) {
        dv_note(context.notes, DV_INFO, "A dry run leaves out this step");
        return true;
    }
    cJSON *entry = open_entry(r, step, index, &context, err);
    context.step_id = r->journal.state ? dv_json_text(entry, "id") : NULL;
    dv_context end = end_for_statements(step, &context);
    bool needed = true;
    bool done = entry && dv_keep_going(err) && run_before(r, step, &context, entry, &needed, err) &&
                (!needed || (move_rows(r, step, &context, entry, err) &&
                             (!step->has_after || execute_once(r, &end, entry, "job.after", err))));
    r->has_statements |= strcmp(step->command, "sql") == 0 || is_marked(entry, "job.before");
    return done || (step->name && dv_fail_within(err, "step %s", step->name));
}

static bool run_steps(run *r, dv_error *err)
{
    const char *only = dv_setting_text(r->job.root, "job.only");
    bool has_steps = r->job.steps[0].name != NULL;
    cJSON *whole = dv_journal_run(&r->journal);
    if (has_steps && !execute_once(r, &r->context, whole, "job.before", err))
        return false;
    for (size_t i = 0; i < r->job.count; i++)
        if ((!only || strcmp(only, r->job.steps[i].name) == 0) &&
            !run_step(r, &r->job.steps[i], only ? 0 : i, err))
            return false;
    return !has_steps || execute_once(r, &r->context, whole, "job.after", err);
}

static bool save_settings(const run *r, dv_error *err)
{
    g_autofree char *current = g_strdelimit(g_get_current_dir(), "\r\n", ' ');
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(
        text, "# " PACKAGE_STRING "\n# To repeat this job, `davit run` this file in %s\n", current);
    dv_render_hocon(text, dv_job_tree(r->layers, &r->job, DV_EXTENT_GIVEN));
    const char *url = NULL;
    dv_error unnamed;
    if (r->context.bare_command_line && dv_setting_is_null(r->job.root, "store.url") &&
        dv_choose_store(r->job.root, true, &url, &unnamed) && url)
        g_string_append_printf(text, DV_ROOT ".store.url = \"%s\"\n", url);
    g_autofree char *path = g_build_filename(r->context.log_directory, "job.conf", NULL);
    return g_file_set_contents_full(path, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_NONE,
                                    0600, NULL) ||
           dv_fail_errno(err, "cannot write %s", path);
}

static void tell_findings(const run *r)
{
    const GPtrArray *lists[] = {r->layers->findings.absent_includes, r->layers->findings.warnings};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (size_t k = 0; k < lists[i]->len; k++)
            dv_note(r->context.notes, DV_WARNING, "%s", (const char *)lists[i]->pdata[k]);
}

static bool run_reported(run *r, dv_error *err)
{
    tell_findings(r);
    if (r->journal.resumed)
        dv_note(r->context.notes, DV_INFO, "Going on with the run that began on %s",
                dv_json_text(dv_journal_run(&r->journal), "date"));
    if (save_settings(r, err) && run_steps(r, err)) {
        if (r->journal.state) {
            dv_state_reset(r->journal.state);
            dv_leave_last(&r->context, g_steal_pointer(&r->journal.state));
        }
        return true;
    }
    if (r->prepared && err->fault == DV_FATAL && dv_ledger_totals(r->context.ledger).read == 0)
        dv_note(r->context.notes, DV_WARNING,
                "job.before has run, and what it changed stays changed");
    dv_error ignored;
    if (!r->changed && !r->journal.resumed)
        dv_journal_end(&r->journal, &ignored);
    return false;
}

static bool check_standard_output(const run *r, dv_error *err)
{
    for (size_t i = 0; r->json && i < r->job.count; i++) {
        const dv_settings *settings = r->job.steps[i].settings;
        if (strcmp(r->job.steps[i].command, "unload") != 0)
            continue;
        const char *const *urls =
            dv_setting_list(dv_connector_settings(settings, dv_stated_connector(settings)), "url");
        if (!*urls || strcmp(*urls, "-") == 0)
            return dv_fail(err, "--json and the rows would both go to standard output; give -url");
    }
    return true;
}

static bool finish_run(void *context, dv_error *err)
{
    return dv_save_last_states(context, err);
}

dv_exit dv_run_job(dv_layers *layers, const char *command, bool json, const dv_settings *manner)
{
    run r = {.layers = layers, .json = json};
    dv_error err = {0};
    dv_report *report = NULL;
    const char *label = command ? command : "run";
    if (dv_journal_open(&r.journal, layers, command, &r.job, &err) &&
        check_standard_output(&r, &err)) {
        label = r.job.steps[0].name ? label : r.job.steps[0].command;
        dv_stop_on_signals();
        report = dv_report_open(r.job.root, label, json, &err);
    }
    bool done = false;
    g_autoptr(GPtrArray) last_states =
        g_ptr_array_new_with_free_func((GDestroyNotify)dv_state_close);
    if (report) {
        r.context = (dv_context){.settings = r.job.root,
                                 .notes = dv_report_notes(report),
                                 .ledger = dv_report_ledger(report),
                                 .log_directory = dv_report_directory(report),
                                 .bare_command_line = !layers->has_job_file,
                                 .last_states = last_states};
        dv_report_after_summary(report, finish_run, &r.context);
        done = run_reported(&r, &err);
    }
    dv_journal_close(&r.journal);
    return report ? dv_report_close(report, done ? NULL : &err)
                  : dv_report_refusal(manner, label, json, &err);
}
