#include "io/output/shelf.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "core/bounds.h"
#include "core/file.h"
#include "io/output/remote_file.h"
#include "io/url.h"

#define COPY_BYTES (256 * DV_KIB)

struct dv_shelf {
    dv_destination *destination;
    char *directory;
    pthread_mutex_t lock; /* For the transport. */
    dv_transport *transport;
};

dv_shelf *dv_shelf_open(const dv_settings *settings, const char *url, char **file, dv_error *err)
{
    dv_destination *destination =
        dv_destination_open(dv_settings_at(settings, "connector"), url, err);
    if (!destination)
        return NULL;
    const char *path = dv_destination_path(destination);
    if (file)
        *file = g_path_get_basename(path);
    dv_shelf *shelf = g_new(dv_shelf, 1);
    *shelf = (dv_shelf){destination, file ? g_path_get_dirname(path) : g_strdup(path),
                        PTHREAD_MUTEX_INITIALIZER, dv_destination_transport(destination)};
    return shelf;
}

void dv_shelf_close(dv_shelf *shelf)
{
    if (!shelf)
        return;
    dv_destination_close(shelf->destination);
    g_free(shelf->directory);
    g_free(shelf);
}

char *dv_shelf_url(const dv_shelf *shelf, const char *name)
{
    g_autofree char *path = dv_path_join(shelf->directory, name);
    return g_strconcat(shelf->transport->origin, path, NULL);
}

/* Locks the transport, and returns a file's path for `leave`. */
static char *enter(dv_shelf *shelf, const char *name)
{
    pthread_mutex_lock(&shelf->lock);
    return dv_path_join(shelf->directory, name);
}

static bool leave(dv_shelf *shelf, char *path, bool ok, dv_error *err)
{
    pthread_mutex_unlock(&shelf->lock);
    if (!ok)
        dv_fail_within(err, "%s%s", shelf->transport->origin, path);
    g_free(path);
    return ok;
}

GArray *dv_shelf_list(dv_shelf *shelf, const char *directory, dv_error *err)
{
    dv_transport *transport = shelf->transport;
    g_autofree char *slashed = dv_path_join(directory, "");
    g_autoptr(GArray) entries = dv_listing_new();
    g_auto(dv_file_info) found = {0};
    char *path = enter(shelf, slashed);
    dv_error failure;
    bool ok = transport->list(transport, path, entries, &failure) ||
              (transport->stat(transport, path, &found, &(dv_error){0}) &&
               found.kind == DV_NO_FILE && entries->len == 0) ||
              dv_fail_as(err, failure.fault, "%s", failure.text);
    g_array_sort(entries, dv_by_name);
    return leave(shelf, path, ok, err) ? g_steal_pointer(&entries) : NULL;
}

bool dv_shelf_size(dv_shelf *shelf, const char *name, int64_t *size, dv_error *err)
{
    g_auto(dv_file_info) found = {0};
    char *path = enter(shelf, name);
    bool ok = shelf->transport->stat(shelf->transport, path, &found, err) &&
              (found.kind != DV_DIRECTORY || dv_fail(err, "it is a directory"));
    *size = found.kind == DV_NO_FILE ? -1 : found.size;
    return leave(shelf, path, ok, err);
}

bool dv_shelf_get(dv_shelf *shelf, const char *name, size_t limit, dv_buffer *out, dv_error *err)
{
    g_autofree char *path = enter(shelf, name);
    bool ok = dv_transport_fetch(shelf->transport, path, limit, out, err);
    pthread_mutex_unlock(&shelf->lock);
    return ok;
}

static bool append_stream(dv_stream *stream, const char *to, dv_error *err)
{
    int fd = open(to, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return dv_fail_errno(err, "cannot write %s", to);
    g_autofree char *bytes = g_malloc(COPY_BYTES + DV_PADDING);
    ssize_t size;
    do
        size = dv_stream_wait(stream, bytes, COPY_BYTES, err);
    while (size > 0 && (dv_write_all(fd, (dv_slice){bytes, (size_t)size}) ||
                        dv_fail_errno(err, "cannot write %s", to)));
    close(fd);
    return size == 0;
}

bool dv_shelf_download(dv_shelf *shelf, const char *name, const char *to, dv_error *err)
{
    char *path = enter(shelf, name);
    dv_stream *stream =
        shelf->transport->open(shelf->transport, path, &(dv_file_info){.size = -1}, err);
    bool ok = stream && append_stream(stream, to, err);
    dv_stream_close(stream);
    return leave(shelf, path, ok, err);
}

bool dv_shelf_put(dv_shelf *shelf, const char *name, dv_slice bytes, dv_error *err)
{
    g_autofree char *path = dv_path_join(shelf->directory, name);
    return dv_remote_put(shelf->destination, path, bytes, NULL, err);
}

bool dv_shelf_remove(dv_shelf *shelf, const char *name, dv_error *err)
{
    char *path = enter(shelf, name);
    return leave(shelf, path, shelf->transport->writing->remove(shelf->transport, path, err), err);
}
