/* Bytes that are read in order. Streams stack: a file, its decompression, its decoding. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "core/buffer.h"
#include "core/error.h"

enum {
    DV_READ_FAILED = -1,
    DV_READ_IDLE = -2
};

/* How long a read waits for a pipe or a server before it returns DV_READ_IDLE. */
#define DV_IDLE_MILLISECONDS 100

/* The first member of each kind of stream. */
typedef struct dv_stream {
    /* As dv_input_read. Never called again after it returns 0 or fails, except after a seek. */
    ssize_t (*read)(struct dv_stream *stream, char *into, size_t room, dv_error *err);
    /* The next read starts at `offset`. NULL where that cannot be done. */
    void (*seek)(struct dv_stream *stream, int64_t offset);
    /* Frees the stream, but not the one that it reads from. */
    void (*close)(struct dv_stream *stream);
    int64_t size; /* Where it can seek. */
} dv_stream;

/* Accepts NULL. */
void dv_stream_close(dv_stream *stream);
/* Reads, waiting for as long as it takes. */
ssize_t dv_stream_wait(dv_stream *stream, char *into, size_t room, dv_error *err);
/* Appends all that is left, and fails if that is more than `limit`. */
bool dv_stream_slurp(dv_stream *stream, size_t limit, dv_buffer *out, dv_error *err);

/* A stream whose next bytes can be looked at. Large reads bypass its buffer. */
typedef struct dv_feed {
    dv_stream stream;
    dv_stream *from;
    dv_slice ahead; /* Read but not consumed. Its user may drop bytes from the front. */
    bool at_end;    /* Nothing follows `ahead`. */
    size_t capacity;
    char buffer[];
} dv_feed;

/* Owns `from`, and closes it. */
dv_feed *dv_feed_new(dv_stream *from);
void dv_feed_free(dv_feed *feed);
/* Reads more into `ahead`, which must not be full. Returns what a read does. */
ssize_t dv_feed_fill(dv_feed *feed, dv_error *err);
/* Waits for enough of the first bytes to tell what the stream holds. */
bool dv_feed_peek(dv_feed *feed, dv_error *err);

static inline ssize_t dv_feed_read(dv_feed *feed, char *into, size_t room, dv_error *err)
{
    return feed->stream.read(&feed->stream, into, room, err);
}

static inline void dv_feed_consume(dv_feed *feed, size_t size)
{
    feed->ahead = dv_slice_from(feed->ahead, size);
}
