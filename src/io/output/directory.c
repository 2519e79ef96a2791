#include "io/output/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/output/disk.h"

typedef struct local_directory {
    dv_directory base;
    char *path, *waiting;
    int lock;
    GHashTable *touched; /* Directories with entries that are not yet durable. */
} local_directory;

static bool is_real_directory(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static char *waiting_path(const local_directory *directory, uint64_t number)
{
    return g_strdup_printf("%s/%" PRIu64, directory->waiting, number);
}

static void directory_close(dv_directory *base)
{
    local_directory *directory = (local_directory *)base;
    if (directory->lock >= 0)
        close(directory->lock);
    g_hash_table_unref(directory->touched);
    g_free(directory->path);
    g_free(directory->waiting);
    g_free(directory);
}

static bool directory_is_unfinished(dv_directory *base)
{
    local_directory *directory = (local_directory *)base;
    return is_real_directory(directory->waiting);
}

static GDir *list(const char *path, dv_error *err)
{
    g_autoptr(GError) failure = NULL;
    GDir *entries = g_dir_open(path, 0, &failure);
    if (!entries)
        dv_fail(err, "%s", failure->message);
    return entries;
}

static bool directory_find_any(dv_directory *base, char **name, dv_error *err)
{
    local_directory *directory = (local_directory *)base;
    *name = NULL;
    g_autoptr(GDir) entries = list(directory->path, err);
    for (const char *entry; entries && !*name && (entry = g_dir_read_name(entries));)
        if (entry[0] != '.' && strcmp(entry, DV_UNFINISHED_NAME) != 0 &&
            strcmp(entry, "lost+found") != 0)
            *name = g_strdup(entry);
    return entries != NULL;
}

static int64_t directory_size_of(dv_directory *base, const char *path)
{
    local_directory *directory = (local_directory *)base;
    g_autofree char *whole = g_build_filename(directory->path, path, NULL);
    return dv_size_on_disk(whole);
}

static int64_t directory_size_of_waiting(dv_directory *base, uint64_t number)
{
    local_directory *directory = (local_directory *)base;
    g_autofree char *path = waiting_path(directory, number);
    return dv_size_on_disk(path);
}

static bool sweep(const local_directory *directory, GHashTable *kept, dv_error *err)
{
    g_autoptr(GDir) entries = list(directory->waiting, err);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        guint64 number = 0;
        if (!g_ascii_string_to_unsigned(entry, 10, 0, G_MAXUINT64, &number, NULL) ||
            (kept && g_hash_table_contains(kept, GSIZE_TO_POINTER(number))))
            continue;
        g_autofree char *path = waiting_path(directory, number);
        if (unlink(path) != 0)
            return dv_fail_errno(err, "cannot remove %s", path);
    }
    return entries != NULL;
}

static bool directory_begin(dv_directory *base, GHashTable *kept, dv_error *err)
{
    local_directory *directory = (local_directory *)base;
    if (directory_is_unfinished(&directory->base))
        return sweep(directory, kept, err);
    if (mkdir(directory->waiting, 0777) != 0)
        return dv_fail_errno(err, "cannot write to %s", directory->path);
    return dv_sync_directory(directory->path, err);
}

static dv_sink *directory_create(dv_directory *base, uint64_t number, dv_error *err)
{
    local_directory *directory = (local_directory *)base;
    g_autofree char *path = waiting_path(directory, number);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        dv_fail_errno(err, "cannot create a file in %s", directory->path);
        return NULL;
    }
    return dv_file_sink(fd, path, directory->path);
}

static bool directory_sync_waiting(dv_directory *base, dv_error *err)
{
    local_directory *directory = (local_directory *)base;
    return dv_sync_directory(directory->waiting, err);
}

/* Visits the directories on the way to `path`, making them if asked. Refuses a link, which would
 * lead outside the export. */
