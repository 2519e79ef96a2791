#include "job/load/handover.h"

#include <inttypes.h>

#include "executor/load/positions.h"
#include "job/load/writing.h"
#include "report/gather.h"
#include "report/report.h"

#define LATEST "latest_checkpoint"
#define OUTDATED "outdated_checkpoints"

static const char *setting_that_removes_rows(const dv_settings *settings)
{
    if (dv_setting_bool(settings, "schema.truncate"))
        return "schema.truncate";
    if (dv_replaces_rows(settings))
        return "schema.replace or replaceWhere";
    return *dv_setting_list(settings, "job.before") ? "job.before" : NULL;
}

bool dv_take_over(const dv_sources *sources, dv_replay **replay, dv_error *err)
{
    const dv_settings *settings = sources->context->settings;
    if (!dv_check_gathering(settings, err) || !dv_replay_read(settings, replay, err))
        return false;
    if (*replay && !sources->reading.input)
        return dv_fail(err, "only a load takes log.checkpoint.file; a copy goes on by itself");
    const char *removing = *replay ? setting_that_removes_rows(settings) : NULL;
    if (removing)
        return dv_fail(err,
                       "%s may remove the rows that log.checkpoint.file passes over; give only one",
                       removing);
    return !*replay || dv_replay_check(*replay, dv_input_files(sources->reading.input), err);
}

static cJSON *member(const dv_checkpoint *checkpoint, const char *name)
{
    return checkpoint->state ? cJSON_GetObjectItem(dv_state_document(checkpoint->state), name)
                             : NULL;
}

static bool is_hash_of(const cJSON *hash, const dv_replay *replay)
{
    return replay && cJSON_IsString(hash) &&
           g_ascii_strtoull(hash->valuestring, NULL, 16) == replay->content_hash;
}

bool dv_is_latest_checkpoint(const dv_checkpoint *checkpoint, const dv_replay *replay)
{
    return is_hash_of(member(checkpoint, LATEST), replay);
}

bool dv_is_outdated_checkpoint(const dv_checkpoint *checkpoint, const dv_replay *replay)
{
    const cJSON *outdated = member(checkpoint, OUTDATED);
    for (const cJSON *hash = outdated ? outdated->child : NULL; hash; hash = hash->next)
        if (is_hash_of(hash, replay))
            return !dv_is_latest_checkpoint(checkpoint, replay);
    return false;
}

void dv_outdate_checkpoint(dv_checkpoint *checkpoint, bool resumed)
{
    if (!checkpoint->state)
        return;
    cJSON *document = dv_state_document(checkpoint->state);
    g_autoptr(cJSON) latest = cJSON_DetachItemFromObject(document, LATEST);
    cJSON *outdated = member(checkpoint, OUTDATED);
    if (!resumed)
        cJSON_DeleteItemFromObject(document, OUTDATED);
    else if (latest)
        cJSON_AddItemToArray(outdated ? outdated : cJSON_AddArrayToObject(document, OUTDATED),
                             g_steal_pointer(&latest));
}

static bool leave_checkpoint(const dv_loading *loading, const dv_positions *positions,
                             dv_error *err)
{
    if (!positions->standing->known)
        return dv_fail(err, "this run cannot tell which records are written; the same command, "
                            "run again, can");
    dv_state *state = loading->checkpoint->state;
    g_autofree char *path =
        g_build_filename(loading->context->log_directory, DV_CHECKPOINT_FILE, NULL);
    uint64_t hash;
    if (!dv_write_positions(positions, path, err))
        return false;
    if (!dv_replay_hash_file(path, &hash))
        return true;
    g_autofree char *text = g_strdup_printf("%016" PRIx64, hash);
    dv_json_set(dv_state_document(state), LATEST, cJSON_CreateString(text));
    dv_error unsaved; /* The next run then takes the file for a stranger's, which is safe. */
    dv_state_save(state, &unsaved);
    return true;
}

void dv_hand_over(const dv_loading *loading, const dv_replay *replay, uint64_t rejected)
{
    const dv_context *context = loading->context;
    g_autoptr(GPtrArray) directories = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    if (loading->checkpoint->runs.earlier)
        g_ptr_array_extend(directories, loading->checkpoint->runs.earlier, NULL, NULL);
    g_ptr_array_add(directories, (char *)context->log_directory);
    dv_positions positions = {dv_reader_stretches(loading->reader), replay, loading->standing,
                              (const char *const *)directories->pdata, rejected};
    dv_error err;
    if (!dv_gather_rejects(context->settings, dv_shard_of(context->settings),
                           positions.log_directories, rejected, context->notes, &err))
        dv_note(context->notes, DV_WARNING, "%s", err.text);
    if (loading->checkpoint->state && dv_shard_of(context->settings).count == 0 &&
        positions.stretches->len > 0 && !leave_checkpoint(loading, &positions, &err))
        dv_note(context->notes, DV_INFO, "There is no " DV_CHECKPOINT_FILE ": %s", err.text);
}
