#include "executor/read/intake.h"

/* A pipe that trickles is not waited on for longer. */
#define FILL_MICROSECONDS 200000

void dv_intake_begin_source(dv_intake *intake)
{
    intake->buffer.size = intake->consumed = 0;
    intake->at_end = false;
}

void dv_intake_fill(dv_intake *intake, size_t wanted)
{
    dv_buffer *buffer = &intake->buffer;
    intake->idle = false;
    if (intake->at_end || intake->failure.fault || dv_intake_unread(intake).size >= wanted)
        return;
    if (intake->consumed > 0)
        memmove(buffer->data, buffer->data + intake->consumed, dv_intake_unread(intake).size);
    buffer->size -= intake->consumed;
    intake->consumed = 0;
    dv_buffer_reserve(buffer, wanted - buffer->size);
    int64_t deadline = g_get_monotonic_time() + FILL_MICROSECONDS;
    while (buffer->size < wanted && !intake->idle) {
        intake->ledger->waiting[DV_WAIT_SOURCE]++;
        ssize_t count = dv_input_read(intake->input, buffer->data + buffer->size,
                                      wanted - buffer->size, &intake->failure);
        intake->ledger->waiting[DV_WAIT_SOURCE]--;
        intake->at_end = count == 0;
        if (count == 0 || count == DV_READ_FAILED)
            return;
        buffer->size += (size_t)MAX(count, 0);
        intake->idle = count == DV_READ_IDLE || g_get_monotonic_time() > deadline;
    }
}

void dv_intake_hand_over(dv_intake *intake, size_t size, dv_batch *batch)
{
    dv_buffer *buffer = &intake->buffer;
    if (intake->consumed > size || size < buffer->capacity / 2) {
        if (batch->bytes.capacity > 2 * size)
            dv_batch_clear(batch);
        dv_buffer_add(&batch->bytes, dv_intake_unread(intake).data - size, size);
        return;
    }
    dv_buffer spare = batch->bytes;
    dv_buffer_add(&spare, dv_intake_unread(intake).data, dv_intake_unread(intake).size);
    batch->bytes = *buffer;
    batch->bytes.size = size;
    *buffer = spare;
    intake->consumed = 0;
}
