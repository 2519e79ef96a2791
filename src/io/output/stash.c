#include "io/output/stash.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/file.h"
#include "io/descriptor.h"

void dv_stash_init(dv_stash *stash)
{
    *stash = (dv_stash){.lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1};
}

void dv_stash_clear(dv_stash *stash)
{
    if (stash->fd >= 0)
        close(stash->fd);
}

static bool fail(dv_error *err)
{
    return dv_fail_errno(err, "cannot keep the partitions' rows in %s, which TMPDIR names",
                         g_get_tmp_dir());
}

bool dv_stash_add(dv_stash *stash, dv_slice bytes, GArray *extents, dv_error *err)
{
    pthread_mutex_lock(&stash->lock);
    if (stash->fd < 0)
        stash->fd = dv_unlinked_file(g_get_tmp_dir());
    bool ok = (stash->fd >= 0 && dv_write_all(stash->fd, bytes)) || fail(err);
    dv_stashed kept = {stash->size, bytes.size};
    if (stash->fd >= 0)
        stash->size = lseek(stash->fd, 0, SEEK_CUR);
    pthread_mutex_unlock(&stash->lock);
    g_array_append_val(extents, kept);
    return ok;
}

bool dv_stash_read(const dv_stash *stash, dv_stashed extent, char *into, dv_error *err)
{
    return pread(stash->fd, into, extent.size, extent.offset) == (ssize_t)extent.size || fail(err);
}

void dv_stash_drop(const dv_stash *stash, dv_stashed extent)
{
    fallocate(stash->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent.offset,
              (off_t)extent.size);
}
