#include "io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/bounds.h"
#include "core/file.h"
#include "core/stop.h"

typedef struct descriptor {
    dv_stream stream;
    int fd;
    int64_t start, offset;
} descriptor;

static ssize_t read_failed(dv_error *err)
{
    if (errno == EINTR || errno == EAGAIN)
        return DV_READ_IDLE;
    dv_fail_errno(err, "cannot read it");
    return DV_READ_FAILED;
}

static ssize_t file_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    descriptor *file = (descriptor *)stream;
    ssize_t size = pread(file->fd, into, room, file->start + file->offset);
    if (size < 0)
        return read_failed(err);
    if (size == 0 && file->offset < stream->size) {
        dv_fail(err, "it became shorter while it was being read");
        return DV_READ_FAILED;
    }
    file->offset += size;
    return size;
}

static void file_seek(dv_stream *stream, int64_t offset)
{
    ((descriptor *)stream)->offset = offset;
}

/* A named pipe that has not had a writer yet would read as empty, but does not poll as ready. */
static ssize_t pipe_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    struct pollfd wanted = {.fd = ((descriptor *)stream)->fd, .events = POLLIN};
    int ready = poll(&wanted, 1, DV_IDLE_MILLISECONDS);
    /* Ctrl-C ends the writer too, and what it had sent by then is not the whole input. */
    if (!dv_keep_going(err))
        return DV_READ_FAILED;
    if (ready == 0)
        return DV_READ_IDLE;
    ssize_t size = ready < 0 ? -1 : read(wanted.fd, into, room);
    return size < 0 ? read_failed(err) : size;
}

static void descriptor_close(dv_stream *stream)
{
    close(((descriptor *)stream)->fd);
    g_free(stream);
}

dv_stream *dv_descriptor_stream(int fd, dv_error *err)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        dv_fail_errno(err, "cannot open it");
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    descriptor *opened = g_new0(descriptor, 1);
    opened->fd = fd;
    if (S_ISREG(status.st_mode)) {
        opened->start = lseek(fd, 0, SEEK_CUR);
        opened->stream =
            (dv_stream){file_read, file_seek, descriptor_close, status.st_size - opened->start};
    } else {
#ifdef F_SETPIPE_SZ
        fcntl(fd, F_SETPIPE_SZ, (int)DV_MIB);
#endif
        opened->stream = (dv_stream){.read = pipe_read, .close = descriptor_close};
    }
    return &opened->stream;
}

int dv_unlinked_file(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, ".davit-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        unlink(path);
    return fd;
}

int dv_keep_stream(dv_stream *stream, const char *directory, int64_t *size, dv_error *err)
{
    g_autofree char *bytes = g_malloc(DV_MIB);
    int fd = dv_unlinked_file(directory);
    bool kept = fd >= 0;
    ssize_t count = 0;
    for (*size = 0; kept && (count = dv_stream_wait(stream, bytes, DV_MIB, err)) > 0;
         *size += count)
        kept = dv_write_all(fd, (dv_slice){bytes, (size_t)count});
    if (kept && count == 0)
        return fd;
    if (!kept)
        dv_fail_errno(err, "cannot keep a copy of it in %s", directory);
    if (fd >= 0)
        close(fd);
    return -1;
}

struct dv_spool {
    dv_stream stream;
    dv_stream *live; /* NULL once it has ended. */
    char *const *directory;
    int fd;
    int64_t kept, offset;
    bool lost;        /* Bytes were read and not kept. */
    dv_error failure; /* Which every reading meets after the kept bytes, since some may be gone. */
};

static bool keep(dv_spool *spool, dv_slice bytes, dv_error *err)
{
    const char *directory = *spool->directory;
    spool->lost |= !directory;
    if (spool->lost)
        return true;
    if (spool->fd < 0)
        spool->fd = dv_unlinked_file(directory);
    if (spool->fd < 0 || !dv_write_all(spool->fd, bytes))
        return dv_fail_errno(err, "cannot keep a copy in %s to read it again", directory);
    spool->kept += (int64_t)bytes.size;
    return true;
}

static ssize_t read_live(dv_spool *spool, char *into, size_t room, dv_error *err)
{
    if (spool->failure.fault) {
        *err = spool->failure;
        return DV_READ_FAILED;
    }
    ssize_t size = spool->live->read(spool->live, into, room, err);
    if (size == 0)
        g_clear_pointer(&spool->live, dv_stream_close);
    if (size > 0 && !keep(spool, (dv_slice){into, (size_t)size}, err))
        size = DV_READ_FAILED;
    if (size == DV_READ_FAILED)
        spool->failure = *err;
    return size;
}

static ssize_t spool_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    dv_spool *spool = (dv_spool *)stream;
    ssize_t size = 0;
    if (spool->offset < spool->kept) {
        size = pread(spool->fd, into, room, spool->offset);
        if (size < 0)
            return read_failed(err);
    } else if (spool->live) {
        size = read_live(spool, into, room, err);
    }
    spool->offset += MAX(size, 0);
    return size;
}

static void spool_close(dv_stream *stream)
{
    ((dv_spool *)stream)->offset = 0;
}

dv_spool *dv_spool_new(dv_stream *live, char *const *directory)
{
    dv_spool *spool = g_new(dv_spool, 1);
    *spool = (dv_spool){
        .stream = {.read = spool_read, .close = spool_close},
        .live = live,
        .directory = directory,
        .fd = -1,
    };
    return spool;
}

void dv_spool_free(dv_spool *spool)
{
    if (!spool)
        return;
    dv_stream_close(spool->live);
    if (spool->fd >= 0)
        close(spool->fd);
    g_free(spool);
}

dv_stream *dv_spool_open(dv_spool *spool, dv_error *err)
{
    if (!spool->lost)
        return &spool->stream;
    dv_fail(err, "a pipe cannot be read twice; save it to a file");
    return NULL;
}
