/* Reads a remote file: on one connection, or in parallel ranges once the network proves to be the
 * slow part. A broken connection is picked up where it stopped, if the file is still the same. */
#include <inttypes.h>

#include "core/bounds.h"
#include "core/stop.h"
#include "io/remote/remote.h"

#define RANGE_BYTES ((int64_t)(4 * DV_MIB))
#define MAX_CONNECTIONS 16
/* Ranges start once this long has gone in waiting, if that is most of the time so far. */
#define PATIENCE_MICROSECONDS 500000
/* A server sends a file smaller than this at one go, so it cannot change on the way. */
#define RECHECK_BYTES ((int64_t)DV_MIB)

typedef struct part {
    dv_exchange *exchange; /* NULL until it is started, or started again. */
    dv_span span;          /* What has yet to be handed over. */
    int64_t skip;          /* Bytes that a server sent because it ignored the range. */
    size_t taken;          /* Of the exchange's body. */
    bool accepted;
} part;

typedef struct download {
    dv_stream stream;
    dv_remote *remote;
    char *path;
    dv_file_info file; /* What every response must agree with. */
    bool located;      /* `file` is what the transport's `stat` says. */
    bool answered, retried, in_ranges;
    /* The read after a seek asks for no more than it wants, as another seek is likely to follow and
     * a response can be cut short only by dropping its connection. */
    bool after_seek;
    part parts[MAX_CONNECTIONS]; /* In order; the first is being read. */
    size_t part_count, connections;
    int failures; /* Since the last byte that arrived. */
    int64_t started, waited;
} download;

static bool fail_changed(dv_error *err)
{
    return dv_fail(err, "it changed while it was being read, so all that was read from it is "
                        "suspect. Load it when nothing is writing to it");
}

static bool agrees(const dv_file_info *known, const dv_file_info *seen)
{
    return (known->size < 0 || seen->size < 0 || known->size == seen->size) &&
           (!known->version || g_strcmp0(known->version, seen->version) == 0);
}

static bool is_unchanged(const download *d, dv_error *err)
{
    dv_transport *transport = &d->remote->transport;
    g_auto(dv_file_info) now = {0};
    return transport->stat(transport, d->path, &now, err) &&
           ((now.kind == DV_PLAIN_FILE && agrees(&d->file, &now)) || fail_changed(err));
}

static void stop_part(part *p)
{
    dv_exchange_free(p->exchange);
    *p = (part){.span = p->span};
}

/* Servers keep files in blocks, and a range that straddles two costs them both. */
static int64_t range_end(const download *d, int64_t start)
{
    return start + MIN(RANGE_BYTES - start % RANGE_BYTES, d->file.size - start);
}

static void restart_at(download *d, int64_t offset)
{
    for (size_t i = 0; i < d->part_count; i++)
        stop_part(&d->parts[i]);
    d->parts[0] = (part){.span = {offset, -1}};
    if (d->in_ranges)
        d->parts[0].span.end = range_end(d, offset);
    d->part_count = 1;
    d->after_seek = false;
}

static bool start_parts(download *d, dv_error *err)
{
    while (d->in_ranges && !d->after_seek && d->part_count < d->connections) {
        int64_t start = d->parts[d->part_count - 1].span.end;
        if (start == d->file.size)
            break;
        d->parts[d->part_count++] = (part){.span = {start, range_end(d, start)}};
    }
    for (part *p = d->parts; p < d->parts + d->part_count; p++) {
        g_auto(dv_request) request = {0};
        if (p->exchange)
            continue;
        if (!d->remote->request_read(d->remote, d->path, p->span, &request, err))
            return false;
        p->exchange = dv_http_start(d->remote->http, &request);
        p->exchange->backlog = d->in_ranges || d->after_seek ? (size_t)RANGE_BYTES : 1;
    }
    return true;
}

