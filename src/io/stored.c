#include "io/stored.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/bounds.h"
#include "core/stop.h"

#define HASH_BYTES (256 * DV_KIB)

typedef struct meter {
    dv_stream stream;
    dv_stream *from;
    _Atomic int64_t *count;
    const dv_checksum *expected;
    dv_hasher *hasher; /* Where there is a checksum to expect. */
} meter;

static bool is_as_listed(dv_checksum actual, const dv_checksum *expected, dv_error *err)
{
    return strcmp(actual.text, expected->text) == 0 ||
           dv_fail(err,
                   "it has changed since it was unloaded: its checksum is not the manifest's. Copy "
                   "it again, or remove %s to load it as it is",
                   DV_MANIFEST_NAME);
}

static ssize_t meter_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    meter *m = (meter *)stream;
    ssize_t size = m->from->read(m->from, into, room, err);
    *m->count += MAX(size, 0);
    if (m->hasher && size > 0)
        dv_hasher_add(m->hasher, (dv_slice){into, (size_t)size});
    if (m->hasher && size == 0 && !is_as_listed(dv_hasher_sum(m->hasher), m->expected, err)) {
        dv_fail(err, "%s. All that was read from it is suspect", err->text);
        return DV_READ_FAILED;
    }
    return size;
}

static void meter_seek(dv_stream *stream, int64_t offset)
{
    dv_stream *from = ((meter *)stream)->from;
    from->seek(from, offset);
}

static void meter_close(dv_stream *stream)
{
    meter *m = (meter *)stream;
    dv_stream_close(m->from);
    dv_hasher_free(m->hasher);
    g_free(m);
}

static dv_stream *open_file(const dv_file *file, dv_error *err)
{
    if (!file->transport)
        return dv_descriptor_stream(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), err);
    return file->transport->open(file->transport, dv_file_path(file), &file->entry, err);
}

static dv_stream *open_pipe(dv_file *file, char *const *spool_directory, dv_error *err)
{
    if (!file->spool) {
        dv_stream *live = open_file(file, err);
        if (!live)
            return NULL;
        file->spool = dv_spool_new(live, spool_directory);
    }
    return dv_spool_open(file->spool, err);
}

dv_stream *dv_stored_open(dv_file *file, _Atomic int64_t *count, char *const *spool_directory,
                          dv_error *err)
{
    dv_stream *from =
        file->entry.kind == DV_PIPE ? open_pipe(file, spool_directory, err) : open_file(file, err);
    if (!from)
        return NULL;
    meter *m = g_new(meter, 1);
    *m = (meter){
        .stream = {meter_read, from->seek && !file->checksum ? meter_seek : NULL, meter_close,
                   from->size},
        .from = from,
        .expected = file->checksum,
        .hasher = file->checksum ? dv_hasher_new() : NULL,
    };
    m->count = count;
    return &m->stream;
}

bool dv_stored_checksum(const dv_file *file, dv_checksum *checksum, dv_error *err)
{
    if (file->entry.kind == DV_PIPE)
        return dv_fail(err, "%s is a pipe, which cannot be read twice", file->name);
    dv_stream *stream = open_file(file, err);
    if (!stream)
        return dv_fail_within(err, "%s", file->name);
    g_autofree char *bytes = g_malloc(HASH_BYTES);
    dv_hasher *hasher = dv_hasher_new();
    ssize_t size;
    while ((size = dv_stream_wait(stream, bytes, HASH_BYTES, err)) > 0 && dv_keep_going(err))
        dv_hasher_add(hasher, (dv_slice){bytes, (size_t)size});
    *checksum = dv_hasher_sum(hasher);
    dv_hasher_free(hasher);
    dv_stream_close(stream);
    return size == 0 || dv_fail_within(err, "%s", file->name);
}

bool dv_stored_verify(dv_file_list *located, dv_error *err)
{
    for (guint i = 0; i < located->files->len; i++) {
        dv_file *file = dv_file_list_at(located, i);
        dv_checksum actual;
        if (!file->checksum || !dv_transport_is_local(file->transport))
            continue;
        if (!dv_stored_checksum(file, &actual, err))
            return false;
        if (!is_as_listed(actual, file->checksum, err))
            return dv_fail_within(err, "%s", file->name);
        file->checksum = NULL;
    }
    return true;
}