static bool walk_to(local_directory *directory, const char *path, bool make, dv_error *err)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *step =
            g_strdup_printf("%s/%.*s", directory->path, (int)(slash - path), path);
        if (make && mkdir(step, 0777) != 0 && errno != EEXIST)
            return dv_fail_errno(err, "cannot make the directory %s", step);
        if (dv_size_on_disk(step) >= 0 && !is_real_directory(step))
            return dv_fail(err, "%s is a file or a link, where the export has a directory", step);
        if (make)
            g_hash_table_add(directory->touched, g_steal_pointer(&step));
    }
    return true;
}

static bool directory_publish(dv_directory *base, uint64_t number, const char *path, dv_error *err)
{
    local_directory *directory = (local_directory *)base;
    g_autofree char *from = waiting_path(directory, number);
    g_autofree char *to = g_build_filename(directory->path, path, NULL);
    return walk_to(directory, path, true, err) && dv_rename_to_new(from, to, err);
}

static bool directory_remove(dv_directory *base, const char *path, dv_error *err)
{
    local_directory *directory = (local_directory *)base;
    if (!walk_to(directory, path, false, err))
        return false;
    g_autofree char *whole = g_strconcat(directory->path, "/", path, NULL);
    if (unlink(whole) != 0 && errno != ENOENT)
        return dv_fail_errno(err, "cannot remove %s", whole);
    for (char *slash; (slash = strrchr(whole + strlen(directory->path) + 1, '/'));) {
        *slash = '\0';
        if (rmdir(whole) != 0)
            break;
    }
    return true;
}

static bool write_manifest(local_directory *directory, const dv_manifest *manifest, dv_error *err)
{
    dv_sink *sink = directory_create(&directory->base, 0, err);
    if (!sink)
        return false;
    g_autofree char *text = dv_manifest_print(manifest);
    bool written = sink->write(sink, dv_slice_of(text), err) && sink->finish(sink, err);
    sink->free(sink);
    return written && directory_remove(&directory->base, DV_MANIFEST_NAME, err) &&
           directory_publish(&directory->base, 0, DV_MANIFEST_NAME, err);
}

static bool directory_end(dv_directory *base, const dv_manifest *manifest, dv_error *err)
{
    local_directory *directory = (local_directory *)base;
    GHashTableIter touched;
    g_hash_table_iter_init(&touched, directory->touched);
    for (void *path; g_hash_table_iter_next(&touched, &path, NULL);)
        if (!dv_sync_directory(path, err))
            return false;
    if (!sweep(directory, NULL, err) || (manifest && !write_manifest(directory, manifest, err)))
        return false;
    if (rmdir(directory->waiting) != 0)
        return dv_fail_errno(err, "cannot remove %s", directory->waiting);
    return dv_sync_directory(directory->path, err);
}

static bool directory_read_manifest(dv_directory *base, dv_manifest **manifest, dv_error *err)
{
    *manifest = NULL;
    if (directory_size_of(base, DV_MANIFEST_NAME) < 0)
        return true;
    dv_transport *transport = dv_local_transport_new();
    *manifest = dv_manifest_fetch(transport, ((local_directory *)base)->path, err);
    transport->free(transport);
    return *manifest != NULL;
}

dv_directory *dv_local_directory_open(const char *path, dv_error *err)
{
    if (!dv_make_directory(path, err))
        return NULL;
    local_directory *directory = g_new0(local_directory, 1);
    directory->base = (dv_directory){
        .is_unfinished = directory_is_unfinished,
        .find_any = directory_find_any,
        .read_manifest = directory_read_manifest,
        .size_of = directory_size_of,
        .size_of_waiting = directory_size_of_waiting,
        .begin = directory_begin,
        .create = directory_create,
        .sync_waiting = directory_sync_waiting,
        .publish = directory_publish,
        .remove = directory_remove,
        .end = directory_end,
        .close = directory_close,
    };
    directory->path = g_strdup(path);
    directory->waiting = g_build_filename(path, DV_UNFINISHED_NAME, NULL);
    directory->touched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    directory->lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory->lock < 0 ? dv_fail_errno(err, "cannot open %s", path)
                            : dv_lock_out_others(directory->lock, path, err))
        return &directory->base;
    directory_close(&directory->base);
    return NULL;
}
