/* What each compression provides: the decoding of one member, a step at a time. */
#pragma once

#include <glib.h>

#include "core/slice.h"

/* A step moves both windows past what it used. Neither is larger than 1 GiB. */
typedef struct dv_flow {
    dv_slice in;
    char *out;
    size_t room;
    const char *damage; /* Set by a step that returns DV_STEP_DAMAGED. */
} dv_flow;

typedef enum dv_step {
    DV_STEP_MORE, /* It needs more input, or more room. */
    DV_STEP_END,  /* The member is whole, and its checksum has passed. */
    DV_STEP_DAMAGED,
} dv_step;

typedef struct dv_decompressor {
    void *(*start)(void);
    dv_step (*step)(void *state, dv_flow *flow);
    void (*free)(void *state);
    /* For a format with no mark at its end: whether it may end here. Otherwise NULL. */
    bool (*may_end)(const void *state);
    dv_slice magic; /* What the first member must start with. May be empty. */
} dv_decompressor;

static inline void dv_flow_leave(dv_flow *flow, size_t unread, size_t room)
{
    flow->in = dv_slice_from(flow->in, flow->in.size - unread);
    flow->out += flow->room - room;
    flow->room = room;
}

static inline dv_step dv_flow_damaged(dv_flow *flow, const char *reason)
{
    flow->damage = reason;
    return DV_STEP_DAMAGED;
}

extern const dv_decompressor dv_gzip_decompressor, dv_zlib_decompressor, dv_bzip2_decompressor,
    dv_xz_decompressor, dv_lzma_decompressor, dv_zstd_decompressor, dv_lz4_decompressor,
    dv_brotli_decompressor, dv_snappy_decompressor, dv_deflate64_decompressor;
