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

typedef struct target {
    const dv_loading *loading;
    dv_workers *owner; /* Of its chunks; NULL where they are twins. */
    dv_lanes *lanes;
    dv_mark *marks; /* As they were at the start; the lanes move their own. */
    uint64_t stride;
    dv_window *window;
    bool preflight;
} target;

typedef struct dispatch {
    const dv_loadings *all;
    const dv_loading *loading; /* The first. */
    dv_workers *workers;
    target *targets, *last;
    size_t memory; /* For all chunks. */
    size_t window_memory, window_rows, bytes_per_row;
    double window_seconds;
    bool throttled;
} dispatch;

static void seal(target *t)
{
    dv_checkpoint *checkpoint = t->loading->checkpoint;
    if (t->stride == 0) {
        t->stride = dv_window_choose_stride(t->window, t->loading->traits, checkpoint->lanes);
        dv_checkpoint_set_stride(checkpoint, t->stride);
    }
    dv_window_seal(t->window, t->loading->traits, t->marks, checkpoint->lanes, t->stride);
}

/* Tables take turns, so that a parent's row is committed before its child's is sent, and no two
 * want one write lock. A failure leaves the later tables their windows. */
static void submit(dispatch *d)
{
    target *before = d->last;
    for (target *t = d->targets; t <= d->last && t->window; before = t++) {
        seal(t);
        if (before != t && !dv_lanes_wait_until_idle(before->lanes))
            return;
        dv_lanes_wait_for_room(t->lanes);
        dv_lanes_submit(t->lanes, g_steal_pointer(&t->window));
    }
}

/* The worst of all tables. */
static dv_lanes_status look(const dispatch *d)
{
    dv_lanes_status all = dv_lanes_look(d->last->lanes);
    for (const target *t = d->targets; t < d->last; t++) {
        dv_lanes_status one = dv_lanes_look(t->lanes);
        all.failed |= one.failed;
        all.rows_per_second = MIN(all.rows_per_second, one.rows_per_second);
    }
    return all;
}

/* Records at the window's end whose group has more to come. */
static uint64_t unfinished_group(const dispatch *d)
{
    const dv_window *window = d->last->window;
    return window && d->loading->group > 0 ? window->end % d->loading->group : 0;
}

static bool holds_enough_rows(const dispatch *d)
{
    const dv_window *window = d->last->window;
    return (double)(window->end - window->first) > look(d).rows_per_second * d->window_seconds;
}

/* A window closes when it fills its memory or holds as much as the store takes in its time; or,
 * so that a slow source is not kept from the table, when the lanes have nothing else to do. */
static bool is_ready(const dispatch *d, bool source_paused)
{
    const dv_window *window = d->last->window;
    uint64_t rows = window->end - window->first;
    if (unfinished_group(d) > 0)
        return false;
    if (window->memory + rows * d->bytes_per_row >= d->window_memory || rows >= d->window_rows)
        return true;
    if (holds_enough_rows(d)) {
        /* The window that is being written may show that the store is faster than that. */
        dv_lanes_wait_for_room(d->last->lanes);
        return holds_enough_rows(d);
    }
    return look(d).idle_seconds > (source_paused ? PAUSE_SECONDS : 1);
}

static bool admit(dispatch *d, dv_chunk *chunk, dv_error *err)
{
    for (size_t i = 0; i < d->all->count; i++) {
        target *t = &d->targets[i];
        if (t->preflight && !dv_preflight(dv_chunk_for(d->all, i, chunk), err))
            return dv_fail_for_table(err, t->loading->name);
        t->preflight &= chunk->records == 0;
    }
    if (unfinished_group(d) > 0 && d->last->window->memory + chunk->memory >= d->memory)
        return dv_fail(
            err, "a group of store.transactionSize records does not fit in executor.maxMemory");
    if (!d->throttled)
        return true;
    dv_ledger *ledger = d->loading->context->ledger;
    ledger->waiting[DV_WAIT_THROTTLE]++;
    dv_throttle_wait(d->loading->throttle, chunk->records * d->all->count,
                     chunk->haul ? chunk->records * chunk->haul->row_bytes
                                 : chunk->batch.bytes.size);
    ledger->waiting[DV_WAIT_THROTTLE]--;
    /* What was read is written before stopping, unless that would pass the throttle. */
    return dv_keep_going(err);
}

static void add(dispatch *d, dv_chunk *chunk)
{
    for (size_t i = 0; i < d->all->count; i++) {
        target *t = &d->targets[i];
        t->window = t->window ? t->window : dv_window_new();
        dv_window_add(t->window, dv_chunk_for(d->all, i, chunk));
    }
}

