#include "io/output/remote_file.h"

#include "core/bounds.h"
#include "core/thread.h"
#include "io/output/stash.h"

/* Parts grow by this much after each thousand, so that the most parts hold some 430 GiB. */
#define PART_BYTES (8 * DV_MIB)
#define PARTS_OF_A_SIZE 1000
/* The most that is on its way, for all files together, while their next parts are filled. */
#define FLYING_BYTES (3 * PART_BYTES)

typedef struct connection {
    dv_transports *owner;
    dv_transport *transport;
} connection;

struct dv_destination {
    const dv_settings *settings;
    char *url, *path;
    connection *own;
    pthread_mutex_t lock;
    GPtrArray *idle; /* Connections that no file is using. */
    size_t flying;   /* Bytes. */
    dv_stash stash;  /* For the bytes of parked files that do not yet make a part. */
};

/* A part that a thread of its own is sending. */
typedef struct flight {
    dv_destination *destination;
    dv_upload upload; /* As far as the part before; borrows its path and id. */
    dv_buffer bytes;
    pthread_t thread;
    bool arrived;
    dv_error failure;
} flight;

typedef struct remote_file {
    dv_sink sink;
    dv_destination *destination;
    dv_notes *notes;
    dv_upload upload;
    /* The next part is these extents of the stash, then `pending`. */
    GArray *extents;
    size_t stashed;
    dv_buffer pending;
    GQueue flights; /* Oldest first. Each has a place in the upload's tags. */
    bool has_gap;
} remote_file;

static void disconnect(void *data)
{
    connection *c = data;
    dv_transports_free(c->owner);
    g_free(c);
}

static connection *connect_to(const dv_destination *destination, char **path, dv_error *err)
{
    connection *c = g_new(connection, 1);
    c->owner = dv_transports_new(destination->settings);
    c->transport = dv_transports_resolve(c->owner, destination->url, path, err);
    if (c->transport &&
        (c->transport->writing ||
         dv_fail(err, "davit cannot write over HTTP; give a path, or an s3, oss or webhdfs URL")))
        return c;
    disconnect(c);
    return NULL;
}

dv_destination *dv_destination_open(const dv_settings *settings, const char *url, dv_error *err)
{
    dv_destination *destination = g_new(dv_destination, 1);
    *destination = (dv_destination){
        .settings = settings,
        .url = g_strdup(url),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .idle = g_ptr_array_new_with_free_func(disconnect),
    };
    dv_stash_init(&destination->stash);
    destination->own = connect_to(destination, &destination->path, err);
    if (!destination->own) {
        dv_destination_close(destination);
        return NULL;
    }
    char *path = destination->path;
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/'; size--)
        path[size - 1] = '\0';
    return destination;
}

void dv_destination_close(dv_destination *destination)
{
    if (!destination)
        return;
    g_clear_pointer(&destination->own, disconnect);
    g_ptr_array_unref(destination->idle);
    dv_stash_clear(&destination->stash);
    g_free(destination->url);
    g_free(destination->path);
    g_free(destination);
}

const char *dv_destination_path(const dv_destination *destination)
{
    return destination->path;
}

dv_transport *dv_destination_transport(const dv_destination *destination)
{
    return destination->own->transport;
}

/* Without the right to list uploads, an unload can still do its own work. */
void dv_destination_sweep(const dv_destination *destination, const char *path, dv_notes *notes)
{
    dv_transport *transport = dv_destination_transport(destination);
    dv_error err;
    if (!transport->writing->sweep(transport, path, &err))
        dv_note(notes, DV_DETAIL, "Cannot look for parts that a killed unload left: %s", err.text);
}

static connection *borrow(dv_destination *destination, dv_error *err)
{
    pthread_mutex_lock(&destination->lock);
    guint count = destination->idle->len;
    connection *c = count > 0 ? g_ptr_array_steal_index(destination->idle, count - 1) : NULL;
    pthread_mutex_unlock(&destination->lock);
    g_autofree char *path = NULL;
    return c ? c : connect_to(destination, &path, err);
}

static void give_back(dv_destination *destination, connection *c)
{
    pthread_mutex_lock(&destination->lock);
    g_ptr_array_add(destination->idle, c);
    pthread_mutex_unlock(&destination->lock);
}

static bool transmit(dv_destination *destination, dv_upload *upload, dv_slice bytes, bool last,
                     dv_error *err)
{
    connection *c = borrow(destination, err);
    if (!c)
        return false;
    dv_transport *transport = c->transport;
    const dv_writing *writing = transport->writing;
    bool ok = (last ? writing->commit : writing->add_part)(transport, upload, bytes, err) ||
              dv_fail_within(err, "cannot write %s%s", transport->origin, upload->path);
    give_back(destination, c);
    return ok;
}

static bool reserve_flight(dv_destination *destination, size_t size)
{
    pthread_mutex_lock(&destination->lock);
    bool fits = destination->flying + size <= FLYING_BYTES;
    destination->flying += fits ? size : 0;
    pthread_mutex_unlock(&destination->lock);
    return fits;
}

static void *fly(void *argument)
{
    flight *part = argument;
    part->arrived = transmit(part->destination, &part->upload, dv_buffer_slice(&part->bytes), false,
                             &part->failure);
    return NULL;
}

static void start_flight(remote_file *file)
{
    flight *part = g_new(flight, 1);
    *part =
        (flight){.destination = file->destination, .upload = file->upload, .bytes = file->pending};
    part->upload.tags = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(part->upload.tags, (gint)file->upload.tags->len);
    g_ptr_array_add(file->upload.tags, NULL);
    file->upload.size += (int64_t)file->pending.size;
    file->pending = (dv_buffer){0};
    part->thread = dv_thread_start(fly, part);
    g_queue_push_tail(&file->flights, part);
}

