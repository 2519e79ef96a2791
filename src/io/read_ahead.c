#include "io/read_ahead.h"

#include "core/bounds.h"
#include "core/thread.h"

#define BLOCK_BYTES (256 * DV_KIB)
#define UNTHREADED_BYTES DV_MIB

enum {
    BLOCKS = 16
};

typedef struct block {
    ssize_t size; /* As a read returns it. */
    char bytes[BLOCK_BYTES + DV_PADDING];
} block;

typedef struct read_ahead {
    dv_stream stream;
    dv_stream *from;
    size_t unthreaded; /* Bytes read before the thread was started. */
    block *ring;       /* NULL until then. */
    pthread_t thread;
    size_t offset; /* In the block that is being emptied. */
    dv_error failure;

    pthread_mutex_t lock; /* For all that follows. */
    pthread_cond_t changed;
    uint64_t filled, emptied;
    bool closing;
} read_ahead;

static void count_block(read_ahead *self, uint64_t *count)
{
    pthread_mutex_lock(&self->lock);
    ++*count;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->changed);
}

/* NULL once the stream is being closed. */
static block *wait_for_empty(read_ahead *self)
{
    pthread_mutex_lock(&self->lock);
    while (!self->closing && self->filled - self->emptied == BLOCKS)
        pthread_cond_wait(&self->changed, &self->lock);
    block *next = self->closing ? NULL : &self->ring[self->filled % BLOCKS];
    pthread_mutex_unlock(&self->lock);
    return next;
}

static const block *wait_for_full(read_ahead *self)
{
    pthread_mutex_lock(&self->lock);
    while (self->filled == self->emptied)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    return &self->ring[self->emptied % BLOCKS];
}

static void *fill_blocks(void *argument)
{
    read_ahead *self = argument;
    block *next;
    for (bool more = true; more && (next = wait_for_empty(self));) {
        next->size = dv_stream_wait(self->from, next->bytes, BLOCK_BYTES, &self->failure);
        more = next->size > 0;
        count_block(self, &self->filled);
    }
    return NULL;
}

static ssize_t ahead_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    read_ahead *self = (read_ahead *)stream;
    if (self->unthreaded < UNTHREADED_BYTES) {
        ssize_t size = self->from->read(self->from, into, room, err);
        self->unthreaded += (size_t)MAX(size, 0);
        return size;
    }
    if (!self->ring) {
        self->ring = g_new(block, BLOCKS);
        self->thread = dv_thread_start(fill_blocks, self);
    }
    const block *full = wait_for_full(self);
    if (full->size == DV_READ_FAILED)
        *err = self->failure;
    if (full->size <= 0)
        return full->size;
    size_t size = MIN(room, (size_t)full->size - self->offset);
    memcpy(into, full->bytes + self->offset, size);
    self->offset = (self->offset + size) % (size_t)full->size;
    if (self->offset == 0)
        count_block(self, &self->emptied);
    return (ssize_t)size;
}

static void ahead_close(dv_stream *stream)
{
    read_ahead *self = (read_ahead *)stream;
    if (self->ring) {
        pthread_mutex_lock(&self->lock);
        self->closing = true;
        pthread_mutex_unlock(&self->lock);
        pthread_cond_signal(&self->changed);
        pthread_join(self->thread, NULL);
    }
    dv_stream_close(self->from);
    g_free(self->ring);
    g_free(self);
}

dv_stream *dv_read_ahead(dv_stream *from)
{
    read_ahead *self = g_new(read_ahead, 1);
    *self = (read_ahead){.stream = {.read = ahead_read, .close = ahead_close},
                         .from = from,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    return &self->stream;
}
