#include "io/walk.h"

#include <inttypes.h>

#include "core/bounds.h"
#include "core/shard.h"
#include "core/stop.h"
#include "io/glob.h"
#include "io/url.h"

typedef struct walk {
    dv_file_list *located;
    dv_transport *transport;
    dv_notes *notes;
    const char *root; /* The directory that was named, or that a glob matched. */
    /* Inside an export: its directory and manifest, and the listed files not yet seen by path. */
    const char *export;
    const dv_manifest *manifest;
    GHashTable *unseen;
    bool found; /* A file or a manifest. */
    int depth;
} walk;

static bool fail_at(const walk *w, const char *path, dv_error *err)
{
    return dv_fail_within(err, "%s%s", w->transport->origin, path);
}

static GArray *list(const walk *w, const char *path, dv_error *err)
{
    g_autoptr(GArray) entries = dv_listing_new();
    bool ok = w->depth <= DV_MAX_NESTING ||
              dv_fail(err, "directories are nested more than %d deep", DV_MAX_NESTING);
    if (!ok || !dv_keep_going(err) || !w->transport->list(w->transport, path, entries, err)) {
        fail_at(w, path, err);
        return NULL;
    }
    g_array_sort(entries, dv_by_name);
    return g_steal_pointer(&entries);
}

static bool has_entry(GArray *entries, const char *name, dv_file_kind kind)
{
    guint index;
    return g_array_binary_search(entries, &(dv_file_info){.name = (char *)name}, dv_by_name,
                                 &index) &&
           g_array_index(entries, dv_file_info, index).kind == kind;
}

static dv_file *add(walk *w, const char *path, dv_file_info *entry)
{
    dv_file *file = dv_file_list_add(w->located, w->transport, path, entry);
    if (w->root) {
        file->base_size = strlen(w->transport->origin) + strlen(w->root);
        file->by_pattern = true;
    }
    w->found = true;
    return file;
}

static void pass_over(walk *w, const char *path, const dv_file_info *entry)
{
    const char *origin = w->transport->origin;
    bool directory = entry->kind == DV_DIRECTORY;
    w->located->passed_over += !directory;
    dv_note(w->notes, DV_DETAIL, "Passed over %s%s%s", origin, path, directory ? "/" : "");
    if (!directory && entry->name[0] == '_' && !w->located->selection.pattern &&
        dv_selection_has_suffix(&w->located->selection, entry->name))
        dv_note(w->notes, DV_WARNING,
                "%s%s was passed over, as its name starts with _; connector.fileNamePattern can "
                "take it",
                origin, path);
}

static bool visit_listed(walk *w, const char *path, dv_file_info *entry,
                         const dv_manifest_file *listed, dv_error *err)
{
    if (entry->size != (int64_t)listed->bytes) {
        dv_fail(err,
                "it has changed since it was unloaded: it has %" PRId64 " bytes, and the manifest "
                "says %" PRIu64 ". Copy it again, or remove %s to load it as it is",
                entry->size, listed->bytes, DV_MANIFEST_NAME);
        return fail_at(w, path, err);
    }
    g_hash_table_remove(w->unseen, listed->path);
    if (dv_selection_allows(&w->located->selection, path, dv_path_below(path, w->root))) {
        dv_file *file = add(w, path, entry);
        file->manifest = w->manifest;
        file->checksum = &listed->checksum;
    } else {
        pass_over(w, path, entry);
    }
    return true;
}

static bool visit_file(walk *w, const char *path, dv_file_info *entry, dv_error *err)
{
    const dv_manifest_file *listed =
        w->export ? g_hash_table_lookup(w->unseen, dv_path_below(path, w->export)) : NULL;
    if (listed)
        return visit_listed(w, path, entry, listed, err);
    if (entry->kind != DV_PLAIN_FILE ||
        !dv_selection_takes(&w->located->selection, path, dv_path_below(path, w->root))) {
        pass_over(w, path, entry);
    } else if (w->export) {
        dv_fail(err,
                "the manifest of its directory does not list it. Move it away, or remove %s to "
                "load every file",
                DV_MANIFEST_NAME);
        return fail_at(w, path, err);
    } else {
        add(w, path, entry);
    }
    return true;
}

