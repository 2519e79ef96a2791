/* A file has an Arrow program to itself from its first row to its last. Partitions are too many
 * for that, so the rows of a file that was parked wait in a temporary file until it is finished. */
#include "connector/columnar/sink.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "connector/columnar/helper.h"
#include "core/bounds.h"
#include "io/compression.h"
#include "io/output/outfile.h"
#include "io/output/stash.h"

struct dv_columnar_writers {
    dv_buffer request; /* Of DV_MESSAGE_WRITE. */
    sem_t turns;       /* At finishing a file whose rows have waited. */
    pthread_mutex_t lock;
    GQueue idle;
    dv_stash stash;
};

typedef struct folding {
    dv_sink sink;
    dv_columnar_writers *writers;
    dv_sink *file;
    dv_helper *helper;
    GArray *waiting; /* Of dv_stashed; NULL unless it was parked before its first row. */
    dv_buffer bytes;
    bool done;
} folding;

/* As Arrow names it, or NULL where the format has no such compression. */
static const char *compression_within(dv_columnar_format format, dv_compression compression)
{
    switch (compression) {
    case DV_COMPRESSION_NONE:
        return "uncompressed";
    case DV_COMPRESSION_AUTO:
    case DV_SNAPPY:
        return "snappy";
    case DV_GZIP:
    case DV_DEFLATE:
        return "gzip";
    case DV_ZSTD:
        return "zstd";
    case DV_LZ4:
        return "lz4_raw";
    case DV_BROTLI:
        return format == DV_PARQUET ? "brotli" : NULL;
    default:
        return NULL;
    }
}

dv_columnar_writers *dv_columnar_writers_new(dv_columnar_format format, const dv_settings *settings,
                                             const dv_rows_heading *heading, dv_error *err)
{
    dv_compression compression = (dv_compression)MAX(dv_setting_choice(settings, "compression"), 0);
    const char *within = compression_within(format, compression);
    if (!within) {
        dv_fail(err, "%s has no %s; set connector.compression to snappy, zstd, gzip, lz4 or none",
                format == DV_ORC ? "ORC" : "Parquet", dv_compression_names[compression]);
        return NULL;
    }
    dv_helper *first = dv_helper_start(err);
    if (!first)
        return NULL;
    dv_file_request request = {
        .format = format,
        .size = dv_setting_integer(settings, format == DV_ORC ? "stripeSize" : "rowGroupSize")};
    g_strlcpy(request.compression, within, sizeof request.compression);
    dv_columnar_writers *writers = g_new0(dv_columnar_writers, 1);
    dv_buffer_add(&writers->request, &request, sizeof request);
    dv_rows_put_heading(&writers->request, heading);
    sem_init(&writers->turns, 0, DV_FOLDED_AT_ONCE);
    pthread_mutex_init(&writers->lock, NULL);
    g_queue_push_head(&writers->idle, first);
    dv_stash_init(&writers->stash);
    return writers;
}

void dv_columnar_writers_free(dv_columnar_writers *writers)
{
    if (!writers)
        return;
    g_queue_clear_full(&writers->idle, (GDestroyNotify)dv_helper_free);
    dv_stash_clear(&writers->stash);
    pthread_mutex_destroy(&writers->lock);
    sem_destroy(&writers->turns);
    dv_buffer_clear(&writers->request);
    g_free(writers);
}

static bool take_reply(void *data, dv_error *err)
{
    folding *self = data;
    dv_message reply;
    if (!dv_helper_receive(self->helper, &reply, err) ||
        !dv_helper_read_all(self->helper, &self->bytes, err))
        return false;
    self->done = reply.kind == DV_MESSAGE_DONE;
    return self->done || self->file->write(self->file, dv_buffer_slice(&self->bytes), err);
}

static bool send_request(folding *self, dv_message_kind kind, dv_slice body, dv_error *err)
{
    dv_columnar_writers *writers = self->writers;
    if (!self->helper) {
        pthread_mutex_lock(&writers->lock);
        self->helper = g_queue_pop_head(&writers->idle);
        pthread_mutex_unlock(&writers->lock);
        if ((!self->helper && !(self->helper = dv_helper_start(err))) ||
            !dv_helper_tell(self->helper, DV_MESSAGE_WRITE, dv_buffer_slice(&writers->request),
                            err))
            return false;
    }
    return dv_helper_send(self->helper, kind, body, -1, take_reply, self, err);
}

static bool write_records(dv_sink *sink, dv_slice records, dv_error *err)
{
    folding *self = (folding *)sink;
    return self->waiting ? dv_stash_add(&self->writers->stash, records, self->waiting, err)
                         : send_request(self, DV_MESSAGE_ROWS, records, err);
}

static bool park(dv_sink *sink, G_GNUC_UNUSED dv_error *err)
{
    folding *self = (folding *)sink;
    if (!self->helper && !self->waiting)
        self->waiting = g_array_new(FALSE, FALSE, sizeof(dv_stashed));
    return true;
}

/* In pieces of whole records, so that neither program holds an extent whole. */
static bool send_extent(folding *self, dv_stashed rest, dv_buffer *room, dv_error *err)
{
    const dv_stash *stash = &self->writers->stash;
    for (size_t wanted = DV_MIB; rest.size > 0;) {
        size_t size = MIN(wanted, rest.size), whole = 0;
        char *bytes = dv_buffer_reserve(room, size);
        if (!dv_stash_read(stash, (dv_stashed){rest.offset, size}, bytes, err))
            return false;
        while (size - whole >= 4 && dv_rows_u32(bytes + whole) <= size - whole)
            whole += dv_rows_u32(bytes + whole);
        wanted = whole > 0 ? DV_MIB : dv_rows_u32(bytes);
        if (!send_request(self, DV_MESSAGE_ROWS, (dv_slice){bytes, whole}, err))
            return false;
        dv_stash_drop(stash, (dv_stashed){rest.offset, whole});
        rest = (dv_stashed){rest.offset + (off_t)whole, rest.size - whole};
    }
    return true;
}

static bool complete(folding *self, dv_error *err)
{
    dv_buffer room = {0};
    bool ok = true;
    for (guint i = 0; ok && self->waiting && i < self->waiting->len; i++)
        ok = send_extent(self, g_array_index(self->waiting, dv_stashed, i), &room, err);
    dv_buffer_clear(&room);
    ok = ok && send_request(self, DV_MESSAGE_FINISH, dv_slice_of(""), err);
    while (ok && !self->done)
        ok = take_reply(self, err);
    if (ok && dv_helper_close_file(self->helper)) {
        pthread_mutex_lock(&self->writers->lock);
        g_queue_push_head(&self->writers->idle, g_steal_pointer(&self->helper));
        pthread_mutex_unlock(&self->writers->lock);
    }
    return ok;
}

static bool finish(dv_sink *sink, dv_error *err)
{
    folding *self = (folding *)sink;
    if (!self->waiting)
        return complete(self, err);
    while (sem_wait(&self->writers->turns) != 0 && errno == EINTR)
        continue;
    bool ok = complete(self, err);
    sem_post(&self->writers->turns);
    return ok;
}

static void free_folding(dv_sink *sink)
{
    folding *self = (folding *)sink;
    dv_helper_free(self->helper);
    if (self->waiting)
        g_array_unref(self->waiting);
    dv_buffer_clear(&self->bytes);
    g_free(self);
}

dv_sink *dv_columnar_sink(dv_columnar_writers *writers, dv_sink *file)
{
    folding *self = g_new(folding, 1);
    *self =
        (folding){{write_records, park, finish, free_folding}, .writers = writers, .file = file};
    return &self->sink;
}
