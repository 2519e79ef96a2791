/* The bytes of the open source that have been read and are not yet in a chunk. */
#pragma once

#include "core/batch.h"
#include "core/ledger.h"
#include "io/input.h"

typedef struct dv_intake {
    dv_input *input;
    dv_ledger *ledger; /* Is told while it waits. */
    dv_buffer buffer;
    size_t consumed; /* Bytes at the buffer's start that are done with. */
    bool at_end, idle;
    dv_error failure; /* Held back until the bytes before it are used. */
} dv_intake;

static inline dv_slice dv_intake_unread(const dv_intake *intake)
{
    return dv_slice_from(dv_buffer_slice(&intake->buffer), intake->consumed);
}

static inline bool dv_intake_is_spent(const dv_intake *intake)
{
    return intake->at_end && intake->consumed == intake->buffer.size;
}

/* Drops what is left of the last source. */
void dv_intake_begin_source(dv_intake *intake);
/* Reads until `wanted` bytes are unread, or the source ends, pauses or fails. */
void dv_intake_fill(dv_intake *intake, size_t wanted);
/* Gives the batch the last `size` bytes consumed: the buffer itself where they are most of it. */
void dv_intake_hand_over(dv_intake *intake, size_t size, dv_batch *batch);
