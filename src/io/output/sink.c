#include "io/output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/bounds.h"
#include "core/file.h"

#define WRITEBACK_BYTES ((off_t)(4 * DV_MIB))
#define CACHED_BYTES (4 * WRITEBACK_BYTES)

typedef struct local_sink {
    dv_sink sink;
    int fd;     /* Negative while parked. */
    char *path; /* NULL for a stream. */
    char *place;
    off_t size, sent; /* Written; and of that, on its way to the disk. */
} local_sink;

static bool fail_writing(const local_sink *local, dv_error *err)
{
    if (errno == EPIPE)
        return dv_fail(err, "%s was closed by its reader before the last row", local->place);
    return dv_fail_errno(err, "cannot write to %s", local->place);
}

static bool wake(local_sink *local, dv_error *err)
{
    if (local->fd < 0)
        local->fd = open(local->path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    return local->fd >= 0 || fail_writing(local, err);
}

/* Keeps the disk busy while rows are read, so that the closing fsync has little left to do. */
static void start_writeback(local_sink *local)
{
    off_t whole = local->size - local->size % WRITEBACK_BYTES;
    if (!local->path || whole == local->sent)
        return;
    sync_file_range(local->fd, local->sent, whole - local->sent, SYNC_FILE_RANGE_WRITE);
    local->sent = whole;
    /* Pages that have reached the disk are better reused than left to crowd out the database's. */
    if (whole > CACHED_BYTES)
        posix_fadvise(local->fd, 0, whole - CACHED_BYTES, POSIX_FADV_DONTNEED);
}

static bool write_local(dv_sink *sink, dv_slice bytes, dv_error *err)
{
    local_sink *local = (local_sink *)sink;
    if (!wake(local, err))
        return false;
    if (!dv_write_all(local->fd, bytes))
        return fail_writing(local, err);
    local->size += (off_t)bytes.size;
    start_writeback(local);
    return true;
}

static bool park_local(dv_sink *sink, dv_error *err)
{
    local_sink *local = (local_sink *)sink;
    int fd = local->fd;
    if (!local->path || fd < 0)
        return true;
    local->fd = -1;
    return close(fd) == 0 || fail_writing(local, err);
}

static bool finish_local(dv_sink *sink, dv_error *err)
{
    local_sink *local = (local_sink *)sink;
    if (!local->path)
        return true;
    return wake(local, err) && (fsync(local->fd) == 0 || fail_writing(local, err)) &&
           park_local(sink, err);
}

static void free_local(dv_sink *sink)
{
    local_sink *local = (local_sink *)sink;
    if (local->fd >= 0)
        close(local->fd);
    g_free(local->path);
    g_free(local->place);
    g_free(local);
}

dv_sink *dv_file_sink(int fd, const char *path, const char *place)
{
    local_sink *local = g_new(local_sink, 1);
    *local = (local_sink){.sink = {write_local, park_local, finish_local, free_local},
                          .fd = fd,
                          .path = g_strdup(path),
                          .place = g_strdup(place)};
    return &local->sink;
}

dv_sink *dv_stream_sink(const char *path, dv_error *err)
{
    const char *place = path ? path : "standard output";
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC) : dup(STDOUT_FILENO);
    if (fd < 0) {
        dv_fail_errno(err, "cannot write to %s", place);
        return NULL;
    }
    return dv_file_sink(fd, NULL, place);
}
