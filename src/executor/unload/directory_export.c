/* A file is made durable, then saved in the job's state with the ranges that are left, and only
 * then named. So a later run finishes whatever the state lists, and removes every other file that
 * waits. An export that replaces another holds all its names back until it is whole. */
#include "executor/unload/export.h"

#include <inttypes.h>

#include "executor/state.h"
#include "io/output/directory.h"
#include "io/output/names.h"

/* The state grows with the files, so saving it waits this many times as long as it last took. */
enum {
    SAVE_SPACING = 10
};

typedef struct directory_export {
    dv_export export;
    const dv_context *context;
    const dv_output *output;
    char *digest;
    char **ranges;
    dv_directory *directory;
    dv_manifest *old; /* The export to be replaced, until it is gone. */
    _Atomic uint64_t last_number;

    pthread_mutex_t lock;
    dv_state *state;
    dv_manifest *manifest;
    GArray *numbers;     /* Under which each of its files waits. */
    GPtrArray *rests;    /* Of each range; NULL where it is done. */
    size_t saved, named; /* How many of the files are. */
    int64_t save_at;
} directory_export;

static uint64_t number_of(const directory_export *self, size_t file)
{
    return g_array_index(self->numbers, uint64_t, file);
}

static dv_sink *create_file(dv_export *export, uint64_t *number, dv_error *err)
{
    directory_export *self = (directory_export *)export;
    *number = ++self->last_number;
    return self->directory->create(self->directory, *number, err);
}

/* Whether it is there at its size: under its name, or under its number. */
static bool is_named(const directory_export *self, size_t file)
{
    const dv_manifest_file *entry = dv_manifest_at(self->manifest, file);
    return self->directory->size_of(self->directory, entry->path) == (int64_t)entry->bytes;
}

static bool is_waiting(const directory_export *self, size_t file)
{
    return self->directory->size_of_waiting(self->directory, number_of(self, file)) ==
           (int64_t)dv_manifest_at(self->manifest, file)->bytes;
}

static bool fail_lost(const directory_export *self, size_t file, dv_error *err)
{
    if (self->directory->failure.fault) {
        *err = self->directory->failure;
        return false;
    }
    return dv_fail(err,
                   "%s/%s, which this unload had finished, is missing or has changed; put it "
                   "back, or remove %s to start again",
                   self->output->path, dv_manifest_at(self->manifest, file)->path,
                   self->old ? DV_UNFINISHED_NAME " from there" : "the directory");
}

static bool name_saved_files(directory_export *self, dv_error *err)
{
    for (; !self->old && self->named < self->saved; self->named++) {
        size_t file = self->named;
        const char *path = dv_manifest_at(self->manifest, file)->path;
        bool named =
            is_waiting(self, file)
                ? self->directory->publish(self->directory, number_of(self, file), path, err)
                : is_named(self, file) || fail_lost(self, file, err);
        if (!named)
            return false;
    }
    return true;
}

static bool settle_and_name(directory_export *self, dv_error *err)
{
    for (; self->saved < self->manifest->files->len; self->saved++) {
        const dv_manifest_file *file = dv_manifest_at(self->manifest, self->saved);
        dv_settle_written(self->context->ledger, file->rows, file->bytes);
    }
    return name_saved_files(self, err);
}

static void fill_state(directory_export *self)
{
    cJSON *document = dv_state_document(self->state);
    cJSON *numbers = cJSON_CreateArray(), *ranges = cJSON_CreateArray();
    for (size_t i = 0; i < self->numbers->len; i++)
        cJSON_AddItemToArray(numbers, cJSON_CreateNumber((double)number_of(self, i)));
    for (size_t i = 0; i < self->rests->len; i++)
        if (self->rests->pdata[i])
            cJSON_AddItemToArray(ranges, cJSON_CreateString(self->rests->pdata[i]));
    dv_json_set(document, "identity", cJSON_CreateString(self->digest));
    dv_json_set(document, "replacing", cJSON_CreateBool(self->old != NULL));
    dv_json_set(document, "manifest", dv_manifest_to_json(self->manifest));
    dv_json_set(document, "numbers", numbers);
    dv_json_set(document, "ranges", ranges);
}

static bool save(directory_export *self, dv_error *err)
{
    int64_t start = g_get_monotonic_time();
    fill_state(self);
    if (!self->directory->sync_waiting(self->directory, err) || !dv_state_save(self->state, err))
        return false;
    int64_t now = g_get_monotonic_time();
    self->save_at = now + (now - start) * SAVE_SPACING;
    return settle_and_name(self, err);
}