static bool accept_response(download *d, part *p, dv_error *err)
{
    p->accepted = true;
    if (d->remote->spans_in_url)
        return true;
    g_auto(dv_file_info) seen = {0};
    dv_exchange_describe(p->exchange, &seen);
    if (!agrees(&d->file, &seen))
        return fail_changed(err);
    if (!d->answered && !d->located)
        d->file.version = g_steal_pointer(&seen.version);
    if (d->file.size < 0)
        d->file.size = seen.size;
    d->answered = true;
    if (p->exchange->status != DV_HTTP_PARTIAL) {
        p->skip = p->span.start;
        return true;
    }
    /* A server may send less than it is asked for, so the end of a range is not that of the file.
     */
    if (d->file.size < 0)
        return dv_fail(err, "the server sent a part of it, and does not say how long the whole is");
    g_autofree char *range = dv_exchange_header(p->exchange, "Content-Range");
    g_autofree char *expected = g_strdup_printf("bytes %" PRId64 "-", p->span.start);
    return (range && g_str_has_prefix(range, expected)) ||
           dv_fail(err, "the server sent another range than the one asked for");
}

/* `err` says what went wrong with the first part. */
static bool retry(download *d, dv_error *err)
{
    part *p = d->parts;
    if (err->fault != DV_TRANSIENT)
        return false;
    if (p->span.start > 0 && !d->file.version)
        return dv_fail(err,
                       "%s. What was read before is sound, but the server gives no ETag or "
                       "Last-Modified to show that the rest would fit it",
                       err->text);
    stop_part(p);
    d->retried = true;
    if (!dv_http_back_off(d->remote->http, ++d->failures, err))
        return false;
    err->fault = DV_NO_FAULT;
    return !d->remote->spans_in_url || is_unchanged(d, err);
}

/* The first part's exchange is done, and short of its end. */
static bool recover(download *d, dv_error *err)
{
    const dv_exchange *exchange = d->parts[0].exchange;
    if (exchange->status == DV_HTTP_BAD_RANGE)
        return fail_changed(err);
    if (exchange->status && !dv_exchange_is_ok(exchange)) {
        d->remote->refusal(exchange, err);
        err->fault = dv_exchange_is_busy(exchange) ? DV_TRANSIENT : DV_FATAL;
    } else if (exchange->failure.fault) {
        *err = exchange->failure;
    } else {
        dv_fail_as(err, DV_TRANSIENT, "the server sent less than the whole file");
    }
    return retry(d, err);
}

static int64_t end_of(const download *d, const part *p)
{
    return p->span.end >= 0 ? p->span.end : d->file.size >= 0 ? d->file.size : INT64_MAX;
}

static size_t take_buffered(part *p, char *into, size_t room)
{
    dv_buffer *body = &p->exchange->body;
    size_t skipped = (size_t)MIN(p->skip, (int64_t)(body->size - p->taken));
    p->skip -= (int64_t)skipped;
    p->taken += skipped;
    size_t size = MIN(room, body->size - p->taken);
    if (size > 0)
        memcpy(into, body->data + p->taken, size);
    p->taken += size;
    if (p->taken == body->size)
        p->taken = body->size = 0;
    return size;
}

/* Returns how much came straight into the caller's memory. */
static size_t pump(download *d, char *into, size_t room, int milliseconds)
{
    part *p = d->parts;
    room = p->accepted && p->skip == 0 ? room : 0;
    p->exchange->sink = into;
    p->exchange->sink_room = room;
    dv_exchange_resume(p->exchange);
    dv_http_pump(d->remote->http, milliseconds);
    size_t size = room - p->exchange->sink_room;
    p->exchange->sink_room = 0;
    return size;
}

static size_t receive(download *d, char *into, size_t room)
{
    size_t size = pump(d, into, room, 0);
    if (size > 0 || d->parts[0].exchange->done || d->parts[0].exchange->body.size > 0)
        return size;
    int64_t before = g_get_monotonic_time();
    size = pump(d, into, room, DV_IDLE_MILLISECONDS);
    d->waited += g_get_monotonic_time() - before;
    return size;
}

