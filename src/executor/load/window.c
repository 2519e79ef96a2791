#include "executor/load/window.h"

#include "core/bounds.h"
#include "executor/load/sort.h"

#define STRIDE_BYTES DV_MIB

dv_window *dv_window_new(void)
{
    dv_window *window = g_new0(dv_window, 1);
    window->chunks = g_ptr_array_new();
    return window;
}

void dv_window_add(dv_window *window, dv_chunk *chunk)
{
    if (window->chunks->len == 0) {
        window->first = chunk->first;
        window->early = chunk->end;
    }
    g_ptr_array_add(window->chunks, chunk);
    window->end = chunk->first + chunk->records;
    window->place = chunk->end;
    window->done = chunk->done;
    window->memory += chunk->memory;
}

uint64_t dv_window_choose_stride(const dv_window *window, const dv_write_traits *traits,
                                 size_t lanes)
{
    uint64_t records = window->end + window->place.skipped;
    if (records == 0 || lanes <= 1 || (traits->key_count > 0 && !traits->hash_key))
        return DV_LONGEST_STRIDE;
    uint64_t fitting = STRIDE_BYTES * records / MAX(window->place.bytes, 1);
    return CLAMP(fitting, 1, DV_LONGEST_STRIDE);
}

static size_t lane_of(dv_window *window, const dv_write_traits *traits, const dv_cell *cells,
                      uint64_t record)
{
    uint64_t hash = record / window->stride;
    if (traits->hash_key)
        window->keyless |= !traits->hash_key(traits->writer, cells, &hash);
    else if (traits->key_count > 0 && window->lanes > 1)
        hash = dv_key_hash(traits, cells);
    return window->lanes <= 1 ? 0 : hash % window->lanes;
}

void dv_window_seal(dv_window *window, const dv_write_traits *traits, const dv_mark *marks,
                    size_t lanes, uint64_t stride)
{
    window->shares = g_new0(dv_share, lanes);
    window->lanes = window->lanes_left = lanes;
    window->stride = stride;
    /* Any lane may get every row; pages that stay untouched cost nothing. */
    for (size_t lane = 0; lane < lanes; lane++)
        window->shares[lane].rows = g_new(dv_row, window->end - window->first + 1);
    for (size_t i = 0; i < window->chunks->len; i++) {
        const dv_chunk *chunk = window->chunks->pdata[i];
        for (size_t row = 0; row < chunk->records; row++) {
            if (chunk->batch.problems > 0 && chunk->batch.records[row].problem)
                continue;
            const dv_cell *cells = dv_batch_row(&chunk->batch, row);
            uint64_t record = chunk->first + row;
            size_t lane = lane_of(window, traits, cells, record);
            dv_share *share = &window->shares[lane];
            if (dv_mark_wants(&marks[lane], record))
                share->rows[share->count++] =
                    (dv_row){.cells = cells, .number = (uint32_t)(record - window->first)};
        }
    }
    for (dv_share *share = window->shares; share < window->shares + lanes; share++)
        share->rows = dv_sort_rows(share->rows, share->count, traits);
}

void dv_window_list_wanted(dv_window *window, const dv_write_traits *traits, const dv_mark *marks,
                           GArray *records)
{
    for (size_t i = 0; i < window->chunks->len; i++) {
        const dv_chunk *chunk = window->chunks->pdata[i];
        for (size_t row = 0; row < chunk->records; row++) {
            const dv_cell *cells = dv_batch_row(&chunk->batch, row);
            uint64_t record = chunk->first + row;
            bool unconverted = chunk->batch.records[row].problem != NULL;
            if (unconverted ? record >= marks[0].records
                            : dv_mark_wants(&marks[lane_of(window, traits, cells, record)], record))
                g_array_append_val(records, record);
        }
    }
}

void dv_window_free(dv_window *window, dv_workers *workers)
{
    if (!window)
        return;
    for (size_t lane = 0; lane < window->lanes; lane++)
        g_free(window->shares[lane].rows);
    for (size_t i = 0; workers && i < window->chunks->len; i++)
        dv_workers_release(workers, window->chunks->pdata[i]);
    g_ptr_array_unref(window->chunks);
    g_free(window->shares);
    g_free(window);
}
