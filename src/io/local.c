/* The files of this machine. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "io/descriptor.h"
#include "io/transport.h"

static void describe(const struct stat *status, dv_file_info *entry)
{
    entry->kind = S_ISREG(status->st_mode)   ? DV_PLAIN_FILE
                  : S_ISDIR(status->st_mode) ? DV_DIRECTORY
                                             : DV_PIPE;
    entry->size = entry->kind == DV_PLAIN_FILE ? status->st_size : -1;
    entry->modified = status->st_mtim.tv_sec * G_USEC_PER_SEC + status->st_mtim.tv_nsec / 1000;
}

static bool local_stat(dv_transport *transport, const char *path, dv_file_info *entry,
                       dv_error *err)
{
    (void)transport;
    struct stat status;
    *entry = (dv_file_info){.kind = DV_NO_FILE};
    if (stat(path, &status) != 0)
        return errno == ENOENT || errno == ENOTDIR || dv_fail_errno(err, "cannot open it");
    describe(&status, entry);
    return true;
}

/* What cannot be examined, such as a link to nothing, is listed as a file, which fails to open. */
static dv_file_info examine(int directory, const char *name)
{
    dv_file_info entry = {.name = g_strdup(name), .kind = DV_PLAIN_FILE};
    struct stat status;
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return entry;
    entry.linked = S_ISLNK(status.st_mode);
    if (!entry.linked || fstatat(directory, name, &status, 0) == 0)
        describe(&status, &entry);
    return entry;
}

static bool local_list(dv_transport *transport, const char *path, GArray *entries, dv_error *err)
{
    (void)transport;
    DIR *directory = opendir(path);
    if (!directory)
        return dv_fail_errno(err, "cannot list it");
    const struct dirent *next;
    for (errno = 0; (next = readdir(directory)); errno = 0) {
        if (strcmp(next->d_name, ".") != 0 && strcmp(next->d_name, "..") != 0) {
            dv_file_info entry = examine(dirfd(directory), next->d_name);
            g_array_append_val(entries, entry);
        }
    }
    bool ok = errno == 0 || dv_fail_errno(err, "cannot list it");
    closedir(directory);
    return ok;
}

static dv_stream *local_open(dv_transport *transport, const char *path, const dv_file_info *entry,
                             dv_error *err)
{
    (void)transport;
    (void)entry;
    /* Opening a named pipe would otherwise wait for its writer, deaf to a request to stop. */
    return dv_descriptor_stream(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), err);
}

static void local_free(dv_transport *transport)
{
    g_free(transport);
}

dv_transport *dv_local_transport_new(void)
{
    dv_transport *transport = g_new(dv_transport, 1);
    *transport = (dv_transport){
        .origin = "",
        .stat = local_stat,
        .list = local_list,
        .open = local_open,
        .free = local_free,
    };
    return transport;
}
