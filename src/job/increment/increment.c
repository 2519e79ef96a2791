/* The state has `runs`, how many are finished, and `last`, the edge of the latest. While a
 * directory or table is being written it also has `next`, so that a resumed run reads the same
 * rows. Their hashes are of `columns`, which the settings in `choice` chose. */
#include "job/increment/increment.h"

#include <inttypes.h>

#include "io/output/manifest.h"
#include "job/commands.h"

bool dv_increment_check(const dv_settings *settings, dv_error *err)
{
    bool has_cursor = !dv_setting_is_null(settings, "job.cursor");
    if (dv_incrementality_of(settings) != DV_BY_COLUMN)
        return !has_cursor || dv_fail(err, "job.cursor needs job.incremental = column");
    return has_cursor ||
           dv_fail(err, "job.incremental = column needs job.cursor, a column that grows");
}

static bool plan_cursor(dv_increment *self, const dv_settings *settings, const dv_store *store,
                        const dv_read_plan *plan, dv_error *err)
{
    if (!store->driver->reads_parts)
        return dv_fail(err, "job.incremental: %s reads only whole tables", store->driver->title);
    if (plan->part.limit > 0)
        return dv_fail(err, "job.incremental would never take the rows past schema.limit");
    if (strcmp(dv_setting_text(settings, "executor.onUnreadableRange"), "continue") == 0)
        return dv_fail(err, "job.incremental would never take the rows that "
                            "executor.onUnreadableRange = continue passes over");
    return dv_cursor_plan_init(&self->plan, plan, dv_setting_text(settings, "job.cursor"),
                               &self->arena, err);
}

static bool damaged(const dv_increment *self, dv_error *err)
{
    return dv_fail(err, "the cursor in %s.json (job.state) is damaged; remove it to start afresh",
                   dv_state_id(self->state));
}

/* What the saved edge is the edge of. */
static char *subject_of(const dv_settings *settings, const char *table)
{
    g_autoptr(GString) text = g_string_new(table);
    for (const char *const *path = DV_CHOICES("job.cursor", "schema.where", "schema.startInclusive",
                                              "schema.endInclusive");
         *path; path++) {
        const char *value = dv_setting_text(settings, *path);
        g_string_append_printf(text, "\n%s", value ? value : "");
    }
    for (const char *const *path =
             DV_CHOICES("schema.partitionKey", "schema.startKey", "schema.endKey");
         *path; path++) {
        g_autofree char *pairs = g_strjoinv("=", (char **)dv_setting_list(settings, *path));
        g_string_append_printf(text, "\n%s", pairs);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

static bool open_state(dv_increment *self, const dv_settings *settings, const dv_store *store,
                       const char *directory, const char *target, dv_error *err)
{
    const dv_table *table = self->plan.plan.table;
    g_autofree char *source = g_strjoin("\n", store->name, table->keyspace ? table->keyspace : "",
                                        table->query ? table->query : table->name, target, NULL);
    g_autofree char *identity = g_strjoin("\n", source, directory, NULL);
    self->state = dv_state_open(settings, "cursor", identity, err);
    if (!self->state)
        return false;
    cJSON *document = dv_state_document(self->state);
    g_autofree char *subject = subject_of(settings, source);
    const char *saved = dv_json_text(document, "subject");
    if (saved && strcmp(saved, subject) != 0)
        return dv_fail(err,
                       "this job's cursor was saved for another column, table or condition; set "
                       "another job.name, or remove %s.json from job.state to start afresh",
                       dv_state_id(self->state));
    dv_json_set(document, "subject", cJSON_CreateString(subject));
    return true;
}

static bool advance(dv_increment *self, cJSON *edge, dv_error *err)
{
    cJSON *document = dv_state_document(self->state);
    dv_json_set(document, "last", edge);
    dv_json_set(document, "runs", cJSON_CreateNumber((double)dv_json_count(document, "runs") + 1));
    cJSON_DeleteItemFromObject(document, "next");
    return dv_state_save(self->state, err);
}

static char *run_directory(const dv_increment *self, const dv_output *output)
{
    return g_strdup_printf("%s/run-%06" PRIu64, output->path,
                           dv_json_count(dv_state_document(self->state), "runs") + 1);
}

static bool has_entries(const char *path, bool *any, dv_error *err)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) directory = g_dir_open(path, 0, &failure);
    *any = directory && g_dir_read_name(directory);
    return directory || g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
           dv_fail(err, "%s", failure->message);
}

