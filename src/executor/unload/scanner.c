#include "executor/unload/scanner.h"

#include "core/bounds.h"
#include "core/stop.h"
#include "executor/unload/together.h"

/* A parcel that has grown past this, for some huge row, is not kept for others. */
#define MAX_SPARE_BYTES (16 * DV_MIB)

typedef struct outlet {
    GQueue parcels;
    bool busy;
} outlet;

typedef struct reader {
    const dv_store_driver *driver;
    dv_cursor *cursor;
    outlet *outlet;
    size_t range;
    bool has_range, sought, busy;
} reader;

typedef struct carrier {
    dv_parcel parcel;
    GList link;
    reader *reader;
    size_t weight;
    bool ready;
    dv_error failure;
} carrier;

typedef struct scanner {
    const dv_scan_job *job;
    const dv_consumer *consumer;
    reader *readers;
    size_t reader_count, range_count;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    outlet *outlets;
    GQueue spares;
    size_t ranges_begun, ranges_taken;
    size_t weight; /* Of the parcels that outlets have yet to take. */
    bool failed;
    dv_error *err;
} scanner;

static void free_carrier(const scanner *scan, carrier *spent)
{
    scan->consumer->clear_work(spent->parcel.work);
    dv_batch_clear(&spent->parcel.batch);
    g_free(spent->parcel.work);
    g_free(spent->parcel.rest);
    g_free(spent);
}

static void free_carriers(const scanner *scan, GQueue *queue)
{
    for (GList *link; (link = g_queue_pop_head_link(queue));)
        free_carrier(scan, link->data);
}

/* From here to `work`, functions are called with the lock held. */

static void fail(scanner *scan, const dv_error *err)
{
    if (!scan->failed)
        *scan->err = *err;
    scan->failed = true;
}

static carrier *take_spare(scanner *scan)
{
    GList *link = g_queue_pop_head_link(&scan->spares);
    if (link)
        return link->data;
    carrier *fresh = g_new0(carrier, 1);
    fresh->link.data = fresh;
    fresh->parcel.work = g_malloc0(scan->consumer->work_size);
    return fresh;
}

static carrier *first_in(const outlet *exit)
{
    return exit->parcels.head ? exit->parcels.head->data : NULL;
}

static bool is_due(const scanner *scan, const carrier *first)
{
    return first && (!scan->job->ordered || first->parcel.range == scan->ranges_taken);
}

/* With memory used up, only the reader that its outlet is waiting for may go on. */
static bool may_fetch(const scanner *scan, const reader *candidate)
{
    if (candidate->busy || (!candidate->has_range && scan->ranges_begun == scan->range_count))
        return false;
    if (scan->weight < scan->job->memory)
        return true;
    return scan->job->ordered && candidate->has_range && candidate->range == scan->ranges_taken &&
           !is_due(scan, first_in(candidate->outlet));
}

/* Prefers the oldest range, and a range under way to a new one. */
static reader *choose_reader(scanner *scan)
{
    reader *best = NULL;
    for (reader *next = scan->readers; next < scan->readers + scan->reader_count; next++)
        if (may_fetch(scan, next) &&
            (!best || (next->has_range && (!best->has_range || next->range < best->range))))
            best = next;
    if (best && !best->has_range) {
        best->range = scan->ranges_begun++;
        best->has_range = true;
        best->sought = false;
    }
    return best;
}

static void enqueue(scanner *scan, carrier *arrived)
{
    GQueue *queue = &arrived->reader->outlet->parcels;
    GList *before = queue->tail;
    while (scan->job->ordered && before &&
           ((carrier *)before->data)->parcel.range > arrived->parcel.range)
        before = before->prev;
    g_queue_insert_after_link(queue, before, &arrived->link);
    scan->weight += arrived->weight;
}

/* Runs unlocked. */
static bool fetch(const dv_scan_job *job, reader *source, carrier *into)
{
    dv_parcel *parcel = &into->parcel;
    dv_batch_reset(&parcel->batch);
    g_clear_pointer(&parcel->rest, g_free);
    parcel->range = source->range;
    parcel->failure = NULL;
    into->reader = source;
    into->ready = false;
    source->sought = source->sought ||
                     job->driver->seek(source->cursor, job->ranges[source->range], &into->failure);
    if (!source->sought || !job->driver->fetch(source->cursor, &parcel->batch, &into->failure)) {
        dv_batch_reset(&parcel->batch);
        parcel->failure = &into->failure;
    }
    if (parcel->batch.count > 0 && job->positions != DV_NO_POSITIONS)
        parcel->rest = dv_parcel_rest_after(parcel, parcel->batch.count - 1);
    into->weight = sizeof *into + dv_batch_memory(&parcel->batch);
    return !parcel->failure || parcel->failure->fault == DV_TRANSIENT ||
           parcel->failure->fault == DV_FATAL;
}

static bool pins_reader(const scanner *scan, const carrier *held)
{
    return scan->job->positions == DV_ROW_POSITIONS && held->parcel.batch.count > 0;
}

