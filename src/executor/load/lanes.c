#include "executor/load/lanes.h"

#include "core/thread.h"
#include "executor/load/replacement.h"

enum {
    DEPTH = 2
};

typedef struct lane_thread {
    dv_lanes *lanes;
    size_t index;
    pthread_t thread;
} lane_thread;

struct dv_lanes {
    dv_books books;
    dv_workers *workers;
    lane_thread *threads;
    size_t count;

    pthread_mutex_t lock; /* For all that follows. */
    pthread_cond_t changed;
    dv_window *windows[DEPTH];
    size_t opened;
    uint64_t submitted, written;
    uint64_t reached;   /* The end of the last window submitted. */
    atomic_bool unsure; /* A share may have been written without its mark having moved. */
    int64_t written_at;
    bool closed, complete;
    double rows_per_second;
    dv_error failure;
};

static void fail(dv_lanes *lanes, const dv_error *err)
{
    pthread_mutex_lock(&lanes->lock);
    if (!lanes->failure.fault)
        lanes->failure = *err;
    pthread_cond_broadcast(&lanes->changed);
    pthread_mutex_unlock(&lanes->lock);
}

static dv_window *wait_for_window(dv_lanes *lanes, uint64_t number)
{
    pthread_mutex_lock(&lanes->lock);
    if (number == 0 && ++lanes->opened == lanes->count)
        pthread_cond_broadcast(&lanes->changed);
    while (number == lanes->submitted && !lanes->closed && !lanes->failure.fault)
        pthread_cond_wait(&lanes->changed, &lanes->lock);
    bool available = number < lanes->submitted && !lanes->failure.fault;
    dv_window *window = available ? lanes->windows[number % DEPTH] : NULL;
    pthread_mutex_unlock(&lanes->lock);
    return window;
}

static void finish_share(dv_lanes *lanes, dv_window *window, int64_t microseconds)
{
    pthread_mutex_lock(&lanes->lock);
    bool last = --window->lanes_left == 0;
    if (last) {
        lanes->windows[lanes->written++ % DEPTH] = NULL;
        lanes->written_at = g_get_monotonic_time();
        lanes->rows_per_second =
            (double)(window->end - window->first) * G_USEC_PER_SEC / (double)MAX(microseconds, 1);
        lanes->books.loading->context->ledger->done = window->done;
        pthread_cond_broadcast(&lanes->changed);
    }
    pthread_mutex_unlock(&lanes->lock);
    if (last)
        dv_window_free(window, lanes->workers);
}

static void *run_lane(void *argument)
{
    const lane_thread *self = argument;
    dv_lanes *lanes = self->lanes;
    const dv_checkpoint *checkpoint = lanes->books.loading->checkpoint;
    dv_ledger *ledger = lanes->books.loading->context->ledger;
    dv_error err;
    dv_lane *lane = checkpoint->driver->open_lane(checkpoint->writer, self->index, &err);
    bool replaces = lanes->books.loading->replaces;
    bool ok = lane && (!replaces || checkpoint->driver->clear(lane, &err));
    dv_window *window;
    for (uint64_t number = 0; ok && (window = wait_for_window(lanes, number)); number++) {
        int64_t started = g_get_monotonic_time();
        ledger->waiting[DV_WAIT_DATABASE]++;
        ok = dv_settle_share(&lanes->books, lane, self->index, window, &err);
        ledger->waiting[DV_WAIT_DATABASE]--;
        if (!ok && err.fault != DV_TOO_MANY_ERRORS &&
            checkpoint->marks[self->index].records < window->end)
            lanes->unsure = true;
        if (ok)
            finish_share(lanes, window, g_get_monotonic_time() - started);
    }
    if (lane && replaces)
        ok = dv_end_replacement(lanes->books.loading, lane, ok && lanes->complete, &err) && ok;
    if (!ok)
        fail(lanes, &err);
    if (lane)
        checkpoint->driver->close_lane(lane);
    return NULL;
}

