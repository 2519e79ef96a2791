#include "io/stream.h"

#include "core/bounds.h"

#define FEED_BYTES (128 * DV_KIB)
#define DIRECT_READ_BYTES (4 * DV_KIB)
/* A tar header, and the longest signature of a compression. */
#define PEEK_BYTES 512
#define SIGNATURE_BYTES 13

void dv_stream_close(dv_stream *stream)
{
    if (stream)
        stream->close(stream);
}

ssize_t dv_stream_wait(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    ssize_t size;
    do
        size = stream->read(stream, into, room, err);
    while (size == DV_READ_IDLE);
    return size;
}

bool dv_stream_slurp(dv_stream *stream, size_t limit, dv_buffer *out, dv_error *err)
{
    for (size_t total = 0; total <= limit;) {
        ssize_t size = dv_stream_wait(stream, dv_buffer_reserve(out, FEED_BYTES), FEED_BYTES, err);
        if (size <= 0)
            return size == 0;
        out->size += (size_t)size;
        total += (size_t)size;
    }
    return dv_fail(err, "it is larger than the limit of %zu bytes", limit);
}

static ssize_t read_from(dv_feed *feed, char *into, size_t room, dv_error *err)
{
    ssize_t size = feed->at_end ? 0 : feed->from->read(feed->from, into, room, err);
    feed->at_end = size == 0;
    return size;
}

ssize_t dv_feed_fill(dv_feed *feed, dv_error *err)
{
    size_t kept = feed->ahead.size;
    feed->ahead.data = memmove(feed->buffer, feed->ahead.data, kept);
    ssize_t size = read_from(feed, feed->buffer + kept, feed->capacity - kept, err);
    if (size > 0)
        feed->ahead.size += (size_t)size;
    return size;
}

bool dv_feed_peek(dv_feed *feed, dv_error *err)
{
    while (feed->ahead.size < PEEK_BYTES && !feed->at_end) {
        ssize_t size = dv_feed_fill(feed, err);
        if (size == DV_READ_FAILED)
            return false;
        /* A pipe that pauses must not hold up the lines that it has sent. */
        if (size == DV_READ_IDLE && (feed->ahead.size >= SIGNATURE_BYTES ||
                                     memchr(feed->ahead.data, '\n', feed->ahead.size)))
            break;
    }
    return true;
}

static ssize_t feed_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    dv_feed *feed = (dv_feed *)stream;
    if (feed->ahead.size == 0) {
        if (room >= DIRECT_READ_BYTES)
            return read_from(feed, into, room, err);
        ssize_t size = dv_feed_fill(feed, err);
        if (size <= 0)
            return size;
    }
    size_t size = MIN(room, feed->ahead.size);
    memcpy(into, feed->ahead.data, size);
    dv_feed_consume(feed, size);
    return (ssize_t)size;
}

static void feed_seek(dv_stream *stream, int64_t offset)
{
    dv_feed *feed = (dv_feed *)stream;
    feed->ahead.size = 0;
    feed->at_end = false;
    feed->from->seek(feed->from, offset);
}

static void feed_close(dv_stream *stream)
{
    dv_feed_free((dv_feed *)stream);
}

dv_feed *dv_feed_new(dv_stream *from)
{
    dv_feed *feed = g_malloc(sizeof *feed + FEED_BYTES + DV_PADDING);
    *feed = (dv_feed){
        .stream = {feed_read, from->seek ? feed_seek : NULL, feed_close, from->size},
        .from = from,
        .ahead = {feed->buffer, 0},
        .capacity = FEED_BYTES,
    };
    return feed;
}

void dv_feed_free(dv_feed *feed)
{
    if (feed)
        dv_stream_close(feed->from);
    g_free(feed);
}