static bool record(directory_export *self, const dv_delivery *delivery, dv_error *err)
{
    GArray *files = self->manifest->files;
    g_autofree char *longest =
        dv_file_name(self->output->name_format, files->len + delivery->files->len, err);
    if (!longest)
        return dv_fail_within(err, "connector.fileNameFormat");
    for (size_t i = 0; i < delivery->files->len; i++) {
        dv_finished_file file = g_array_index(delivery->files, dv_finished_file, i);
        g_autofree char *name = dv_file_name(self->output->name_format, files->len + 1, err);
        file.entry.path = g_strconcat(file.entry.path, name, NULL);
        g_array_append_val(files, file.entry);
        g_array_append_val(self->numbers, file.number);
    }
    GHashTableIter rests;
    g_hash_table_iter_init(&rests, delivery->rests);
    for (void *range, *rest; g_hash_table_iter_next(&rests, &range, &rest);) {
        g_free(self->rests->pdata[GPOINTER_TO_SIZE(range)]);
        self->rests->pdata[GPOINTER_TO_SIZE(range)] = g_strdup(rest);
    }
    self->manifest->rejected += delivery->rejected;
    self->manifest->skipped += delivery->skipped;
    return true;
}

static bool has_unsaved(const directory_export *self)
{
    return self->export.resumable && self->saved < self->manifest->files->len;
}

static bool accept_files(dv_export *export, const dv_delivery *delivery, dv_error *err)
{
    directory_export *self = (directory_export *)export;
    pthread_mutex_lock(&self->lock);
    bool ok = delivery
                  ? record(self, delivery, err)
                  : !has_unsaved(self) || g_get_monotonic_time() < self->save_at || save(self, err);
    pthread_mutex_unlock(&self->lock);
    return ok;
}

/* Asked before the old export is touched. */
static bool can_replace(const directory_export *self, dv_error *err)
{
    g_autoptr(GHashTable) leaving = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < self->old->files->len; i++)
        g_hash_table_add(leaving, dv_manifest_at(self->old, i)->path);
    for (size_t i = 0; i < self->manifest->files->len; i++) {
        const char *path = dv_manifest_at(self->manifest, i)->path;
        if (!is_waiting(self, i))
            return fail_lost(self, i, err);
        if (!g_hash_table_contains(leaving, path) &&
            self->directory->size_of(self->directory, path) >= 0)
            return dv_fail(err,
                           "%s/%s is not part of the old export, so it is not replaced; move it "
                           "away and run the same command again",
                           self->output->path, path);
    }
    return true;
}

static bool remove_old(directory_export *self, dv_error *err)
{
    if (!can_replace(self, err))
        return false;
    for (size_t i = 0; i < self->old->files->len; i++)
        if (!self->directory->remove(self->directory, dv_manifest_at(self->old, i)->path, err))
            return false;
    if (!self->directory->remove(self->directory, DV_MANIFEST_NAME, err))
        return false;
    g_clear_pointer(&self->old, dv_manifest_free);
    return save(self, err);
}

static bool end_early(directory_export *self, dv_error *err)
{
    if (has_unsaved(self) && !save(self, err))
        return false;
    if (self->saved == 0)
        return self->directory->end(self->directory, NULL, err) &&
               dv_state_remove(self->state, err);
    dv_note(self->context->notes, DV_INFO,
            "The finished files are kept (%zu). Run the same command again to go on.", self->saved);
    return true;
}

static bool end_export(dv_export *export, dv_ending ending, dv_error *err)
{
    directory_export *self = (directory_export *)export;
    if (ending == DV_ENDED_EARLY)
        return end_early(self, err);
    bool whole = ending == DV_ENDED_WHOLE;
    if (self->old && !whole) {
        dv_error ignored;
        end_early(self, &ignored);
        return dv_fail(err, "some ranges could not be read, so the old export was not replaced");
    }
    /* A range that cannot be resumed must not be saved as left to do. */
    if (!whole && !export->resumable)
        return settle_and_name(self, err) && self->directory->end(self->directory, NULL, err);
    const dv_manifest *manifest = whole && self->output->manifest ? self->manifest : NULL;
    const char *submission = whole ? dv_export_submission(self->context) : NULL;
    cJSON *document = dv_state_document(self->state);
    dv_json_set(document, "step", cJSON_CreateString(dv_export_step(self->context)));
    if (submission)
        dv_json_set(document, "submission", cJSON_CreateString(submission));
    if (!save(self, err) || (self->old && !remove_old(self, err)) ||
        !self->directory->end(self->directory, manifest, err))
        return false;
    if (submission)
        cJSON_DeleteItemFromObject(document, "step");
    else
        dv_state_reset(self->state);
    dv_leave_last(self->context, g_steal_pointer(&self->state));
    return true;
}