static bool visit_directory(walk *w, const char *path, dv_error *err);

static bool visit_entries(walk *w, const char *directory, GArray *entries, dv_error *err)
{
    bool ok = true;
    for (guint i = 0; ok && i < entries->len; i++) {
        dv_file_info *entry = &g_array_index(entries, dv_file_info, i);
        g_autofree char *path = dv_path_join(directory, entry->name);
        if (strcmp(entry->name, DV_MANIFEST_NAME) == 0 ||
            strcmp(entry->name, DV_UNFINISHED_NAME) == 0)
            continue;
        if (entry->kind != DV_DIRECTORY)
            ok = visit_file(w, path, entry, err);
        else if (!dv_selection_enters(&w->located->selection, entry->name))
            pass_over(w, path, entry);
        else if (entry->linked)
            dv_note(w->notes, DV_WARNING,
                    "%s is a link to a directory, and was not entered; name it in connector.url "
                    "to load it",
                    path);
        else
            ok = visit_directory(w, path, err);
    }
    return ok;
}

static bool visit_export(walk *outer, const char *directory, GArray *entries, dv_error *err)
{
    dv_manifest *manifest = dv_manifest_fetch(outer->transport, directory, err);
    if (!manifest)
        return false;
    g_ptr_array_add(outer->located->manifests, manifest);
    g_autoptr(GHashTable) unseen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < manifest->files->len; i++)
        g_hash_table_insert(unseen, dv_manifest_at(manifest, i)->path, dv_manifest_at(manifest, i));
    walk w = *outer;
    w.export = directory;
    w.manifest = manifest;
    w.unseen = unseen;
    if (!visit_entries(&w, directory, entries, err))
        return false;
    outer->found |= w.found || manifest->files->len == 0;
    for (guint i = 0; i < manifest->files->len; i++) {
        const char *listed = dv_manifest_at(manifest, i)->path;
        if (g_hash_table_contains(unseen, listed)) {
            dv_fail(err,
                    "its manifest lists %s, which is missing (%u in all). Copy the export again, "
                    "or remove %s to load what is there",
                    listed, g_hash_table_size(unseen), DV_MANIFEST_NAME);
            return fail_at(outer, directory, err);
        }
    }
    return true;
}

/* The directories of a sharded unload must be all there, and of one unload. */
static bool has_every_shard(const GArray *entries, dv_error *err)
{
    uint32_t found = 0, count = 0;
    for (guint i = 0; i < entries->len; i++) {
        const dv_file_info *entry = &g_array_index(entries, dv_file_info, i);
        dv_shard shard;
        if (entry->kind != DV_DIRECTORY || !dv_shard_of_name(entry->name, &shard))
            continue;
        if (found++ > 0 && shard.count != count)
            return dv_fail(
                err, "it has the shards of two unloads, one in %u and one in %u; move one away",
                count, shard.count);
        count = shard.count;
    }
    return found == count || dv_fail(err,
                                     "it has only %u of the %u shards of an unload. Run the "
                                     "others, or name those that are there in connector.url",
                                     found, count);
}

static bool visit_directory(walk *w, const char *path, dv_error *err)
{
    g_autoptr(GArray) entries = list(w, path, err);
    if (!entries)
        return false;
    if (!has_every_shard(entries, err))
        return fail_at(w, path, err);
    bool is_export = has_entry(entries, DV_MANIFEST_NAME, DV_PLAIN_FILE);
    if (!is_export && has_entry(entries, DV_UNFINISHED_NAME, DV_DIRECTORY)) {
        dv_fail(err,
                "the unload that writes it has not finished. Run that again, or remove %s to load "
                "what is there",
                DV_UNFINISHED_NAME);
        return fail_at(w, path, err);
    }
    w->depth++;
    bool ok =
        is_export ? visit_export(w, path, entries, err) : visit_entries(w, path, entries, err);
    w->depth--;
    return ok;
}

