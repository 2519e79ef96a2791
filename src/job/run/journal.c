#include "job/run/journal.h"

bool dv_read_new_job(dv_layers *layers, const char *command, cJSON *run, dv_job *job, dv_error *err)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *date = g_date_time_format(now, "%F");
    g_autofree char *id = g_date_time_format(now, "%Y%m%d-%H%M%S-%f");
    dv_json_set(run, "id", cJSON_CreateString(id));
    dv_json_set(run, "date", cJSON_CreateString(date));
    return dv_read_job(layers, command, id, date, job, err);
}

static bool needs_state(const dv_job *job)
{
    return !dv_setting_bool(job->root, "engine.dryRun") &&
           (job->uses_run || job->steps[0].name || strcmp(job->steps[0].command, "copy") == 0 ||
            *dv_setting_list(job->root, "job.before") || *dv_setting_list(job->root, "job.after"));
}

/* The ends of the first step and the names of all, so that a mended job finishes its run instead of
 * leaving it for a later one to find. */
static bool open_state(dv_journal *journal, dv_layers *layers, const char *command,
                       const dv_job *job, dv_error *err)
{
    dv_job undated = *job;
    if (job->uses_run &&
        !dv_read_job(layers, command, "19700101-000000-000000", "1970-01-01", &undated, err))
        return false;
    g_autofree char *directory = dv_state_directory(job->root);
    g_autofree char *undated_directory = dv_state_directory(undated.root);
    if (strcmp(directory, undated_directory) != 0)
        dv_add_finding(layers->findings.warnings,
                       "progress is kept in a directory that is named after the run, where a later "
                       "run may not find it; set job.state to a fixed directory");
    g_autofree char *first = dv_step_fingerprint(&undated.steps[0], false);
    g_autoptr(GString) identity = g_string_new(first);
    for (size_t i = 0; i < job->count && job->steps[i].name; i++)
        g_string_append_printf(identity, "/%s", job->steps[i].name);
    const char *only = dv_setting_text(job->root, "job.only");
    if (only)
        g_string_append_printf(identity, "//%s", only);
    journal->state = dv_state_open(job->root, only ? "step" : "run", identity->str, err);
    return journal->state != NULL;
}

bool dv_journal_open(dv_journal *journal, dv_layers *layers, const char *command, dv_job *job,
                     dv_error *err)
{
    *journal = (dv_journal){.unsaved = cJSON_CreateObject()};
    if (!dv_read_new_job(layers, command, journal->unsaved, job, err) ||
        !dv_layers_are_sound(layers, err))
        return false;
    if (!job->steps[0].command)
        return dv_fail(err, "the job does not say what to do; set job.command to load, unload, "
                            "count, copy or verify, or give job.steps");
    if (!needs_state(job))
        return true;
    if (!open_state(journal, layers, command, job, err))
        return false;
    if (strcmp(dv_setting_text(job->root, "job.resume"), "never") == 0 &&
        !dv_journal_end(journal, err))
        return false;
    cJSON *run = dv_journal_run(journal);
    const char *id = dv_json_text(run, "id");
    const char *date = dv_json_text(run, "date");
    journal->resumed = id && date;
    if (journal->resumed)
        return !job->uses_run || dv_read_job(layers, command, id, date, job, err);
    dv_json_set(run, "id", cJSON_DetachItemFromObject(journal->unsaved, "id"));
    dv_json_set(run, "date", cJSON_DetachItemFromObject(journal->unsaved, "date"));
    return true;
}

void dv_journal_close(dv_journal *journal)
{
    dv_state_close(journal->state);
    cJSON_Delete(journal->unsaved);
}

cJSON *dv_journal_run(dv_journal *journal)
{
    return journal->state ? dv_state_document(journal->state) : journal->unsaved;
}

cJSON *dv_journal_step(dv_journal *journal, size_t index, const dv_step *step)
{
    cJSON *steps = cJSON_GetObjectItem(dv_journal_run(journal), "steps");
    if (!cJSON_IsArray(steps)) {
        steps = cJSON_CreateArray();
        dv_json_set(dv_journal_run(journal), "steps", steps);
    }
    g_autofree char *fingerprint = dv_step_fingerprint(step, true);
    cJSON *entry = cJSON_GetArrayItem(steps, (int)index);
    if (entry && g_strcmp0(dv_json_text(entry, "fingerprint"), fingerprint) == 0)
        return entry;
    while (cJSON_GetArraySize(steps) > (int)index)
        cJSON_DeleteItemFromArray(steps, (int)index);
    entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "fingerprint", fingerprint);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *id =
        g_strdup_printf("%s.%zu/%s", dv_json_text(dv_journal_run(journal), "id"), index, unique);
    cJSON_AddStringToObject(entry, "id", id);
    cJSON_AddItemToArray(steps, entry);
    return entry;
}

void dv_journal_forget_steps(dv_journal *journal)
{
    cJSON_DeleteItemFromObject(dv_journal_run(journal), "steps");
}

bool dv_journal_save(dv_journal *journal, dv_error *err)
{
    return !journal->state || dv_state_save(journal->state, err);
}

bool dv_journal_end(dv_journal *journal, dv_error *err)
{
    return !journal->state || dv_state_remove(journal->state, err);
}
