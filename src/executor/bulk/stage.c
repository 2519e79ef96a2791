#include "executor/bulk/stage.h"

#include <unistd.h>

#define MEMBER "bulkload"

static GArray *runs_from_json(const cJSON *saved)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(dv_sorted_run));
    const cJSON *list = cJSON_GetObjectItem(saved, "runs");
    uint64_t offset = 0;
    for (const cJSON *json = list ? list->child : NULL; json; json = json->next) {
        dv_sorted_run run = {offset, dv_json_count(json, "size"), dv_json_count(json, "samples"),
                             dv_json_count(json, "stride"),
                             (uint32_t)dv_json_count(json, "checksum")};
        g_array_append_val(runs, run);
        offset = dv_sorted_end(&run);
    }
    return runs;
}

static cJSON *stage_to_json(const dv_bulk_stage *stage)
{
    cJSON *saved = cJSON_CreateObject();
    cJSON_AddStringToObject(saved, "signature", stage->runs.bulk->signature);
    cJSON_AddNumberToObject(saved, "rows", (double)stage->rows);
    cJSON_AddNumberToObject(saved, "files", (double)stage->files);
    cJSON *list = cJSON_AddArrayToObject(saved, "runs");
    for (size_t i = 0; stage->files == 0 && i < stage->runs.list->len; i++) {
        const dv_sorted_run *run = &g_array_index(stage->runs.list, dv_sorted_run, i);
        cJSON *json = cJSON_CreateObject();
        cJSON_AddNumberToObject(json, "size", (double)run->size);
        cJSON_AddNumberToObject(json, "samples", (double)run->samples);
        cJSON_AddNumberToObject(json, "stride", (double)run->stride);
        cJSON_AddNumberToObject(json, "checksum", run->checksum);
        cJSON_AddItemToArray(list, json);
    }
    return saved;
}

static bool can_go_on(const cJSON *saved, const dv_bulk *bulk, const dv_writer *writer)
{
    if (!saved || !bulk)
        return !saved && !bulk;
    if (g_strcmp0(dv_json_text(saved, "signature"), bulk->signature) != 0)
        return false;
    if (dv_json_count(saved, "files") > 0)
        return bulk->calls->has_files(writer, dv_json_count(saved, "files"));
    g_autoptr(GArray) runs = runs_from_json(saved);
    return dv_sorted_is_intact(bulk->spill_path, runs);
}

void dv_review_stage(const dv_checkpoint *checkpoint, const dv_bulk *bulk)
{
    if (!checkpoint->state)
        return;
    cJSON *document = dv_state_document(checkpoint->state);
    if (dv_saved_phase(checkpoint->state) == DV_PHASE_RUNNING &&
        !can_go_on(cJSON_GetObjectItem(document, MEMBER), bulk, checkpoint->writer))
        cJSON_DeleteItemFromObject(document, "marks");
    if (!bulk)
        cJSON_DeleteItemFromObject(document, MEMBER);
}

bool dv_stage_open(dv_bulk_stage *stage, const dv_loading *loading, dv_error *err)
{
    dv_checkpoint *checkpoint = loading->checkpoint;
    const dv_bulk *bulk = loading->traits->bulk;
    const cJSON *saved = checkpoint->state && checkpoint->marks->records > 0
                             ? cJSON_GetObjectItem(dv_state_document(checkpoint->state), MEMBER)
                             : NULL;
    *stage = (dv_bulk_stage){loading,
                             checkpoint->marks,
                             {bulk, checkpoint->writer, -1, runs_from_json(saved), false},
                             dv_json_count(saved, "rows"),
                             dv_json_count(saved, "files")};
    loading->context->ledger->pending += (int64_t)stage->rows;
    if (stage->files == 0)
        bulk->calls->discard(checkpoint->writer);
    if (stage->runs.list->len > 0)
        return dv_sorted_open(&stage->runs, err);
    dv_sorted_remove(&stage->runs);
    return true;
}

void dv_stage_close(dv_bulk_stage *stage)
{
    dv_checkpoint *checkpoint = stage->loading->checkpoint;
    stage->loading->context->ledger->pending -= (int64_t)stage->rows;
    if (!checkpoint->state || stage->runs.list->len == 0)
        dv_sorted_remove(&stage->runs);
    if (stage->files == 0)
        stage->runs.bulk->calls->discard(checkpoint->writer);
    if (stage->runs.fd >= 0)
        close(stage->runs.fd);
    g_array_unref(stage->runs.list);
}

bool dv_stage_save(dv_bulk_stage *stage, dv_error *err)
{
    const dv_loading *loading = stage->loading;
    dv_mark *mark = stage->mark;
    if (!loading->checkpoint->state)
        return true;
    /* Before the document changes, since a run that stops saves it as it is. */
    if ((stage->files == 0 && !dv_sorted_sync(&stage->runs, err)) ||
        !dv_rejects_sync(loading->rejects, err))
        return false;
    g_free(mark->log_directory);
    cJSON_Delete(mark->reject_sizes);
    mark->log_directory = g_strdup(loading->context->log_directory);
    mark->reject_sizes = dv_rejects_sizes(loading->rejects);
    dv_json_set(dv_state_document(loading->checkpoint->state), MEMBER, stage_to_json(stage));
    /* A finished load that is resumed with more input is unfinished again. */
    dv_json_set(dv_state_document(loading->checkpoint->state), "phase",
                cJSON_CreateString("running"));
    return dv_checkpoint_save(loading->checkpoint, mark, err);
}