/* Waits for the oldest. */
static bool end_flight(remote_file *file, dv_error *err)
{
    guint place = file->upload.tags->len - file->flights.length;
    g_autofree flight *part = g_queue_pop_head(&file->flights);
    pthread_join(part->thread, NULL);
    if (part->arrived)
        file->upload.tags->pdata[place] = g_ptr_array_steal_index(part->upload.tags, place);
    else
        *err = part->failure;
    pthread_mutex_lock(&file->destination->lock);
    file->destination->flying -= part->bytes.size;
    pthread_mutex_unlock(&file->destination->lock);
    g_ptr_array_unref(part->upload.tags);
    dv_buffer_clear(&part->bytes);
    file->has_gap |= !part->arrived;
    return part->arrived;
}

static bool end_flights(remote_file *file, dv_error *err)
{
    while (file->flights.length > 0)
        if (!end_flight(file, err))
            return false;
    return !file->has_gap || dv_fail(err, "a part of %s was not sent", file->upload.path);
}

static bool park(dv_sink *sink, dv_error *err)
{
    remote_file *file = (remote_file *)sink;
    dv_slice bytes = dv_buffer_slice(&file->pending);
    bool ok =
        end_flights(file, err) &&
        (bytes.size == 0 || dv_stash_add(&file->destination->stash, bytes, file->extents, err));
    file->stashed += bytes.size;
    dv_buffer_clear(&file->pending);
    return ok;
}

/* Brings the whole of the next part into `pending`. */
static bool gather(remote_file *file, dv_error *err)
{
    if (file->stashed == 0)
        return true;
    dv_buffer_reserve(&file->pending, file->stashed);
    char *next = file->pending.data;
    memmove(next + file->stashed, next, file->pending.size);
    for (guint i = 0; i < file->extents->len; i++) {
        dv_stashed kept = g_array_index(file->extents, dv_stashed, i);
        if (!dv_stash_read(&file->destination->stash, kept, next, err))
            return false;
        dv_stash_drop(&file->destination->stash, kept);
        next += kept.size;
    }
    file->pending.size += file->stashed;
    file->stashed = 0;
    g_array_set_size(file->extents, 0);
    return true;
}

static bool send_pending(remote_file *file, bool last, dv_error *err)
{
    if (!last && file->upload.tags->len == DV_MAX_PARTS - 1)
        return dv_fail(err, "a file on a server can have only %d parts; set connector.maxFileSize",
                       DV_MAX_PARTS);
    if (!gather(file, err))
        return false;
    bool any_order =
        file->upload.id && dv_destination_transport(file->destination)->writing->takes_any_order;
    while (any_order && !last) {
        if (reserve_flight(file->destination, file->pending.size)) {
            start_flight(file);
            return true;
        }
        if (file->flights.length == 0)
            break;
        if (!end_flight(file, err))
            return false;
    }
    bool ok = end_flights(file, err) && transmit(file->destination, &file->upload,
                                                 dv_buffer_slice(&file->pending), last, err);
    file->pending.size = 0;
    return ok;
}

static bool write_bytes(dv_sink *sink, dv_slice bytes, dv_error *err)
{
    remote_file *file = (remote_file *)sink;
    while (bytes.size > 0) {
        size_t part = PART_BYTES * (1 + file->upload.tags->len / PARTS_OF_A_SIZE);
        size_t room = part - file->stashed - file->pending.size;
        size_t size = MIN(bytes.size, room);
        dv_buffer_add(&file->pending, bytes.data, size);
        bytes = dv_slice_from(bytes, size);
        if (size == room && !send_pending(file, false, err))
            return false;
    }
    return true;
}

static bool finish(dv_sink *sink, dv_error *err)
{
    return send_pending((remote_file *)sink, true, err);
}

static void abandon(remote_file *file)
{
    dv_error err;
    connection *c = borrow(file->destination, &err);
    if (!c || !c->transport->writing->abandon(c->transport, &file->upload, &err))
        dv_note(file->notes, DV_WARNING,
                "The parts of %s could not be removed (%s); the next unload there removes them",
                file->upload.path, err.text);
    if (c)
        give_back(file->destination, c);
}

static void free_file(dv_sink *sink)
{
    remote_file *file = (remote_file *)sink;
    while (file->flights.length > 0)
        end_flight(file, &(dv_error){0});
    if (file->upload.id)
        abandon(file);
    g_free(file->upload.id);
    g_free(file->upload.path);
    g_ptr_array_unref(file->upload.tags);
    g_array_unref(file->extents);
    dv_buffer_clear(&file->pending);
    g_free(file);
}

dv_sink *dv_remote_sink(dv_destination *destination, const char *path, dv_notes *notes)
{
    remote_file *file = g_new(remote_file, 1);
    *file = (remote_file){
        .sink = {.write = write_bytes, .park = park, .finish = finish, .free = free_file},
        .destination = destination,
        .notes = notes,
        .upload = {.path = g_strdup(path), .tags = g_ptr_array_new_with_free_func(g_free)},
        .extents = g_array_new(false, false, sizeof(dv_stashed)),
    };
    return &file->sink;
}

bool dv_remote_put(dv_destination *destination, const char *path, dv_slice bytes, dv_notes *notes,
                   dv_error *err)
{
    dv_sink *sink = dv_remote_sink(destination, path, notes);
    bool ok = write_bytes(sink, bytes, err) && finish(sink, err);
    free_file(sink);
    return ok;
}