static bool gather(dispatch *d, dv_error *err)
{
    dv_read status = DV_READ_NOTHING_YET;
    while (status != DV_READ_END && status != DV_READ_ERROR && !look(d).failed) {
        dv_chunk *chunk = NULL;
        status = dv_workers_take(d->workers,
                                 g_get_monotonic_time() + (int64_t)(PAUSE_SECONDS * G_USEC_PER_SEC),
                                 &chunk, err);
        if (chunk && !admit(d, chunk, err)) {
            dv_workers_release(d->workers, chunk);
            status = DV_READ_ERROR;
        } else if (chunk) {
            add(d, chunk);
        }
        if (d->last->window && is_ready(d, status == DV_READ_NOTHING_YET))
            submit(d);
    }
    bool failed = look(d).failed;
    for (target *t = d->targets; !failed && status == DV_READ_ERROR && t <= d->last; t++)
        if (t->window)
            t->window->end -= unfinished_group(d);
    if (!failed)
        submit(d);
    return status != DV_READ_ERROR;
}

static double window_seconds(const dv_write_traits *traits)
{
    /* A kill leaves one window in doubt where nothing tells what was written; keep that short. */
    if (!dv_can_resend(traits) && !traits->transactional)
        return 0.1;
    /* Where the cost is per group of rows, a short window would slow the store, and so shorten
     * the next window. */
    if (traits->order == DV_KEY_GROUPS && traits->repeatable)
        return 8;
    return traits->order == DV_SOURCE_ORDER ? 1 : traits->order == DV_KEY_ORDER ? 2 : 3;
}

static void size_windows(dispatch *d)
{
    size_t taken = dv_reader_memory(d->all->tables->reader);
    bool reordered = false, sorted = false;
    d->window_seconds = G_MAXDOUBLE;
    d->window_rows = d->throttled ? 1 : UINT32_MAX / 2;
    for (const target *t = d->targets; t <= d->last; t++) {
        const dv_write_traits *traits = t->loading->traits;
        taken += traits->memory;
        reordered |= traits->order != DV_SOURCE_ORDER;
        sorted |= traits->order == DV_KEY_ORDER;
        d->window_seconds = MIN(d->window_seconds, window_seconds(traits));
        if (traits->window_rows)
            d->window_rows = MIN(d->window_rows, traits->window_rows);
    }
    size_t budget = (size_t)dv_setting_integer(d->loading->context->settings, "executor.maxMemory");
    size_t memory = budget - MIN(taken, budget - budget / 4);
    d->bytes_per_row = sizeof(dv_row) * MIN(d->all->count, 2);
    if (reordered)
        d->bytes_per_row += DV_SORT_BYTES_PER_ROW;
    else if (d->loading->group == 0)
        memory = MIN(memory, UNSORTED_MEMORY);
    d->memory = memory - memory / 6;
    /* Each sorted window rewrites much of an index, so its size is worth more than filling the
     * next one meanwhile. */
    d->window_memory = sorted ? d->memory : memory / 2;
}

static void start_target(const dispatch *d, target *t)
{
    const dv_checkpoint *checkpoint = t->loading->checkpoint;
    t->marks = g_new(dv_mark, checkpoint->lanes);
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        t->marks[lane] = dv_mark_copy(&checkpoint->marks[lane]);
    t->stride = t->marks[0].stride;
    t->owner = t == d->last ? d->workers : NULL;
    t->lanes = dv_lanes_start(t->loading, t->owner);
    /* Opening may need a lock that the first table's writing would hold. */
    if (d->all->count > 1)
        dv_lanes_wait_until_idle(t->lanes);
}

static bool stop_target(target *t, bool complete, dv_error *err)
{
    bool ok = dv_lanes_stop(t->lanes, complete, err) || dv_fail_for_table(err, t->loading->name);
    dv_window_free(t->window, t->owner);
    for (size_t lane = 0; lane < t->loading->checkpoint->lanes; lane++)
        dv_mark_clear(&t->marks[lane]);
    g_free(t->marks);
    return ok;
}

bool dv_run_load(const dv_loadings *all, dv_error *err)
{
    g_autofree target *targets = g_new(target, all->count);
    for (size_t i = 0; i < all->count; i++)
        targets[i] = (target){.loading = &all->tables[i], .preflight = all->tables[i].preflight};
    dispatch d = {.all = all,
                  .loading = all->tables,
                  .targets = targets,
                  .last = targets + all->count - 1,
                  .throttled = dv_throttle_step(all->tables->throttle, 1) != SIZE_MAX};
    size_windows(&d);
    dv_work work = dv_converting(all, d.memory);
    d.workers = dv_workers_start(&work);
    for (target *t = targets; t <= d.last; t++)
        start_target(&d, t);

    bool ok = gather(&d, err);
    for (target *t = targets; t <= d.last; t++)
        ok = stop_target(t, ok, err) && ok;
    dv_workers_stop(d.workers);
    return ok;
}