dv_lanes *dv_lanes_start(const dv_loading *loading, dv_workers *workers)
{
    size_t count = loading->checkpoint->lanes;
    dv_lanes *lanes = g_new(dv_lanes, 1);
    *lanes = (dv_lanes){.books = {.loading = loading,
                                  .limit = dv_error_limit_of(loading->context->settings),
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .errors = dv_checkpoint_totals(loading->checkpoint).rejected +
                                            loading->earlier_errors},
                        .workers = workers,
                        .threads = g_new(lane_thread, count),
                        .count = count,
                        .written_at = g_get_monotonic_time(),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < count; i++) {
        lanes->threads[i] = (lane_thread){.lanes = lanes, .index = i};
        lanes->threads[i].thread = dv_thread_start(run_lane, &lanes->threads[i]);
    }
    return lanes;
}

static void tell_standing(const dv_lanes *lanes, dv_standing *standing)
{
    const dv_loading *loading = lanes->books.loading;
    const dv_mark *marks = loading->checkpoint->marks;
    standing->reached = lanes->reached;
    standing->known = true;
    bool unsure = lanes->unsure;
    for (size_t i = 0; i < lanes->count; i++) {
        standing->known &= marks[i].records <= lanes->reached;
        unsure |= marks[i].attempted > 0;
    }
    standing->known &= !unsure || loading->traits->repeatable;
    for (size_t i = 0; i < DEPTH; i++)
        if (lanes->windows[i])
            dv_window_list_wanted(lanes->windows[i], loading->traits, marks, standing->unsettled);
}

bool dv_lanes_stop(dv_lanes *lanes, bool complete, dv_error *err)
{
    pthread_mutex_lock(&lanes->lock);
    lanes->closed = true;
    lanes->complete = complete;
    pthread_cond_broadcast(&lanes->changed);
    pthread_mutex_unlock(&lanes->lock);
    for (size_t i = 0; i < lanes->count; i++)
        pthread_join(lanes->threads[i].thread, NULL);
    if (lanes->books.loading->standing)
        tell_standing(lanes, lanes->books.loading->standing);
    for (size_t i = 0; i < DEPTH; i++)
        dv_window_free(lanes->windows[i], lanes->workers);
    bool ok = !lanes->failure.fault;
    if (!ok)
        *err = lanes->failure;
    g_free(lanes->threads);
    g_free(lanes);
    return ok;
}

dv_lanes_status dv_lanes_look(dv_lanes *lanes)
{
    pthread_mutex_lock(&lanes->lock);
    int64_t idle =
        lanes->written == lanes->submitted ? g_get_monotonic_time() - lanes->written_at : 0;
    dv_lanes_status status = {.failed = lanes->failure.fault != DV_NO_FAULT,
                              .idle_seconds = (double)idle / G_USEC_PER_SEC,
                              .rows_per_second = lanes->rows_per_second};
    pthread_mutex_unlock(&lanes->lock);
    return status;
}

void dv_lanes_wait_for_room(dv_lanes *lanes)
{
    pthread_mutex_lock(&lanes->lock);
    while (lanes->submitted - lanes->written == DEPTH && !lanes->failure.fault)
        pthread_cond_wait(&lanes->changed, &lanes->lock);
    pthread_mutex_unlock(&lanes->lock);
}

bool dv_lanes_wait_until_idle(dv_lanes *lanes)
{
    pthread_mutex_lock(&lanes->lock);
    while ((lanes->opened < lanes->count || lanes->written < lanes->submitted) &&
           !lanes->failure.fault)
        pthread_cond_wait(&lanes->changed, &lanes->lock);
    bool ok = !lanes->failure.fault;
    pthread_mutex_unlock(&lanes->lock);
    return ok;
}

void dv_lanes_submit(dv_lanes *lanes, dv_window *window)
{
    pthread_mutex_lock(&lanes->lock);
    if (!lanes->failure.fault) {
        lanes->reached = window->end;
        lanes->windows[lanes->submitted++ % DEPTH] = g_steal_pointer(&window);
        pthread_cond_broadcast(&lanes->changed);
    }
    pthread_mutex_unlock(&lanes->lock);
    dv_window_free(window, lanes->workers);
}