/* Takes up the run that was under way, unless it left nothing or all but moved the cursor. */
static bool recover(dv_increment *self, const dv_output *output, dv_error *err)
{
    cJSON *document = dv_state_document(self->state);
    const cJSON *next = cJSON_GetObjectItem(document, "next");
    g_autofree char *path = run_directory(self, output);
    g_autofree char *manifest = g_build_filename(path, DV_MANIFEST_NAME, NULL);
    bool begun;
    if (!has_entries(path, &begun, err))
        return false;
    if (!begun)
        return true;
    if (!next)
        return dv_fail(err,
                       "%s exists, but job.state knows of no such run; restore the state, or "
                       "choose another url",
                       path);
    if (g_file_test(manifest, G_FILE_TEST_EXISTS))
        return advance(self, cJSON_Duplicate(next, true), err) && recover(self, output, err);
    return dv_edge_from_json(next, &self->next, &self->arena) || damaged(self, err);
}

static bool enter_directory(dv_increment *self, dv_output *output, dv_error *err)
{
    if (g_mkdir_with_parents(output->path, 0777) != 0)
        return dv_fail_errno(err, "cannot make %s", output->path);
    char *path = run_directory(self, output);
    g_free(output->path);
    output->path = path;
    dv_json_set(dv_state_document(self->state), "next", dv_edge_to_json(&self->next));
    return dv_state_save(self->state, err);
}

static void narrow(dv_increment *self, const dv_store *store, dv_read_plan *plan)
{
    dv_arena *arena = &self->arena;
    const dv_column *column = self->plan.column;
    size_t had = self->last.hashes ? self->last.hashes->len : 0;
    if (self->last.hashes)
        dv_part_add(&plan->part, (dv_condition){column, DV_AT_LEAST, self->last.value}, arena);
    dv_part_add(&plan->part, (dv_condition){column, DV_AT_MOST, self->next.value}, arena);
    self->sieve = (dv_sieve){.driver = store->driver,
                             .plan = &self->plan,
                             .last = &self->last,
                             .next = &self->next,
                             .met_last = dv_arena_new(arena, atomic_bool, had),
                             .met_next = dv_arena_new(arena, atomic_bool, self->next.hashes->len)};
}

static bool rehash(dv_increment *self, const dv_context *context, dv_store *store, dv_edge *edge,
                   const char *key, dv_error *err)
{
    cJSON *document = dv_state_document(self->state);
    const cJSON *saved = cJSON_GetObjectItem(document, "columns"), *column;
    const char **names =
        dv_arena_new(&self->arena, const char *, (size_t)cJSON_GetArraySize(saved) + 1);
    const char **end = names;
    cJSON_ArrayForEach(column, saved) *end++ = cJSON_GetStringValue(column);
    bool done;
    if (!dv_edge_rehash(store, &self->plan, names, edge, &done, &self->arena, err))
        return false;
    if (!done)
        dv_note(context->notes, DV_WARNING,
                "the last run read other fields, so rows with the value of job.cursor that it "
                "ended on may be taken again");
    dv_json_set(document, key, dv_edge_to_json(edge));
    return true;
}