bool dv_walk_directory(dv_file_list *located, dv_transport *transport, const char *path,
                       dv_notes *notes, dv_error *err)
{
    walk w = {.located = located, .transport = transport, .notes = notes, .root = path};
    if (!visit_directory(&w, path, err))
        return false;
    return w.found || located->may_be_empty || dv_selection_fail(&located->selection, err) ||
           fail_at(&w, path, err);
}

/* One level of a glob; or all that is left of it, where that can match any number of levels. */
typedef struct glob_step {
    GRegex *glob;
    const char *text;
    const char *rest;  /* The levels below, or NULL. */
    const char *start; /* The directory from which a step that spans levels matches. */
} glob_step;

static bool match_from(walk *w, const char *directory, const char *glob, dv_error *err);

/* As in a shell, a wildcard does not match the start of a hidden name. */
static bool can_match(const glob_step *step, const dv_file_info *entry)
{
    if (entry->kind == DV_DIRECTORY && entry->name[0] == '_' && strchr(entry->name, '='))
        return true;
    return !dv_is_hidden(entry->name) || entry->name[0] == dv_path_last(step->text)[0];
}

static bool match_in(walk *w, const char *directory, const glob_step *step, dv_error *err)
{
    g_autoptr(GArray) entries = list(w, directory, err);
    bool ok = entries != NULL;
    w->depth++;
    for (guint i = 0; ok && i < entries->len; i++) {
        dv_file_info *entry = &g_array_index(entries, dv_file_info, i);
        g_autofree char *path = dv_path_join(directory, entry->name);
        const char *subject = step->start ? dv_path_below(path, step->start) : entry->name;
        bool matches = dv_glob_matches(step->glob, subject);
        if (!can_match(step, entry)) {
            if (matches && !step->rest)
                pass_over(w, path, entry);
        } else if (entry->kind != DV_DIRECTORY) {
            if (matches && !step->rest)
                add(w, path, entry);
        } else if (step->start) {
            ok = entry->linked || match_in(w, path, step, err);
        } else if (matches && step->rest) {
            ok = match_from(w, path, step->rest, err);
        } else if (matches) {
            w->root = path;
            ok = visit_directory(w, path, err);
            w->root = NULL;
        }
    }
    w->depth--;
    return ok;
}

/* `**` and then a slash also matches no directory at all, as it does in shells. */
static char *with_optional_levels(const char *glob)
{
    GString *text = g_string_new(glob);
    g_string_replace(text, "**/", "{**/,}", 0);
    return g_string_free(text, false);
}

static bool match_from(walk *w, const char *directory, const char *glob, dv_error *err)
{
    size_t size = strcspn(glob, "/");
    g_autofree char *level = g_strndup(glob, size);
    const char *brace = strrchr(level, '{');
    bool spans = strstr(level, "**") || (brace && !strchr(brace, '}'));
    g_autofree char *whole = spans ? with_optional_levels(glob) : NULL;
    g_autoptr(GRegex) compiled = dv_glob_compile(spans ? whole : level, err);
    glob_step step = {
        .glob = compiled,
        .text = spans ? glob : level,
        .rest = !spans && glob[size] ? glob + size + 1 : NULL,
        .start = spans ? directory : NULL,
    };
    return compiled ? match_in(w, directory, &step, err) : fail_at(w, directory, err);
}

bool dv_walk_glob(dv_file_list *located, dv_transport *transport, const char *glob, size_t fixed,
                  dv_notes *notes, dv_error *err)
{
    walk w = {.located = located, .transport = transport, .notes = notes};
    const char *rest = glob + fixed + strcspn(glob + fixed, "*?[{");
    while (rest[-1] != '/')
        rest--;
    g_autofree char *directory = g_strndup(glob, (size_t)MAX(rest - glob - 1, 1));
    if (!match_from(&w, directory, rest, err))
        return false;
    return w.found || located->may_be_empty ||
           dv_fail(err, "%s%s: no file matches it", transport->origin, glob);
}
