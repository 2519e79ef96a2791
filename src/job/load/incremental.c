#include "job/load/incremental.h"

#include "io/compression.h"

#define UNREPORTED "unreported"

typedef struct choice {
    GHashTable *loaded, *unfinished; /* Members by name. */
    GHashTable *loaded_stems;        /* Their names, by those less any compression suffix. */
    cJSON *chosen;
    bool more;
} choice;

static GHashTable *index_of(const cJSON *files)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (cJSON *file = files ? files->child : NULL; file; file = file->next)
        if (file->string)
            g_hash_table_insert(index, file->string, file);
    return index;
}

static char *stem_of(const char *name)
{
    size_t size;
    dv_compression_of_name(name, &size);
    return g_strndup(name, size);
}

static GHashTable *stems_of(GHashTable *files)
{
    GHashTable *stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter names;
    g_hash_table_iter_init(&names, files);
    for (void *name; g_hash_table_iter_next(&names, &name, NULL);)
        g_hash_table_insert(stems, stem_of(name), name);
    return stems;
}

/* Old files are often compressed where they lie, which must not load them again. */
static bool check_not_repacked(const choice *c, const dv_located *file, dv_error *err)
{
    g_autofree char *stem = stem_of(file->name);
    const char *twin = g_hash_table_lookup(c->loaded_stems, stem);
    return !twin || dv_fail(err,
                            "%s looks like %s, which this job has loaded, with other compression; "
                            "move it away or leave it out with connector.fileNamePattern, or "
                            "rename it if its rows are new",
                            file->name, twin);
}

static cJSON *describe(const dv_located *file, dv_error *err)
{
    dv_checksum checksum;
    if (!dv_located_checksum(file, &checksum, err))
        return NULL;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "size", (double)MAX(file->size, 0));
    cJSON_AddNumberToObject(json, "modified_ms", (double)(int64_t)(file->modified / 1000));
    cJSON_AddStringToObject(json, "checksum", checksum.text);
    return json;
}

/* Only a file whose size or time differs is read, so that a run costs what its new files do. */
static bool check_unchanged(const dv_located *file, const cJSON *loaded, dv_error *err)
{
    if (file->modified > 0 && dv_json_count(loaded, "size") == (uint64_t)file->size &&
        dv_json_count(loaded, "modified_ms") == (uint64_t)file->modified / 1000)
        return true;
    dv_checksum checksum;
    if (!dv_located_checksum(file, &checksum, err))
        return false;
    return g_strcmp0(checksum.text, dv_json_text(loaded, "checksum")) == 0 ||
           dv_fail(err,
                   "%s has changed since this job loaded it; put its new rows in a file of their "
                   "own and move it away. connector.minAge passes over files still being written",
                   file->name);
}

static bool choose(const dv_located *file, void *data, bool *keep, dv_error *err)
{
    choice *c = data;
    if (file->is_pipe)
        return dv_fail(err, "job.incremental = files needs files, but %s is a pipe", file->name);
    const cJSON *loaded = g_hash_table_lookup(c->loaded, file->name);
    bool waits = !loaded && g_hash_table_size(c->unfinished) > 0 &&
                 !g_hash_table_contains(c->unfinished, file->name);
    c->more |= waits;
    *keep = !loaded && !waits;
    if (!*keep)
        return !loaded || check_unchanged(file, loaded, err);
    cJSON *description = check_not_repacked(c, file, err) ? describe(file, err) : NULL;
    return description && cJSON_AddItemToObject(c->chosen, file->name, description);
}

bool dv_incremental_choose(dv_state *state, dv_input *input, bool *more, dv_error *err)
{
    cJSON *document = dv_state_document(state);
    g_autoptr(GHashTable) loaded = index_of(cJSON_GetObjectItem(document, "loaded"));
    g_autoptr(GHashTable) unfinished = index_of(cJSON_GetObjectItem(document, "loading"));
    g_autoptr(GHashTable) stems = stems_of(loaded);
    choice c = {loaded, unfinished, stems, cJSON_CreateObject(), false};
    bool ok = dv_input_keep_files(input, choose, &c, err);
    dv_json_set(document, "loading", c.chosen);
    *more = c.more;
    return ok;
}

static const char *step_of(const dv_context *context)
{
    return context->step_id ? context->step_id : "";
}

void dv_incremental_recall(dv_state *state, const dv_context *context)
{
    const cJSON *unreported = cJSON_GetObjectItem(dv_state_document(state), UNREPORTED);
    if (g_strcmp0(dv_json_text(unreported, "step"), step_of(context)) != 0 ||
        strcmp(dv_setting_text(context->settings, "job.resume"), "never") == 0)
        return;
    dv_tally earlier = dv_tally_from_json(cJSON_GetObjectItem(unreported, "tally"));
    dv_ledger_carry(context->ledger, &earlier);
}

bool dv_incremental_finish(dv_state *state, const dv_context *context, const dv_tally *start,
                           dv_error *err)
{
    cJSON *document = dv_state_document(state);
    cJSON *loaded = cJSON_GetObjectItem(document, "loaded");
    loaded = loaded ? loaded : cJSON_AddObjectToObject(document, "loaded");
    g_autoptr(cJSON) loading = cJSON_DetachItemFromObject(document, "loading");
    while (loading && loading->child)
        cJSON_AddItemToArray(loaded, cJSON_DetachItemViaPointer(loading, loading->child));
    dv_tally totals = dv_ledger_since(context->ledger, start);
    cJSON *unreported = cJSON_CreateObject();
    cJSON_AddStringToObject(unreported, "step", step_of(context));
    dv_json_set(unreported, "tally", dv_tally_to_json(&totals));
    dv_json_set(document, UNREPORTED, unreported);
    return dv_state_save(state, err);
}

void dv_incremental_leave(dv_state *state, const dv_context *context)
{
    cJSON_DeleteItemFromObject(dv_state_document(state), UNREPORTED);
    dv_leave_last(context, state);
}