static void free_export(dv_export *export)
{
    directory_export *self = (directory_export *)export;
    if (self->directory)
        self->directory->close(self->directory);
    dv_state_close(self->state);
    dv_manifest_free(self->old);
    dv_manifest_free(self->manifest);
    g_array_unref(self->numbers);
    g_ptr_array_unref(self->rests);
    g_strfreev(self->ranges);
    g_free(self->digest);
    g_free(self);
}

static bool check_kept_files(directory_export *self, GHashTable *kept, dv_error *err)
{
    dv_tally earlier = {.rejected = self->manifest->rejected, .skipped = self->manifest->skipped};
    for (size_t i = 0; i < self->manifest->files->len; i++) {
        const dv_manifest_file *file = dv_manifest_at(self->manifest, i);
        uint64_t number = number_of(self, i);
        /* The old export may have a file of the same name and size. */
        if (!is_waiting(self, i) && (self->old || !is_named(self, i)))
            return fail_lost(self, i, err);
        g_hash_table_add(kept, GSIZE_TO_POINTER(number));
        self->last_number = MAX(self->last_number, number);
        earlier.written += file->rows;
        earlier.bytes += file->bytes;
    }
    earlier.read = earlier.written + earlier.rejected + earlier.skipped;
    dv_ledger_carry(self->context->ledger, &earlier);
    self->saved = self->numbers->len;
    self->export.has_files = self->saved > 0;
    return true;
}

/* Takes up the saved files and ranges. False where they are damaged. */
static bool restore(directory_export *self, const cJSON *document)
{
    self->manifest =
        dv_manifest_from_json(cJSON_GetObjectItem(document, "manifest"), &(dv_error){0});
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, cJSON_GetObjectItem(document, "numbers"))
    {
        uint64_t number = (uint64_t)item->valuedouble;
        g_array_append_val(self->numbers, number);
    }
    const cJSON *ranges = cJSON_GetObjectItem(document, "ranges");
    bool sound =
        self->manifest && self->numbers->len == self->manifest->files->len && cJSON_IsArray(ranges);
    cJSON_ArrayForEach(item, ranges)
    {
        sound = sound && cJSON_IsString(item);
        g_ptr_array_add(self->rests, g_strdup(item->valuestring));
    }
    return sound;
}

static void tell_of_resuming(directory_export *self)
{
    dv_note(self->context->notes, DV_INFO, "Resuming after %" PRIu64 " rows in finished files.",
            dv_ledger_carried(self->context->ledger).written);
    if (self->rests->len == 0)
        return;
    self->manifest->spans_snapshots = true;
    dv_note(self->context->notes, DV_WARNING,
            "This export spans snapshots: its earlier files show the table as it was before. "
            "Remove the directory and unload again for one that does not.");
}

/* Finds the export to replace. */
static bool find_old(directory_export *self, dv_error *err)
{
    return self->directory->read_manifest(self->directory, &self->old, err) &&
           (!self->old || self->output->replace ||
            dv_fail(err,
                    "%s holds a finished export; choose another url, or set "
                    "connector.ifExists = replace",
                    self->output->path));
}

static bool check_empty(directory_export *self, bool was_own, dv_error *err)
{
    const char *path = self->output->path;
    g_autofree char *found = NULL;
    if (!self->directory->find_any(self->directory, &found, err))
        return false;
    if (!found)
        return true;
    if (!was_own && self->directory->is_unfinished(self->directory))
        return dv_fail(err,
                       "%s holds an unfinished unload that this one cannot continue: the table's "
                       "fields or their types have changed since, or it had other settings or "
                       "another job.state; finish that one, or remove the directory",
                       path);
    return dv_fail(err, "%s is not empty (it has %s)%s; choose an empty or new directory", path,
                   found, self->output->replace ? ", and no manifest says what to replace" : "");
}

static bool was_replacing(const cJSON *document)
{
    return cJSON_IsTrue(cJSON_GetObjectItem(document, "replacing"));
}

/* Whether the export is still there that a try in this submission finished, or one at this step
 * that was then cut short. */
static bool has_just_ended(const directory_export *self, const cJSON *document)
{
    const char *submission = dv_export_submission(self->context);
    bool is_own = g_strcmp0(dv_json_text(document, "step"), dv_export_step(self->context)) == 0 ||
                  (submission && g_strcmp0(dv_json_text(document, "submission"), submission) == 0);
    size_t count = self->manifest->files->len;
    bool there = is_own && !was_replacing(document) &&
                 (count > 0 || self->directory->size_of(self->directory, DV_MANIFEST_NAME) >= 0);
    for (size_t i = 0; there && i < count; i++)
        there = is_named(self, i);
    return there;
}

