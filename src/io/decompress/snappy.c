/* Snappy's framing format, which the library leaves to its callers. */
#include <isa-l/crc.h>
#include <snappy-c.h>
#include <stdint.h>

#include "io/decompress/decoder.h"

#define STREAM_HEADER "\xff\x06\0\0sNaPpY"
#define HEADER_BYTES 4
#define CHECKSUM_BYTES 4
#define BLOCK_BYTES 65536

enum {
    CHUNK_COMPRESSED = 0x00,
    CHUNK_PLAIN = 0x01,
    CHUNK_FIRST_SKIPPABLE = 0x80,
};

typedef struct snappy {
    size_t skipping;  /* Bytes of a chunk that holds no data. */
    dv_slice pending; /* Of `block`, not yet handed over. */
    bool begun;
    char block[BLOCK_BYTES];
} snappy;

static void *snappy_start(void)
{
    return g_new0(snappy, 1);
}

static uint32_t little_endian(const char *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT32_FROM_LE(value);
}

/* Returns what is wrong with the chunk, or NULL. */
static const char *decode_chunk(snappy *state, unsigned type, dv_slice chunk)
{
    dv_slice data = dv_slice_from(chunk, CHECKSUM_BYTES);
    size_t size = type == CHUNK_PLAIN ? data.size : BLOCK_BYTES;
    if (type == CHUNK_PLAIN && size <= BLOCK_BYTES)
        memcpy(state->block, data.data, size);
    else if (type == CHUNK_PLAIN ||
             snappy_uncompress(data.data, data.size, state->block, &size) != SNAPPY_OK)
        return "a block is not valid";
    uint32_t crc = ~crc32_iscsi((unsigned char *)state->block, (int)size, UINT32_MAX);
    if (((crc >> 15) | (crc << 17)) + 0xa282ead8U != little_endian(chunk.data))
        return "a checksum is wrong";
    state->pending = (dv_slice){state->block, size};
    return NULL;
}

/* Waits for a whole chunk, which is smaller than the input's buffer. */
static dv_step snappy_step(void *data, dv_flow *flow)
{
    snappy *state = data;
    if (state->pending.size > 0 || state->skipping > 0) {
        size_t made = MIN(state->pending.size, flow->room);
        size_t skipped = MIN(state->skipping, flow->in.size);
        memcpy(flow->out, made ? state->pending.data : state->block, made);
        state->pending = made ? dv_slice_from(state->pending, made) : state->pending;
        state->skipping -= skipped;
        dv_flow_leave(flow, flow->in.size - skipped, flow->room - made);
        return DV_STEP_MORE;
    }
    if (flow->in.size < HEADER_BYTES)
        return DV_STEP_MORE;
    unsigned type = (unsigned char)flow->in.data[0];
    size_t size = little_endian(flow->in.data) >> 8;
    if (type >= CHUNK_FIRST_SKIPPABLE) {
        state->skipping = HEADER_BYTES + size;
        state->begun = true;
        return snappy_step(state, flow);
    }
    if (type > CHUNK_PLAIN || size < CHECKSUM_BYTES ||
        size > CHECKSUM_BYTES + snappy_max_compressed_length(BLOCK_BYTES))
        return dv_flow_damaged(flow, "a header is not valid");
    if (flow->in.size < HEADER_BYTES + size)
        return DV_STEP_MORE;
    flow->damage = decode_chunk(state, type, (dv_slice){flow->in.data + HEADER_BYTES, size});
    flow->in = dv_slice_from(flow->in, HEADER_BYTES + size);
    return flow->damage ? DV_STEP_DAMAGED : DV_STEP_MORE;
}

static bool snappy_may_end(const void *data)
{
    const snappy *state = data;
    return state->begun && state->skipping == 0;
}

const dv_decompressor dv_snappy_decompressor = {
    .start = snappy_start,
    .step = snappy_step,
    .free = g_free,
    .may_end = snappy_may_end,
    .magic = {STREAM_HEADER, sizeof STREAM_HEADER - 1},
};