static ssize_t hand_over(download *d, size_t size)
{
    int64_t offset = d->parts[0].span.start += (int64_t)size;
    d->failures = 0;
    if (!d->in_ranges && !d->after_seek && d->connections > 1 &&
        d->waited > PATIENCE_MICROSECONDS &&
        d->waited > (g_get_monotonic_time() - d->started) / 2 &&
        d->file.size - offset > 2 * RANGE_BYTES) {
        d->in_ranges = true;
        restart_at(d, offset);
    }
    return (ssize_t)size;
}

static bool is_complete(const download *d, const part *p)
{
    const dv_exchange *exchange = p->exchange;
    if (d->file.size >= 0)
        return p->span.start >= end_of(d, p);
    return p->accepted && exchange->done && !exchange->failure.fault && exchange->body.size == 0;
}

/* Returns false after the last part. */
static bool next_part(download *d)
{
    int64_t offset = d->parts[0].span.start;
    if (offset >= d->file.size)
        return false;
    if (d->part_count == 1) {
        restart_at(d, offset);
    } else {
        stop_part(d->parts);
        memmove(d->parts, d->parts + 1, --d->part_count * sizeof(part));
    }
    return true;
}

static ssize_t finish(download *d, dv_error *err)
{
    restart_at(d, d->parts[0].span.start);
    bool may_have_changed =
        d->located && (d->retried || d->file.size > RECHECK_BYTES || d->remote->spans_in_url);
    return !may_have_changed || is_unchanged(d, err) ? 0 : DV_READ_FAILED;
}

static ssize_t download_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    download *d = (download *)stream;
    part *p = d->parts;
    int64_t deadline = g_get_monotonic_time() + DV_IDLE_MILLISECONDS * G_TIME_SPAN_MILLISECOND;
    if (d->after_seek && p->span.end < 0)
        p->span.end = MIN(p->span.start + (int64_t)room, d->file.size);
    while (dv_keep_going(err)) {
        if (is_complete(d, p)) {
            if (!next_part(d))
                return finish(d, err);
            continue;
        }
        if (!start_parts(d, err) ||
            (!p->accepted && dv_exchange_is_ok(p->exchange) && !accept_response(d, p, err)))
            break;
        size_t wanted = (size_t)MIN((int64_t)room, end_of(d, p) - p->span.start);
        size_t size = p->accepted ? take_buffered(p, into, wanted) : 0;
        if (size == 0 && !p->exchange->done)
            size = receive(d, into, wanted);
        else if (size == 0 && !is_complete(d, p) && !recover(d, err))
            break;
        if (size > 0)
            return hand_over(d, size);
        if (g_get_monotonic_time() >= deadline)
            return DV_READ_IDLE;
    }
    return DV_READ_FAILED;
}

static void download_seek(dv_stream *stream, int64_t offset)
{
    download *d = (download *)stream;
    restart_at(d, offset);
    d->parts[0].span.end = -1;
    d->after_seek = true;
}

static void download_close(dv_stream *stream)
{
    download *d = (download *)stream;
    restart_at(d, 0);
    dv_file_info_clear(&d->file);
    g_free(d->path);
    g_free(d);
}

dv_stream *dv_download(dv_transport *transport, const char *path, const dv_file_info *entry,
                       dv_error *err)
{
    dv_remote *remote = (dv_remote *)transport;
    g_auto(dv_file_info) found = {0};
    if (entry->kind == DV_NO_FILE && remote->spans_in_url) {
        if (!transport->stat(transport, path, &found, err))
            return NULL;
        entry = &found;
    }
    bool located = entry->kind == DV_PLAIN_FILE;
    download *d = g_new(download, 1);
    *d = (download){
        .stream = {download_read, located ? download_seek : NULL, download_close, entry->size},
        .remote = remote,
        .path = g_strdup(path),
        .file = {.size = located ? entry->size : -1,
                 .version = located ? g_strdup(entry->version) : NULL},
        .located = located,
        .connections = 1,
        .started = g_get_monotonic_time(),
    };
    if (d->file.version && remote->settings)
        d->connections = (size_t)dv_setting_integer(remote->settings, "remote.connections");
    restart_at(d, 0);
    return &d->stream;
}
