/* The calling thread gathers chunks into windows, and sorts each while lanes write the last. */
#include "executor/load/load.h"

#include "core/bounds.h"
#include "core/stop.h"
#include "executor/load/converting.h"
#include "executor/load/failures.h"
#include "executor/load/lanes.h"
#include "executor/load/sort.h"

/* More than this buys nothing where rows are not sorted. */
#define UNSORTED_MEMORY (64 * DV_MIB)

#define PAUSE_SECONDS 0.1

typedef struct dispatch {
    const dv_loading *loading;
    dv_workers *workers;
    dv_lanes *lanes;
    dv_mark *marks; /* As they were at the start; the lanes move their own. */
    dv_window *window;
    size_t memory; /* For all chunks. */
    size_t window_memory, window_rows, bytes_per_row;
    double window_seconds;
    bool preflight, throttled;
} dispatch;

static void submit(dispatch *d)
{
    if (!d->window)
        return;
    dv_window_seal(d->window, d->loading->traits, d->marks, d->loading->checkpoint->lanes);
    dv_lanes_wait_for_room(d->lanes);
    dv_lanes_submit(d->lanes, g_steal_pointer(&d->window));
}

/* Records at the window's end whose group has more to come. */
static uint64_t unfinished_group(const dispatch *d)
{
    return d->window && d->loading->group > 0 ? d->window->end % d->loading->group : 0;
}

static bool holds_enough_rows(const dispatch *d)
{
    return (double)(d->window->end - d->window->first) >
           dv_lanes_look(d->lanes).rows_per_second * d->window_seconds;
}

/* A window closes when it fills its memory or holds as much as the store takes in its time; or,
 * so that a slow source is not kept from the table, when the lanes have nothing else to do. */
static bool is_ready(const dispatch *d, bool source_paused)
{
    const dv_window *window = d->window;
    uint64_t rows = window->end - window->first;
    if (unfinished_group(d) > 0)
        return false;
    if (window->memory + rows * d->bytes_per_row >= d->window_memory || rows >= d->window_rows)
        return true;
    if (holds_enough_rows(d)) {
        /* The window that is being written may show that the store is faster than that. */
        dv_lanes_wait_for_room(d->lanes);
        return holds_enough_rows(d);
    }
    return dv_lanes_look(d->lanes).idle_seconds > (source_paused ? PAUSE_SECONDS : 1);
}

static bool admit(dispatch *d, dv_chunk *chunk, dv_error *err)
{
    if (d->preflight && !dv_preflight(chunk, err))
        return false;
    if (unfinished_group(d) > 0 && d->window->memory + chunk->memory >= d->memory)
        return dv_fail(
            err, "a group of store.transactionSize records does not fit in executor.maxMemory");
    d->preflight &= chunk->records == 0;
    if (!d->throttled)
        return true;
    dv_ledger *ledger = d->loading->context->ledger;
    ledger->waiting[DV_WAIT_THROTTLE]++;
    dv_throttle_wait(d->loading->throttle, chunk->records,
                     chunk->haul ? chunk->records * chunk->haul->row_bytes
                                 : chunk->batch.bytes.size);
    ledger->waiting[DV_WAIT_THROTTLE]--;
    /* What was read is written before stopping, unless that would pass the throttle. */
    return dv_keep_going(err);
}

static bool gather(dispatch *d, dv_error *err)
{
    dv_read status = DV_READ_NOTHING_YET;
    while (status != DV_READ_END && status != DV_READ_ERROR && !dv_lanes_look(d->lanes).failed) {
        dv_chunk *chunk = NULL;
        status = dv_workers_take(d->workers,
                                 g_get_monotonic_time() + (int64_t)(PAUSE_SECONDS * G_USEC_PER_SEC),
                                 &chunk, err);
        if (chunk && !admit(d, chunk, err)) {
            dv_workers_release(d->workers, chunk);
            status = DV_READ_ERROR;
        } else if (chunk) {
            d->window = d->window ? d->window : dv_window_new();
            dv_window_add(d->window, chunk);
        }
        if (d->window && is_ready(d, status == DV_READ_NOTHING_YET))
            submit(d);
    }
    if (status == DV_READ_ERROR && unfinished_group(d) > 0)
        d->window->end -= unfinished_group(d);
    submit(d);
    return status != DV_READ_ERROR;
}

static void size_windows(dispatch *d)
{
    const dv_write_traits *traits = d->loading->traits;
    size_t budget = (size_t)dv_setting_integer(d->loading->context->settings, "executor.maxMemory");
    size_t memory = budget - MIN(traits->memory, budget - budget / 4);
    d->bytes_per_row = sizeof(dv_row);
    if (traits->order != DV_SOURCE_ORDER)
        d->bytes_per_row += DV_SORT_BYTES_PER_ROW;
    else if (d->loading->group == 0)
        memory = MIN(memory, UNSORTED_MEMORY);
    d->memory = memory - memory / 6;

    /* Each sorted window rewrites much of an index, so its size is worth more than filling the
     * next one meanwhile. */
    bool sorted = traits->order == DV_KEY_ORDER;
    d->window_memory = sorted ? d->memory : memory / 2;
    /* Where the cost is per group of rows, a short window would slow the store, and so shorten
     * the next window. */
    d->window_seconds = traits->order == DV_SOURCE_ORDER ? 1 : sorted ? 2 : 3;
    /* A kill leaves one window in doubt where nothing tells what was written; keep that short. */
    if (!dv_can_resend(traits) && !traits->transactional)
        d->window_seconds = 0.1;
    d->window_rows = traits->window_rows ? traits->window_rows : UINT32_MAX / 2;
    if (d->throttled)
        d->window_rows = 1;
}

bool dv_run_load(const dv_loading *loading, dv_error *err)
{
    const dv_checkpoint *checkpoint = loading->checkpoint;
    dispatch d = {.loading = loading,
                  .marks = g_new(dv_mark, checkpoint->lanes),
                  .preflight = loading->preflight,
                  .throttled = dv_throttle_step(loading->throttle, 1) != SIZE_MAX};
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        d.marks[lane] = dv_mark_copy(&checkpoint->marks[lane]);
    size_windows(&d);
    dv_work work = dv_converting(loading, d.memory);
    d.workers = dv_workers_start(&work);
    d.lanes = dv_lanes_start(loading, d.workers);

    bool ok = gather(&d, err);
    ok = dv_lanes_stop(d.lanes, ok, err) && ok;
    dv_workers_stop(d.workers);
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        dv_mark_clear(&d.marks[lane]);
    g_free(d.marks);
    return ok;
}
