#include "executor/read/workers.h"

#include "core/bounds.h"
#include "core/stop.h"
#include "core/thread.h"

/* A chunk that grew for a long record is not worth keeping. */
#define LARGEST_POOLED (4 * DV_MIB)

enum {
    AHEAD_PER_THREAD = 4,
    TURN_SPINS = 4000
};

struct dv_workers {
    dv_work work;
    pthread_t *threads;
    pthread_mutex_t turn; /* Held while reading. */

    pthread_mutex_t lock; /* For all that follows. */
    pthread_cond_t room, ready;
    dv_chunk **finished; /* A ring, by sequence. */
    size_t ring_size;
    uint64_t issued, taken;
    size_t held;
    GPtrArray *pool;
    dv_read outcome; /* DV_READ_CHUNK while reading goes on. */
    dv_error failure;
};

/* A turn is about as short as going to sleep and waking, so it is worth spinning for. */
static void take_turn(dv_workers *workers)
{
    for (int spin = 0; spin < TURN_SPINS; spin++)
        if (pthread_mutex_trylock(&workers->turn) == 0)
            return;
    pthread_mutex_lock(&workers->turn);
}

static dv_chunk *wait_for_room(dv_workers *workers)
{
    dv_chunk *chunk = NULL;
    pthread_mutex_lock(&workers->lock);
    while (workers->outcome == DV_READ_CHUNK &&
           (workers->issued - workers->taken >= workers->ring_size ||
            workers->held >= workers->work.memory))
        pthread_cond_wait(&workers->room, &workers->lock);
    GPtrArray *pool = workers->pool;
    if (workers->outcome == DV_READ_CHUNK)
        chunk = pool->len ? g_ptr_array_steal_index(pool, pool->len - 1) : g_new0(dv_chunk, 1);
    pthread_mutex_unlock(&workers->lock);
    return chunk;
}

/* With the lock held. */
static void recount(dv_workers *workers, dv_chunk *chunk)
{
    workers->held -= chunk->memory;
    chunk->memory = sizeof *chunk + chunk->borrowed + dv_batch_memory(&chunk->batch);
    if (chunk->batch.start.record == 0)
        chunk->memory += DV_KIB * 8; /* About what its origin takes. */
    workers->held += chunk->memory;
}

/* Returns false once there is no more to read; *read is NULL where a pipe had nothing. */
static bool read_in_turn(dv_workers *workers, dv_chunk **read)
{
    const dv_work *work = &workers->work;
    dv_chunk *chunk = wait_for_room(workers);
    if (!chunk)
        return false;
    dv_error err;
    dv_read status =
        dv_keep_going(&err) ? dv_reader_next(work->reader, chunk, &err) : DV_READ_ERROR;
    if (status == DV_READ_CHUNK && work->admit && !work->admit(chunk, work->data, &err))
        status = DV_READ_ERROR;

    pthread_mutex_lock(&workers->lock);
    if (status == DV_READ_CHUNK) {
        chunk->sequence = workers->issued++;
        recount(workers, chunk);
        *read = chunk;
    } else {
        dv_chunk_reset(chunk);
        g_ptr_array_add(workers->pool, chunk);
    }
    if (status == DV_READ_END || status == DV_READ_ERROR) {
        workers->outcome = status;
        if (status == DV_READ_ERROR)
            workers->failure = err;
        pthread_cond_signal(&workers->ready);
    }
    pthread_mutex_unlock(&workers->lock);
    return true;
}

static void *run_worker(void *argument)
{
    dv_workers *workers = argument;
    for (bool more = true; more;) {
        dv_chunk *chunk = NULL;
        take_turn(workers);
        more = read_in_turn(workers, &chunk);
        pthread_mutex_unlock(&workers->turn);
        if (!chunk)
            continue;
        workers->work.process(chunk, workers->work.data);

        pthread_mutex_lock(&workers->lock);
        recount(workers, chunk);
        workers->finished[chunk->sequence % workers->ring_size] = chunk;
        bool awaited = chunk->sequence == workers->taken;
        pthread_mutex_unlock(&workers->lock);
        if (awaited)
            pthread_cond_signal(&workers->ready);
    }
    return NULL;
}

