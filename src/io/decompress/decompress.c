#include "io/decompress/decompress.h"

#include "core/bounds.h"
#include "core/stop.h"
#include "io/archive.h"
#include "io/decompress/decoder.h"

#define MAX_WINDOW (1024 * DV_MIB)

static const dv_decompressor *const decompressors[DV_COMPRESSION_COUNT] = {
    [DV_GZIP] = &dv_gzip_decompressor,     [DV_BZIP2] = &dv_bzip2_decompressor,
    [DV_XZ] = &dv_xz_decompressor,         [DV_ZSTD] = &dv_zstd_decompressor,
    [DV_LZ4] = &dv_lz4_decompressor,       [DV_SNAPPY] = &dv_snappy_decompressor,
    [DV_DEFLATE] = &dv_zlib_decompressor,  [DV_LZMA] = &dv_lzma_decompressor,
    [DV_BROTLI] = &dv_brotli_decompressor, [DV_DEFLATE64] = &dv_deflate64_decompressor,
};

typedef struct expander {
    dv_stream stream;
    dv_feed *from;
    const dv_decompressor *decompressor;
    const char *name;
    void *member; /* NULL between members. */
    bool begun;
} expander;

bool dv_fail_cut_off(dv_error *err, const char *format)
{
    return dv_fail(err,
                   "the %s data is cut off. If the file is shorter than its original, what was "
                   "read is sound; if not, it is damaged and all of that is in question. Get the "
                   "whole file",
                   format);
}

bool dv_fail_damaged(dv_error *err, const char *format, const char *reason)
{
    return dv_fail(err,
                   "the %s data is damaged (%s), so all that was read from this file is suspect. "
                   "Get a good copy",
                   format, reason);
}

bool dv_fail_not_compressed(dv_error *err, const char *format)
{
    return dv_fail(err,
                   "it does not start as %s data does; if it is not damaged, set "
                   "connector.compression to what it has, or to none",
                   format);
}

/* Returns whether a member starts here. Zeros can pad a member, if none can start with one. */
static bool start_member(expander *e)
{
    dv_feed *from = e->from;
    while (e->begun && e->decompressor->magic.size > 0 && from->ahead.size > 0 &&
           from->ahead.data[0] == 0)
        dv_feed_consume(from, 1);
    if (e->begun && from->ahead.size == 0)
        return false;
    e->member = e->decompressor->start();
    e->begun = true;
    return true;
}

static bool starts_well(const expander *e)
{
    dv_slice magic = e->decompressor->magic;
    magic.size = MIN(magic.size, e->from->ahead.size);
    return dv_slice_starts_with(e->from->ahead, magic);
}

/* Decodes what it can of the bytes at hand. */
static bool advance(expander *e, dv_flow *flow, dv_error *err)
{
    if (!e->begun && !starts_well(e))
        return dv_fail_not_compressed(err, e->name);
    while (flow->room > 0 && (e->member || start_member(e))) {
        dv_flow before = *flow;
        flow->in = before.in = e->from->ahead;
        dv_step step = e->decompressor->step(e->member, flow);
        e->from->ahead = flow->in;
        if (step == DV_STEP_DAMAGED)
            return dv_fail_damaged(err, e->name, flow->damage);
        if (step == DV_STEP_END)
            g_clear_pointer(&e->member, e->decompressor->free);
        else if (flow->in.size == before.in.size && flow->room == before.room)
            break;
    }
    return true;
}

static ssize_t expander_read(dv_stream *stream, char *into, size_t room, dv_error *err)
{
    expander *e = (expander *)stream;
    dv_flow flow = {.room = MIN(room, MAX_WINDOW)};
    flow.out = into;
    while (advance(e, &flow, err)) {
        if (flow.out > into)
            return flow.out - into;
        if (e->from->at_end) {
            const dv_decompressor *format = e->decompressor;
            bool whole = !e->member || (format->may_end && e->from->ahead.size == 0 &&
                                        format->may_end(e->member));
            return whole || dv_fail_cut_off(err, e->name) ? 0 : DV_READ_FAILED;
        }
        ssize_t size = dv_keep_going(err) ? dv_feed_fill(e->from, err) : DV_READ_FAILED;
        if (size < 0)
            return size;
    }
    return DV_READ_FAILED;
}

static void expander_close(dv_stream *stream)
{
    expander *e = (expander *)stream;
    g_clear_pointer(&e->member, e->decompressor->free);
    g_free(e);
}

dv_stream *dv_decompress(dv_feed *from, dv_compression compression)
{
    if (compression == DV_COMPRESS)
        return dv_uncompress(from);
    expander *e = g_new(expander, 1);
    *e = (expander){
        .stream = {.read = expander_read, .close = expander_close},
        .from = from,
        .decompressor = decompressors[compression],
        .name = dv_compression_names[compression],
    };
    return &e->stream;
}