static void read_batch(scanner *scan, reader *source)
{
    carrier *next = take_spare(scan);
    source->busy = true;
    pthread_mutex_unlock(&scan->lock);
    scan->job->ledger->waiting[DV_WAIT_DATABASE]++;
    bool fetched = fetch(scan->job, source, next);
    scan->job->ledger->waiting[DV_WAIT_DATABASE]--;
    pthread_mutex_lock(&scan->lock);

    if (!fetched)
        fail(scan, &next->failure);
    source->has_range = next->parcel.batch.count > 0;
    source->busy = pins_reader(scan, next);
    enqueue(scan, next);
    if (next->parcel.batch.count > 0) {
        pthread_cond_signal(&scan->changed);
        pthread_mutex_unlock(&scan->lock);
        size_t added = scan->consumer->prepare(scan->consumer->self, &next->parcel);
        pthread_mutex_lock(&scan->lock);
        next->weight += added;
        scan->weight += added;
    }
    next->ready = true;
}

static outlet *choose_outlet(const scanner *scan)
{
    for (outlet *next = scan->outlets; next < scan->outlets + scan->job->outlets; next++)
        if (!next->busy && is_due(scan, first_in(next)) && first_in(next)->ready)
            return next;
    return NULL;
}

static void deliver(scanner *scan, outlet *exit)
{
    carrier *due = g_queue_pop_head_link(&exit->parcels)->data;
    bool pinned = pins_reader(scan, due), ends_range = due->parcel.batch.count == 0;
    exit->busy = true;
    pthread_mutex_unlock(&scan->lock);
    dv_error err;
    bool taken = scan->consumer->take(scan->consumer->self, (size_t)(exit - scan->outlets),
                                      &due->parcel, &err);
    pthread_mutex_lock(&scan->lock);

    exit->busy = false;
    if (!taken)
        fail(scan, &err);
    if (pinned)
        due->reader->busy = false;
    scan->ranges_taken += ends_range;
    scan->weight -= due->weight;
    if (due->weight > MAX_SPARE_BYTES)
        free_carrier(scan, due);
    else
        g_queue_push_head_link(&scan->spares, &due->link);
}

static void *work(void *argument)
{
    scanner *scan = argument;
    pthread_mutex_lock(&scan->lock);
    while (!scan->failed && scan->ranges_taken < scan->range_count) {
        dv_error err;
        outlet *exit = choose_outlet(scan);
        reader *source = exit ? NULL : choose_reader(scan);
        if (!dv_keep_going(&err)) {
            fail(scan, &err);
        } else if (exit) {
            deliver(scan, exit);
        } else if (source) {
            read_batch(scan, source);
        } else {
            pthread_cond_wait(&scan->changed, &scan->lock);
            continue;
        }
        pthread_cond_broadcast(&scan->changed);
    }
    pthread_mutex_unlock(&scan->lock);
    return NULL;
}

static bool open_readers(scanner *scan, dv_error *err)
{
    const dv_scan_job *job = scan->job;
    while (scan->reader_count < MIN(job->cursors, scan->range_count)) {
        dv_cursor *cursor = job->driver->open_cursor(job->scan, err);
        if (!cursor)
            return false;
        outlet *exit = &scan->outlets[scan->reader_count % job->outlets];
        scan->readers[scan->reader_count++] =
            (reader){.driver = job->driver, .cursor = cursor, .outlet = exit};
    }
    return true;
}

bool dv_run_scan(const dv_scan_job *job, const dv_consumer *consumer, dv_error *err)
{
    scanner scan = {.job = job,
                    .consumer = consumer,
                    .readers = g_new0(reader, job->cursors),
                    .range_count = g_strv_length((char **)job->ranges),
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .changed = PTHREAD_COND_INITIALIZER,
                    .outlets = g_new0(outlet, job->outlets),
                    .err = err};
    pthread_mutex_t *opening = job->opening ? job->opening : &scan.lock;
    pthread_mutex_lock(opening);
    scan.failed = !open_readers(&scan, err);
    pthread_mutex_unlock(opening);
    if (!scan.failed)
        dv_run_together(job->threads, work, &scan);

    for (size_t i = 0; i < job->outlets; i++)
        free_carriers(&scan, &scan.outlets[i].parcels);
    free_carriers(&scan, &scan.spares);
    pthread_mutex_lock(opening);
    for (size_t i = 0; i < scan.reader_count; i++)
        job->driver->close_cursor(scan.readers[i].cursor);
    pthread_mutex_unlock(opening);
    g_free(scan.readers);
    g_free(scan.outlets);
    return !scan.failed;
}

void dv_parcel_swap(const dv_parcel *parcel, dv_batch *batch)
{
    dv_batch *own = &((carrier *)parcel)->parcel.batch, rows = *own;
    *own = *batch;
    *batch = rows;
}

char *dv_parcel_rest_after(const dv_parcel *parcel, size_t row)
{
    const reader *source = ((const carrier *)parcel)->reader;
    return source->driver->rest(source->cursor, &parcel->batch, row);
}
