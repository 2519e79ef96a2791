/* The compressions whose libraries do all the work. */
#define ZLIB_CONST

#include <brotli/decode.h>
#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "core/bounds.h"
#include "io/decompress/decoder.h"

/* Twice what the highest presets need, so that a header cannot claim gigabytes. */
#define LZMA_MEMORY_LIMIT (130 * DV_MIB)

static void require(bool allocated)
{
    if (!allocated)
        g_error("out of memory");
}

static void *zlib_start(void)
{
    z_stream *state = g_new0(z_stream, 1);
    require(inflateInit(state) == Z_OK);
    return state;
}

static dv_step zlib_step(void *data, dv_flow *flow)
{
    z_stream *state = data;
    state->next_in = (const Bytef *)flow->in.data;
    state->avail_in = (uInt)flow->in.size;
    state->next_out = (Bytef *)flow->out;
    state->avail_out = (uInt)flow->room;
    int status = inflate(state, Z_NO_FLUSH);
    dv_flow_leave(flow, state->avail_in, state->avail_out);
    if (status == Z_OK || status == Z_BUF_ERROR)
        return DV_STEP_MORE;
    return status == Z_STREAM_END ? DV_STEP_END
                                  : dv_flow_damaged(flow, state->msg ? state->msg : zError(status));
}

static void zlib_free(void *state)
{
    inflateEnd(state);
    g_free(state);
}

const dv_decompressor dv_zlib_decompressor = {
    .start = zlib_start,
    .step = zlib_step,
    .free = zlib_free,
};

static void *bzip2_start(void)
{
    bz_stream *state = g_new0(bz_stream, 1);
    require(BZ2_bzDecompressInit(state, 0, 0) == BZ_OK);
    return state;
}

static dv_step bzip2_step(void *data, dv_flow *flow)
{
    bz_stream *state = data;
    state->next_in = (char *)flow->in.data;
    state->avail_in = (unsigned)flow->in.size;
    state->next_out = flow->out;
    state->avail_out = (unsigned)flow->room;
    int status = BZ2_bzDecompress(state);
    dv_flow_leave(flow, state->avail_in, state->avail_out);
    if (status == BZ_OK)
        return DV_STEP_MORE;
    return status == BZ_STREAM_END ? DV_STEP_END
                                   : dv_flow_damaged(flow, "a block or its checksum is not valid");
}

static void bzip2_free(void *state)
{
    BZ2_bzDecompressEnd(state);
    g_free(state);
}

const dv_decompressor dv_bzip2_decompressor = {
    .start = bzip2_start,
    .step = bzip2_step,
    .free = bzip2_free,
    .magic = {"BZh", 3},
};

static void *xz_start(void)
{
    lzma_stream *state = g_new0(lzma_stream, 1);
    require(lzma_stream_decoder(state, LZMA_MEMORY_LIMIT, 0) == LZMA_OK);
    return state;
}

static void *lzma_start(void)
{
    lzma_stream *state = g_new0(lzma_stream, 1);
    require(lzma_alone_decoder(state, LZMA_MEMORY_LIMIT) == LZMA_OK);
    return state;
}

static dv_step xz_step(void *data, dv_flow *flow)
{
    lzma_stream *state = data;
    state->next_in = (const uint8_t *)flow->in.data;
    state->avail_in = flow->in.size;
    state->next_out = (uint8_t *)flow->out;
    state->avail_out = flow->room;
    lzma_ret status = lzma_code(state, LZMA_RUN);
    dv_flow_leave(flow, state->avail_in, state->avail_out);
    if (status == LZMA_OK || status == LZMA_BUF_ERROR)
        return DV_STEP_MORE;
    if (status == LZMA_MEMLIMIT_ERROR)
        return dv_flow_damaged(flow, "or its dictionary is above the limit of 128 MiB");
    return status == LZMA_STREAM_END
               ? DV_STEP_END
               : dv_flow_damaged(flow, "a block or its checksum is not valid");
}

static void xz_free(void *state)
{
    lzma_end(state);
    g_free(state);
}

const dv_decompressor dv_xz_decompressor = {
    .start = xz_start,
    .step = xz_step,
    .free = xz_free,
    .magic = {"\3757zXZ", 5},
};

const dv_decompressor dv_lzma_decompressor = {
    .start = lzma_start,
    .step = xz_step,
    .free = xz_free,
};

static void *zstd_start(void)
{
    ZSTD_DCtx *state = ZSTD_createDCtx();
    require(state);
    return state;
}

static dv_step zstd_step(void *state, dv_flow *flow)
{
    ZSTD_inBuffer in = {flow->in.data, flow->in.size, 0};
    ZSTD_outBuffer out = {flow->out, flow->room, 0};
    size_t status = ZSTD_decompressStream(state, &out, &in);
    dv_flow_leave(flow, in.size - in.pos, out.size - out.pos);
    if (ZSTD_isError(status))
        return dv_flow_damaged(flow, ZSTD_getErrorName(status));
    return status == 0 ? DV_STEP_END : DV_STEP_MORE;
}

static void zstd_free(void *state)
{
    ZSTD_freeDCtx(state);
}

const dv_decompressor dv_zstd_decompressor = {
    .start = zstd_start,
    .step = zstd_step,
    .free = zstd_free,
};

static void *lz4_start(void)
{
    LZ4F_dctx *state;
    require(!LZ4F_isError(LZ4F_createDecompressionContext(&state, LZ4F_VERSION)));
    return state;
}

static dv_step lz4_step(void *state, dv_flow *flow)
{
    size_t used = flow->in.size;
    size_t made = flow->room;
    size_t status = LZ4F_decompress(state, flow->out, &made, flow->in.data, &used, NULL);
    if (LZ4F_isError(status))
        return dv_flow_damaged(flow, LZ4F_getErrorName(status));
    dv_flow_leave(flow, flow->in.size - used, flow->room - made);
    return status == 0 ? DV_STEP_END : DV_STEP_MORE;
}

static void lz4_free(void *state)
{
    LZ4F_freeDecompressionContext(state);
}

const dv_decompressor dv_lz4_decompressor = {
    .start = lz4_start,
    .step = lz4_step,
    .free = lz4_free,
};

static void *brotli_start(void)
{
    BrotliDecoderState *state = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    require(state);
    return state;
}

static dv_step brotli_step(void *state, dv_flow *flow)
{
    BrotliDecoderResult status =
        BrotliDecoderDecompressStream(state, &flow->in.size, (const uint8_t **)&flow->in.data,
                                      &flow->room, (uint8_t **)&flow->out, NULL);
    if (status == BROTLI_DECODER_RESULT_ERROR)
        return dv_flow_damaged(flow, "a block is not valid");
    return status == BROTLI_DECODER_RESULT_SUCCESS ? DV_STEP_END : DV_STEP_MORE;
}

static void brotli_free(void *state)
{
    BrotliDecoderDestroyInstance(state);
}

const dv_decompressor dv_brotli_decompressor = {
    .start = brotli_start,
    .step = brotli_step,
    .free = brotli_free,
};
