#include "job/increment/sieve.h"

typedef struct sieve_cursor {
    const dv_sieve *sieve;
    dv_cursor *inner;
    GArray *origins; /* For each row that was kept, its place in the store's batch. */
} sieve_cursor;

static bool claim(const dv_edge *edge, atomic_bool *met, uint64_t hash)
{
    const uint64_t *hashes = (const uint64_t *)edge->hashes->data;
    size_t low = 0, count = edge->hashes->len;
    /* Equal hashes are claimed from the left, so the first free one can be bisected for. */
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (hashes[middle] < hash || (hashes[middle] == hash && met[middle]))
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && hashes[low] == hash; low++)
        if (!atomic_exchange(&met[low], true))
            return true;
    return false;
}

static bool keeps(const dv_sieve *sieve, const dv_cell *row)
{
    if (sieve->next->mark != 0 && dv_cursor_hash(sieve->plan, row) == sieve->next->mark &&
        !claim(sieve->next, sieve->met_next, dv_row_hash(sieve->plan, row)))
        return false;
    return !sieve->last->hashes ||
           !claim(sieve->last, sieve->met_last, dv_row_hash(sieve->plan, row));
}

static void sift(sieve_cursor *self, dv_batch *batch)
{
    size_t kept = 0;
    g_array_set_size(self->origins, (guint)batch->count);
    for (size_t row = 0; row < batch->count; row++) {
        if (!batch->records[row].problem && !keeps(self->sieve, dv_batch_row(batch, row)))
            continue;
        if (kept < row) {
            memcpy(dv_batch_row(batch, kept), dv_batch_row(batch, row),
                   batch->width * sizeof(dv_cell));
            batch->records[kept] = batch->records[row];
        }
        g_array_index(self->origins, size_t, kept++) = row;
    }
    batch->count = kept;
}

/* An empty batch would end the range. */
static bool fetch(dv_cursor *cursor, dv_batch *batch, dv_error *err)
{
    sieve_cursor *self = (sieve_cursor *)cursor;
    while (self->sieve->driver->fetch(self->inner, batch, err)) {
        if (batch->count == 0)
            return true;
        sift(self, batch);
        if (batch->count > 0)
            return true;
        dv_batch_reset(batch);
    }
    return false;
}

static dv_cursor *open_cursor(dv_scan *scan, dv_error *err)
{
    const dv_sieve *sieve = (const dv_sieve *)scan;
    dv_cursor *inner = sieve->driver->open_cursor(sieve->scan, err);
    if (!inner)
        return NULL;
    sieve_cursor *self = g_new(sieve_cursor, 1);
    *self = (sieve_cursor){sieve, inner, g_array_new(FALSE, FALSE, sizeof(size_t))};
    return (dv_cursor *)self;
}

static bool seek(dv_cursor *cursor, const char *range, dv_error *err)
{
    const sieve_cursor *self = (const sieve_cursor *)cursor;
    return self->sieve->driver->seek(self->inner, range, err);
}

static char *rest(dv_cursor *cursor, const dv_batch *batch, size_t row)
{
    const sieve_cursor *self = (const sieve_cursor *)cursor;
    return self->sieve->driver->rest(self->inner, batch, g_array_index(self->origins, size_t, row));
}

static void close_cursor(dv_cursor *cursor)
{
    sieve_cursor *self = (sieve_cursor *)cursor;
    self->sieve->driver->close_cursor(self->inner);
    g_array_unref(self->origins);
    g_free(self);
}

const dv_store_driver dv_sieve_driver = {.open_cursor = open_cursor,
                                         .seek = seek,
                                         .fetch = fetch,
                                         .rest = rest,
                                         .close_cursor = close_cursor};
