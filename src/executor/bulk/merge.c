#include "executor/bulk/merge.h"

typedef struct cursor {
    const dv_bulk_record *record; /* In the buffer; NULL at the end. */
    dv_buffer buffer;
    size_t used;
    uint64_t offset, end; /* What is still to be read. */
} cursor;

typedef struct head {
    uint64_t rank;
    cursor *cursor;
} head;

struct dv_merge {
    const dv_sorted *runs;
    dv_rank_span span;
    size_t buffer_size;
    cursor *cursors; /* One a run, in their order. */
    head *heap;
    size_t count;
    bool started;
};

/* Makes the buffer hold at least `needed` unused bytes. */
static bool refill(const dv_merge *merge, cursor *at, size_t needed, dv_error *err)
{
    dv_buffer *buffer = &at->buffer;
    buffer->size -= at->used;
    if (buffer->size > 0)
        memmove(buffer->data, buffer->data + at->used, buffer->size);
    at->used = 0;
    size_t size = MIN(MAX(needed, merge->buffer_size) - buffer->size, at->end - at->offset);
    if (buffer->size + size < needed)
        return dv_sorted_fail_damaged(merge->runs, err);
    if (!dv_sorted_read(merge->runs, dv_buffer_reserve(buffer, size), size, at->offset, err))
        return false;
    buffer->size += size;
    at->offset += size;
    return true;
}

static inline bool advance(const dv_merge *merge, cursor *at, dv_error *err)
{
    at->record = NULL;
    if (at->buffer.size - at->used < sizeof *at->record) {
        if (at->offset == at->end)
            return true;
        if (!refill(merge, at, sizeof *at->record, err))
            return false;
    }
    size_t size = ((const dv_bulk_record *)(at->buffer.data + at->used))->size;
    if (size < sizeof *at->record)
        return dv_sorted_fail_damaged(merge->runs, err);
    if (at->buffer.size - at->used < size && !refill(merge, at, size, err))
        return false;
    const dv_bulk_record *record = (const void *)(at->buffer.data + at->used);
    at->used += size;
    at->record = record->rank <= merge->span.high ? record : NULL;
    return true;
}

/* How many of the run's samples have this rank or a lower one. */
static bool count_up_to(const dv_sorted *runs, const dv_sorted_run *run, uint64_t rank,
                        uint64_t *count, dv_error *err)
{
    *count = 0;
    for (uint64_t high = run->samples; *count < high;) {
        uint64_t middle = *count + (high - *count) / 2;
        dv_rank_sample sample;
        if (!dv_sorted_read_samples(runs, run, middle, 1, &sample, err))
            return false;
        if (sample.rank <= rank)
            *count = middle + 1;
        else
            high = middle;
    }
    return true;
}

static bool seek(const dv_merge *merge, const dv_sorted_run *run, cursor *at,
                 uint64_t *most_records, dv_error *err)
{
    const dv_sorted *runs = merge->runs;
    uint64_t below = 0, within;
    dv_rank_sample first = {.offset = run->offset}, beyond = {.offset = run->offset + run->size};
    if ((merge->span.low > 0 && !count_up_to(runs, run, merge->span.low - 1, &below, err)) ||
        !count_up_to(runs, run, merge->span.high, &within, err) ||
        (below > 0 && !dv_sorted_read_samples(runs, run, below - 1, 1, &first, err)) ||
        (within < run->samples && !dv_sorted_read_samples(runs, run, within, 1, &beyond, err)))
        return false;
    at->offset = first.offset;
    at->end = beyond.offset;
    *most_records += (within - below + 1) * run->stride;
    do {
        if (!advance(merge, at, err))
            return false;
    } while (at->record && at->record->rank < merge->span.low);
    return true;
}

static inline bool precedes(const dv_merge *merge, const head *a, const head *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank;
    const dv_sorted *runs = merge->runs;
    int order = runs->bulk->calls->compare(runs->writer, a->cursor->record, b->cursor->record);
    return order ? order < 0 : a->cursor < b->cursor;
}

static void sift_down(dv_merge *merge, size_t at)
{
    head *heap = merge->heap, moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < merge->count; at = child) {
        child += child + 1 < merge->count && precedes(merge, &heap[child + 1], &heap[child]);
        if (!precedes(merge, &heap[child], &moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

dv_merge *dv_merge_open(const dv_sorted *runs, dv_rank_span span, size_t buffer_size,
                        uint64_t *most_records, dv_error *err)
{
    dv_merge *merge = g_new(dv_merge, 1);
    *merge = (dv_merge){runs, span, buffer_size, g_new0(cursor, runs->list->len),
                        .heap = g_new(head, runs->list->len)};
    *most_records = 0;
    for (size_t i = 0; i < runs->list->len; i++) {
        cursor *at = &merge->cursors[i];
        if (!seek(merge, &g_array_index(runs->list, dv_sorted_run, i), at, most_records, err)) {
            dv_merge_close(merge);
            return NULL;
        }
        if (at->record)
            merge->heap[merge->count++] = (head){at->record->rank, at};
    }
    for (size_t i = merge->count / 2; i-- > 0;)
        sift_down(merge, i);
    return merge;
}

void dv_merge_close(dv_merge *merge)
{
    if (!merge)
        return;
    for (size_t i = 0; i < merge->runs->list->len; i++)
        dv_buffer_clear(&merge->cursors[i].buffer);
    g_free(merge->cursors);
    g_free(merge->heap);
    g_free(merge);
}

bool dv_merge_next(dv_merge *merge, const dv_bulk_record **record, dv_error *err)
{
    head *top = merge->heap;
    if (merge->started && merge->count > 0) {
        if (!advance(merge, top->cursor, err))
            return false;
        if (top->cursor->record)
            top->rank = top->cursor->record->rank;
        else
            *top = merge->heap[--merge->count];
        sift_down(merge, 0);
    }
    merge->started = true;
    *record = merge->count > 0 ? top->cursor->record : NULL;
    return true;
}