/* Only other settings call for it: a column that a row has gained is a change in that row. */
static bool follow_choice(dv_increment *self, const dv_context *context, dv_store *store,
                          dv_error *err)
{
    cJSON *document = dv_state_document(self->state);
    g_autofree char *projection =
        g_strjoinv("\n", (char **)dv_setting_list(context->settings, "schema.projection"));
    g_autofree char *choice =
        g_strjoin("\n\n", projection, dv_setting_text(context->settings, "schema.mapping"), NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, choice, -1);
    const char *saved = dv_json_text(document, "choice");
    if (saved && strcmp(saved, digest) != 0 &&
        ((self->last.hashes && !rehash(self, context, store, &self->last, "last", err)) ||
         (self->next.hashes && !rehash(self, context, store, &self->next, "next", err))))
        return false;
    cJSON *columns = cJSON_CreateArray();
    for (size_t i = 0; i < self->plan.plan.selection_count; i++)
        if (self->plan.seeds[i])
            cJSON_AddItemToArray(columns, cJSON_CreateString(self->plan.plan.selection[i].text));
    dv_json_set(document, "columns", columns);
    dv_json_set(document, "choice", cJSON_CreateString(digest));
    return true;
}

static bool find_rows(dv_increment *self, const dv_context *context, dv_store *store,
                      dv_read_plan *plan, dv_error *err)
{
    const cJSON *last = cJSON_GetObjectItem(dv_state_document(self->state), "last");
    if (!dv_edge_from_json(last, &self->last, &self->arena))
        return damaged(self, err);
    if (!follow_choice(self, context, store, err))
        return false;
    self->was_begun = self->next.hashes != NULL;
    if (!self->was_begun &&
        !dv_find_edge(store, &self->plan, &self->last, &self->next, &self->arena, err))
        return false;
    self->is_empty = !self->was_begun && !dv_edge_is_new(&self->next, &self->last);
    if (self->is_empty)
        dv_note(context->notes, DV_INFO, "No row is new since the last run.");
    else
        narrow(self, store, plan);
    return true;
}

bool dv_increment_begin(dv_increment *self, const dv_context *context, dv_store *store,
                        dv_read_plan *plan, dv_output *output, dv_error *err)
{
    const dv_settings *settings = context->settings;
    if (!dv_increment_check(settings, err))
        return false;
    if (dv_incrementality_of(settings) != DV_BY_COLUMN)
        return true;
    bool has_runs = output->kind == DV_OUTPUT_DIRECTORY;
    if (has_runs && output->destination)
        return dv_fail(err, "job.incremental keeps its runs only in a local directory; give each "
                            "run a file of its own on the server instead");
    /* A file needs a new name in each run, so its name cannot stand for the job. */
    return plan_cursor(self, settings, store, plan, err) &&
           open_state(self, settings, store, has_runs ? output->path : "", NULL, err) &&
           (!has_runs || recover(self, output, err)) &&
           find_rows(self, context, store, plan, err) &&
           (!has_runs || self->is_empty || enter_directory(self, output, err));
}

bool dv_increment_begin_copy(dv_increment *self, const dv_context *context, dv_store *store,
                             dv_read_plan *plan, const char *target, dv_error *err)
{
    if (!plan_cursor(self, context->settings, store, plan, err) ||
        !open_state(self, context->settings, store, "", target, err))
        return false;
    cJSON *document = dv_state_document(self->state);
    if (!dv_edge_from_json(cJSON_GetObjectItem(document, "next"), &self->next, &self->arena))
        return damaged(self, err);
    if (!find_rows(self, context, store, plan, err))
        return false;
    if (self->is_empty)
        return true;
    if (!self->was_begun) {
        g_autofree char *id = g_uuid_string_random();
        dv_json_set(document, "id", cJSON_CreateString(id));
        dv_json_set(document, "next", dv_edge_to_json(&self->next));
    }
    self->id = dv_json_text(document, "id");
    return dv_setting_bool(context->settings, "engine.dryRun") || dv_state_save(self->state, err);
}

bool dv_increment_finish(dv_increment *self, dv_error *err)
{
    return !self->state || advance(self, dv_edge_to_json(&self->next), err);
}

void dv_increment_clear(dv_increment *self)
{
    dv_edge_clear(&self->last);
    dv_edge_clear(&self->next);
    dv_state_close(self->state);
    dv_arena_clear(&self->arena);
}
