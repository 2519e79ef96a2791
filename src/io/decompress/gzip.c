/* gzip on ISA-L, which inflates more than twice as fast as zlib. */
#include <isa-l/igzip_lib.h>

#include "io/decompress/decoder.h"

typedef struct gzip {
    struct inflate_state inflater;
    struct isal_gzip_header header; /* Kept here, as isal_inflate forgets it between calls. */
    bool in_body;
} gzip;

static void *gzip_start(void)
{
    gzip *state = g_new(gzip, 1);
    isal_inflate_init(&state->inflater);
    state->inflater.crc_flag = ISAL_GZIP_NO_HDR_VER;
    state->header = (struct isal_gzip_header){0};
    state->in_body = false;
    return state;
}

static dv_step gzip_step(void *data, dv_flow *flow)
{
    gzip *state = data;
    struct inflate_state *inflater = &state->inflater;
    inflater->next_in = (uint8_t *)flow->in.data;
    inflater->avail_in = (uint32_t)flow->in.size;
    inflater->next_out = (uint8_t *)flow->out;
    inflater->avail_out = (uint32_t)flow->room;
    if (!state->in_body) {
        if (inflater->block_state == ISAL_BLOCK_NEW_HDR && inflater->tmp_in_size == 0 &&
            flow->in.size > 0 && flow->in.data[0] != '\x1f')
            return dv_flow_damaged(flow, "other bytes follow its end");
        int status = isal_read_gzip_header(inflater, &state->header);
        if (status < 0)
            return dv_flow_damaged(flow, "a header is not valid");
        state->in_body = status == ISAL_DECOMP_OK;
    }
    int status = state->in_body ? isal_inflate(inflater) : ISAL_DECOMP_OK;
    dv_flow_leave(flow, inflater->avail_in, inflater->avail_out);
    if (status < 0)
        return dv_flow_damaged(flow, status == ISAL_INCORRECT_CHECKSUM ? "its checksum is wrong"
                                                                       : "a block is not valid");
    return inflater->block_state == ISAL_BLOCK_FINISH ? DV_STEP_END : DV_STEP_MORE;
}

const dv_decompressor dv_gzip_decompressor = {
    .start = gzip_start,
    .step = gzip_step,
    .free = g_free,
    .magic = {"\x1f\x8b", 2},
};