/* Removes the files that an unfinished run has named. Where a file still waits, or a finished
 * export is there, what has its name is another's. */
static bool give_up(directory_export *self, const cJSON *document, const char *reason,
                    dv_error *err)
{
    bool has_named =
        !was_replacing(document) && self->directory->size_of(self->directory, DV_MANIFEST_NAME) < 0;
    dv_note(self->context->notes, DV_WARNING, "Starting again, since %s.%s", reason,
            has_named ? " The files that this unload had finished are removed." : "");
    for (size_t i = 0; has_named && i < self->manifest->files->len; i++)
        if (!is_waiting(self, i) && is_named(self, i) &&
            !self->directory->remove(self->directory, dv_manifest_at(self->manifest, i)->path, err))
            return false;
    return true;
}

/* Needs an export to replace, or an empty directory. */
static bool start_afresh(directory_export *self, const char *format, const dv_scan_traits *traits,
                         bool was_own, dv_error *err)
{
    const dv_output *output = self->output;
    dv_manifest_free(self->manifest);
    self->manifest =
        dv_manifest_new(format, dv_compression_names[output->compression], output->encoding);
    g_array_set_size(self->numbers, 0);
    g_ptr_array_set_size(self->rests, 0);
    for (const char *const *range = traits->ranges; *range; range++)
        g_ptr_array_add(self->rests, g_strdup(*range));
    return find_old(self, err) && (self->old || check_empty(self, was_own, err)) &&
           dv_state_remove(self->state, err);
}

/* Goes on from an earlier run, and adds the numbers of its files to `kept`; or starts afresh. */
static bool find_start(directory_export *self, const char *format, const dv_scan_traits *traits,
                       GHashTable *kept, dv_error *err)
{
    const cJSON *document = dv_state_document(self->state);
    if (g_strcmp0(dv_json_text(document, "identity"), self->digest) != 0)
        return start_afresh(self, format, traits, false, err);
    bool sound = restore(self, document);
    /* Where it tells of a finished export, unfinished work in the directory is another run's. */
    bool is_over = dv_json_text(document, "submission") && !dv_json_text(document, "step");
    if ((is_over || !self->directory->is_unfinished(self->directory)) &&
        !(sound && has_just_ended(self, document)))
        return start_afresh(self, format, traits, false, err);
    if (!sound)
        return dv_fail(err,
                       "the saved progress of this unload is damaged; remove %s to start again",
                       self->output->path);
    const char *reason =
        traits->why_outdated && self->rests->len > 0
            ? traits->why_outdated(traits->scan, self->rests->pdata[self->rests->len - 1])
            : NULL;
    if (reason)
        return give_up(self, document, reason, err) &&
               start_afresh(self, format, traits, true, err);
    if ((was_replacing(document) && !find_old(self, err)) || !check_kept_files(self, kept, err))
        return false;
    tell_of_resuming(self);
    return true;
}

static bool begin(directory_export *self, const char *format, const dv_scan_traits *traits,
                  dv_error *err)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    if (!find_start(self, format, traits, kept, err))
        return false;
    self->ranges = g_new0(char *, self->rests->len + 1);
    for (size_t i = 0; i < self->rests->len; i++)
        self->ranges[i] = g_strdup(self->rests->pdata[i]);
    self->export.ranges = (const char *const *)self->ranges;
    /* A server has no locks, and a run that this one takes over from may still be uploading. */
    if (self->output->destination)
        self->last_number += g_random_int();
    return self->directory->begin(self->directory, kept, err) && name_saved_files(self, err);
}

dv_export *dv_directory_export(const dv_context *context, const dv_output *output,
                               const char *format, const dv_scan_traits *traits,
                               const char *identity, dv_error *err)
{
    directory_export *self = g_new(directory_export, 1);
    *self = (directory_export){
        .export = {.resumable = traits->resumable && dv_file_name_counts(output->name_format),
                   .create = create_file,
                   .accept = accept_files,
                   .end = end_export,
                   .free = free_export},
        .context = context,
        .output = output,
        .digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .state = dv_state_open(context->settings, "unload", identity, err),
        .numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .rests = g_ptr_array_new_with_free_func(g_free),
    };
    if (self->state)
        self->directory = output->destination
                              ? dv_remote_directory_open(output->destination, context->notes)
                              : dv_local_directory_open(output->path, err);
    if (self->directory && begin(self, format, traits, err))
        return &self->export;
    free_export(&self->export);
    return NULL;
}
