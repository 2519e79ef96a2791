#include "report/reject_copy.h"

#include <inttypes.h>

#include "core/bounds.h"
#include "io/url.h"
#include "report/rejects.h"

/* One request, so that a kill leaves no parts behind. */
#define PIECE_BYTES (4 * DV_MIB)

struct dv_reject_copy {
    dv_shelf *shelf;
    char *name, *directory;
    GHashTable *files; /* By name: 0, then where each piece ends. */
};

dv_reject_copy *dv_reject_copy_new(dv_shelf *shelf, const char *name, const char *directory)
{
    dv_reject_copy *copy = g_new(dv_reject_copy, 1);
    *copy = (dv_reject_copy){
        shelf, g_strdup(name), g_strdup(directory),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref)};
    return copy;
}

void dv_reject_copy_free(dv_reject_copy *copy)
{
    if (!copy)
        return;
    g_hash_table_unref(copy->files);
    g_free(copy->name);
    g_free(copy->directory);
    g_free(copy);
}

static GArray *ends_of(dv_reject_copy *copy, const char *file)
{
    GArray *ends = g_hash_table_lookup(copy->files, file);
    if (!ends) {
        ends = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint64_t)), 1);
        g_hash_table_insert(copy->files, g_strdup(file), ends);
    }
    return ends;
}

static uint64_t size_of(const GArray *ends)
{
    return g_array_index(ends, uint64_t, ends->len - 1);
}

/* The piece that would follow those in `ends`. */
static char *next_piece(const dv_reject_copy *copy, const char *file, const GArray *ends)
{
    return g_strdup_printf("%s/%s.%015" PRIu64, copy->name, file, size_of(ends));
}

static void add_piece(GArray *ends, uint64_t size)
{
    uint64_t end = size_of(ends) + size;
    g_array_append_val(ends, end);
}

static bool restore_piece(dv_reject_copy *copy, const dv_file_info *entry, dv_error *err)
{
    const char *dot = strrchr(entry->name, '.');
    g_autofree char *file = g_strndup(entry->name, dot ? (size_t)(dot - entry->name) : 0);
    if (!dv_is_reject_file(file) || file[0] == '.')
        return true;
    GArray *ends = ends_of(copy, file);
    g_autofree char *piece = next_piece(copy, file, ends);
    /* With a piece gone, the rest has no place. Gathering says how many rejects are missing. */
    if (strcmp(dv_path_last(piece), entry->name) != 0)
        return true;
    add_piece(ends, (uint64_t)entry->size);
    g_autofree char *path = g_build_filename(copy->directory, file, NULL);
    return dv_shelf_download(copy->shelf, piece, path, err);
}

bool dv_reject_copy_restore(dv_reject_copy *copy, dv_error *err)
{
    g_autoptr(GArray) entries = dv_shelf_list(copy->shelf, copy->name, err);
    if (entries && entries->len > 0 && g_mkdir_with_parents(copy->directory, 0777) != 0)
        return dv_fail_errno(err, "cannot make %s", copy->directory);
    for (guint i = 0; entries && i < entries->len; i++)
        if (!restore_piece(copy, &g_array_index(entries, dv_file_info, i), err))
            return false;
    return entries != NULL;
}

static bool update_file(const dv_reject_copy *copy, const char *file, GArray *ends, dv_error *err)
{
    g_autofree char *path = g_build_filename(copy->directory, file, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, &failure);
    if (!mapped && !g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return dv_fail(err, "%s", failure->message);
    uint64_t size = mapped ? g_mapped_file_get_length(mapped) : 0;
    while (size_of(ends) > size) {
        g_array_set_size(ends, ends->len - 1);
        g_autofree char *piece = next_piece(copy, file, ends);
        if (!dv_shelf_remove(copy->shelf, piece, err))
            return false;
    }
    while (size_of(ends) < size) {
        g_autofree char *piece = next_piece(copy, file, ends);
        dv_slice bytes = {g_mapped_file_get_contents(mapped) + size_of(ends),
                          MIN(size - size_of(ends), PIECE_BYTES)};
        if (!dv_shelf_put(copy->shelf, piece, bytes, err))
            return false;
        add_piece(ends, bytes.size);
    }
    return true;
}

bool dv_reject_copy_update(dv_reject_copy *copy, dv_error *err)
{
    g_auto(GStrv) names = dv_reject_files(copy->directory, err);
    if (!names)
        return false;
    for (char **name = names; *name; name++)
        ends_of(copy, *name);
    GHashTableIter files;
    g_hash_table_iter_init(&files, copy->files);
    for (void *file, *ends; g_hash_table_iter_next(&files, &file, &ends);)
        if (!update_file(copy, file, ends, err))
            return dv_fail_within(err, "cannot keep the rejects in job.state");
    return true;
}
