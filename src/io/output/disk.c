#include "io/output/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Some file systems cannot sync a directory, and say EINVAL. */
bool dv_sync_directory(const char *path, dv_error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
                  dv_fail_errno(err, "cannot write to %s", path);
    if (fd >= 0)
        close(fd);
    return synced;
}

bool dv_make_directory(const char *path, dv_error *err)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    if (strcmp(parent, path) != 0 && !dv_make_directory(parent, err))
        return false;
    if (mkdir(path, 0777) != 0 && (errno != EEXIST || !g_file_test(path, G_FILE_TEST_IS_DIR)))
        return dv_fail_errno(err, "cannot make the directory %s", path);
    return dv_sync_directory(parent, err);
}

/* On a file system with no locks, the job's own lock has to do. */
bool dv_lock_out_others(int fd, const char *path, dv_error *err)
{
    return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           dv_fail(err, "another unload is writing to %s", path);
}

bool dv_rename_to_new(const char *from, const char *to, dv_error *err)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    /* NFS and FUSE know only the plain rename. */
    struct stat status;
    if (errno == EINVAL && lstat(to, &status) == 0)
        errno = EEXIST;
    else if ((errno == EINVAL || errno == ENOENT) && rename(from, to) == 0)
        return true;
    return dv_fail_errno(err, "cannot create %s", to);
}

int64_t dv_size_on_disk(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_size : -1;
}