dv_workers *dv_workers_start(const dv_work *work)
{
    dv_workers *workers = g_new(dv_workers, 1);
    size_t ring_size = AHEAD_PER_THREAD * work->threads;
    *workers = (dv_workers){.work = *work,
                            .threads = g_new(pthread_t, work->threads),
                            .turn = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .room = PTHREAD_COND_INITIALIZER,
                            .ready = PTHREAD_COND_INITIALIZER,
                            .finished = g_new0(dv_chunk *, ring_size),
                            .ring_size = ring_size,
                            .pool = g_ptr_array_new_with_free_func((GDestroyNotify)dv_chunk_free),
                            .outcome = DV_READ_CHUNK};
    for (size_t i = 0; i < work->threads; i++)
        workers->threads[i] = dv_thread_start(run_worker, workers);
    return workers;
}

void dv_workers_stop(dv_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    /* A worker may be blocked on a pipe, which only this gets it out of. */
    bool asked = workers->outcome == DV_READ_CHUNK && dv_request_stop();
    workers->outcome = DV_READ_END;
    pthread_cond_broadcast(&workers->room);
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < workers->work.threads; i++)
        pthread_join(workers->threads[i], NULL);
    if (asked)
        dv_withdraw_stop();
    for (size_t i = 0; i < workers->ring_size; i++)
        if (workers->finished[i])
            dv_chunk_free(workers->finished[i]);
    g_ptr_array_unref(workers->pool);
    g_free(workers->finished);
    g_free(workers->threads);
    g_free(workers);
}

dv_read dv_workers_take(dv_workers *workers, int64_t deadline, dv_chunk **chunk, dv_error *err)
{
    dv_read status = DV_READ_NOTHING_YET;
    pthread_mutex_lock(&workers->lock);
    dv_chunk **next = &workers->finished[workers->taken % workers->ring_size];
    do {
        if (*next) {
            *chunk = g_steal_pointer(next);
            workers->taken++;
            pthread_cond_signal(&workers->room);
            status = DV_READ_CHUNK;
        } else if (workers->outcome != DV_READ_CHUNK && workers->taken == workers->issued) {
            status = workers->outcome;
        }
    } while (status == DV_READ_NOTHING_YET &&
             dv_wait_until(&workers->ready, &workers->lock, deadline));
    if (status == DV_READ_ERROR)
        *err = workers->failure;
    pthread_mutex_unlock(&workers->lock);
    return status;
}

void dv_workers_release(dv_workers *workers, dv_chunk *chunk)
{
    size_t memory = chunk->memory;
    dv_chunk_reset(chunk);
    if (memory > LARGEST_POOLED)
        dv_batch_clear(&chunk->batch);
    pthread_mutex_lock(&workers->lock);
    workers->held -= memory;
    g_ptr_array_add(workers->pool, chunk);
    pthread_cond_signal(&workers->room);
    pthread_mutex_unlock(&workers->lock);
}

bool dv_workers_run(const dv_work *work, bool (*use)(dv_chunk *chunk, void *data, dv_error *err),
                    void *data, dv_error *err)
{
    dv_workers *workers = dv_workers_start(work);
    dv_read status = DV_READ_NOTHING_YET;
    while (status != DV_READ_END && status != DV_READ_ERROR) {
        dv_chunk *chunk = NULL;
        status = dv_workers_take(workers, g_get_monotonic_time() + G_USEC_PER_SEC, &chunk, err);
        if (!chunk)
            continue;
        if (!use(chunk, data, err))
            status = DV_READ_ERROR;
        dv_workers_release(workers, chunk);
    }
    dv_workers_stop(workers);
    return status == DV_READ_END;
}
