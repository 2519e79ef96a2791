/* Small ranges are scanned as one strand, in their order. Large ones would then be read one after
 * another, so they are dealt to a strand for each cursor, and the strands take turns. */
#include "executor/table/pass.h"

#include "core/bounds.h"
#include "core/thread.h"
#include "executor/unload/scanner.h"

#define READ_AHEAD_PER_CURSOR (4 * DV_MIB)

enum {
    ROWS_PER_TURN = 4096, /* Saved progress depends on it. */
    HAULS_AHEAD = 2,
    PATIENCE_MICROSECONDS = 100000
};

typedef struct strand {
    dv_table_pass *pass;
    const char **ranges;
    size_t cursors;
    pthread_t thread;
    GQueue hauls;
    size_t taken; /* Rows of the first haul. */
    bool ended;
} strand;

struct dv_table_pass {
    dv_table_source *source;
    dv_scan *scan, *filtered;
    strand *strands;
    size_t count, range_count;
    size_t turn, turn_rows;
    dv_haul *lent; /* It holds the last proof. */
    pthread_mutex_t opening;

    pthread_mutex_t lock; /* For the strands' hauls and ends, and all that follows. */
    pthread_cond_t changed;
    size_t ranges_done;
    bool stopping;
    dv_error failure;
};

typedef struct prepared {
    const uint64_t *proofs;
    size_t bytes;
} prepared;

/* A TTL counts down while its row waits, so it travels as the moment of expiry. */
static void settle_times(const dv_table_source *source, dv_batch *batch, size_t row)
{
    dv_cell *cells = dv_batch_row(batch, row);
    const dv_cell *clock = &cells[source->width];
    const dv_table *table = source->plan.table;
    /* With only shared values and part of a key, it is no row at all. */
    bool has_time = dv_cell_is_absent(&cells[table->key[table->key_count - 1]]);
    for (size_t i = source->typing.first_time; i < source->width; i += 2) {
        const dv_term *selection = source->plan.selection;
        const dv_column *column = &table->columns[selection[i].arguments - selection];
        has_time |= column->timing == DV_TIMED && !dv_cell_is_absent(&cells[i]);
        if (cells[i + 1].tag == DV_INT)
            cells[i + 1] = dv_integer_cell(DV_TIMESTAMP, clock->integer + cells[i + 1].integer);
    }
    if (source->needs_times && !has_time)
        dv_batch_reject(batch, row, DV_STAGE_CONNECTOR, NULL,
                        "the row has only a key, whose write time and TTL Cassandra does not tell; "
                        "with schema.writeTimes = wherePossible it is written as new, with no TTL");
}

static size_t prepare(void *self, dv_parcel *parcel)
{
    const dv_table_source *source = ((const strand *)self)->pass->source;
    dv_batch *batch = &parcel->batch;
    uint64_t *proofs = dv_arena_new(&batch->arena, uint64_t, batch->count);
    size_t bytes = 0;
    bool may_resume = !source->typing.only_compares;
    for (size_t row = 0; row < batch->count; row++) {
        if (batch->records[row].problem)
            continue;
        dv_cell *cells = dv_batch_row(batch, row);
        uint64_t proof = 0;
        for (const dv_cell *cell = cells; cell < cells + source->typing.first_time; cell++) {
            bool has_fraction = cell->tag == DV_DECIMAL || cell->tag == DV_TIMESTAMP;
            if (may_resume)
                proof = dv_cell_hash(cell, proof + cell->tag) + (has_fraction ? cell->nanos : 0);
            bytes += dv_cell_has_bytes(cell) ? cell->size : sizeof cell->integer;
        }
        proofs[row] = proof;
        if (source->typing.first_time < source->width)
            settle_times(source, batch, row);
    }
    *(prepared *)parcel->work = (prepared){proofs, bytes};
    return 0;
}

static bool take(void *self, size_t outlet, const dv_parcel *parcel, dv_error *err)
{
    (void)outlet;
    strand *own = self;
    dv_table_pass *pass = own->pass;
    if (parcel->failure)
        return dv_fail(err, "%s", parcel->failure->text);
    dv_haul *haul = NULL;
    if (parcel->batch.count > 0) {
        const prepared *work = parcel->work;
        haul = dv_haul_new(pass->source);
        haul->proofs = work->proofs;
        haul->row_bytes = work->bytes / parcel->batch.count;
        dv_parcel_swap(parcel, &haul->batch);
    }
    pthread_mutex_lock(&pass->lock);
    while (haul && own->hauls.length >= HAULS_AHEAD && !pass->stopping)
        pthread_cond_wait(&pass->changed, &pass->lock);
    if (haul)
        g_queue_push_tail(&own->hauls, haul);
    pass->ranges_done += !haul;
    bool stopping = pass->stopping;
    pthread_cond_broadcast(&pass->changed);
    pthread_mutex_unlock(&pass->lock);
    return !stopping || dv_fail_as(err, DV_INTERRUPTED, "interrupted");
}

static void clear_work(void *work)
{
    (void)work;
}

size_t dv_table_pass_memory(const dv_table_source *source)
{
    return (size_t)dv_setting_integer(source->context->settings, "executor.maxMemory") / 8;
}

static void *run_strand(void *argument)
{
    strand *own = argument;
    dv_table_pass *pass = own->pass;
    const dv_context *context = pass->source->context;
    size_t memory = dv_table_pass_memory(pass->source) / pass->count;
    dv_scan_job job = {.driver = pass->filtered ? pass->source->filter.driver
                                                : pass->source->store->driver,
                       .scan = pass->filtered ? pass->filtered : pass->scan,
                       .ledger = context->ledger,
                       .opening = &pass->opening,
                       .ranges = own->ranges,
                       .cursors = own->cursors,
                       .threads = own->cursors + (own->cursors > 1),
                       .outlets = 1,
                       .ordered = true,
                       .memory = MIN(own->cursors * READ_AHEAD_PER_CURSOR, memory)};
    dv_consumer consumer = {own, sizeof(prepared), prepare, take, clear_work};
    dv_error err;
    bool ok = dv_run_scan(&job, &consumer, &err);
    pthread_mutex_lock(&pass->lock);
    own->ended = true;
    if (!ok && !pass->failure.fault)
        pass->failure = err;
    pthread_cond_broadcast(&pass->changed);
    pthread_mutex_unlock(&pass->lock);
    return NULL;
}

dv_table_pass *dv_table_pass_start(dv_table_source *source, dv_error *err)
{
    dv_scan *scan = dv_table_source_scan(source, err);
    if (!scan)
        return NULL;
    const dv_scan_traits *traits = &source->traits;
    const dv_scan_filter *filter = &source->filter;
    size_t ranges = source->is_void ? 0 : g_strv_length((char **)traits->ranges);
    size_t cursors = MAX(traits->cursors, 1);
    size_t count = traits->ordered ? 1 : CLAMP(ranges, 1, cursors);
    dv_table_pass *pass = g_new(dv_table_pass, 1);
    *pass = (dv_table_pass){.source = source,
                            .scan = scan,
                            .filtered = filter->begin ? filter->begin(filter->self, scan) : NULL,
                            .strands = g_new0(strand, count),
                            .count = count,
                            .range_count = ranges,
                            .opening = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < count; i++) {
        strand *own = &pass->strands[i];
        *own = (strand){.pass = pass,
                        .ranges = g_new0(const char *, ranges / count + 2),
                        .cursors = cursors / count};
        for (size_t range = i; range < ranges; range += count)
            own->ranges[range / count] = traits->ranges[range];
        own->thread = dv_thread_start(run_strand, own);
    }
    return pass;
}

void dv_table_pass_stop(dv_table_pass *pass)
{
    if (!pass)
        return;
    pthread_mutex_lock(&pass->lock);
    pass->stopping = true;
    pthread_cond_broadcast(&pass->changed);
    pthread_mutex_unlock(&pass->lock);
    for (strand *own = pass->strands; own < pass->strands + pass->count; own++) {
        pthread_join(own->thread, NULL);
        g_queue_clear_full(&own->hauls, (GDestroyNotify)dv_haul_release);
        g_free(own->ranges);
    }
    dv_haul_release(pass->lent);
    pass->source->store->driver->close_scan(pass->scan);
    g_free(pass->strands);
    g_free(pass);
}

static void pass_turn(dv_table_pass *pass)
{
    pass->turn = (pass->turn + 1) % pass->count;
    pass->turn_rows = 0;
}

/* With the lock held: waits until the strand whose turn it is has rows. */
static dv_read wait_for_rows(dv_table_pass *pass, dv_error *err)
{
    int64_t deadline = g_get_monotonic_time() + PATIENCE_MICROSECONDS;
    for (size_t ended = 0; ended < pass->count;) {
        const strand *own = &pass->strands[pass->turn];
        if (own->hauls.length > 0)
            return DV_READ_CHUNK;
        if (pass->failure.fault) {
            *err = pass->failure;
            return DV_READ_ERROR;
        }
        if (own->ended) {
            pass_turn(pass);
            ended++;
        } else if (!dv_wait_until(&pass->changed, &pass->lock, deadline)) {
            return DV_READ_NOTHING_YET;
        }
    }
    return DV_READ_END;
}

/* With the lock held. Returns the first row's place in `lent`. */
static size_t take_rows(dv_table_pass *pass, size_t limit, dv_chunk *chunk)
{
    strand *own = &pass->strands[pass->turn];
    size_t first = own->taken;
    pass->lent = g_queue_peek_head(&own->hauls);
    chunk->records = MIN(limit, pass->lent->batch.count - first);
    if (pass->count > 1)
        chunk->records = MIN(chunk->records, ROWS_PER_TURN - pass->turn_rows);
    chunk->done = (double)pass->ranges_done / (double)pass->range_count;
    own->taken += chunk->records;
    if (own->taken < pass->lent->batch.count) {
        pass->lent->users++;
    } else {
        g_queue_pop_head(&own->hauls);
        own->taken = 0;
        pthread_cond_broadcast(&pass->changed);
    }
    pass->turn_rows += chunk->records;
    if (pass->turn_rows == ROWS_PER_TURN)
        pass_turn(pass);
    return first;
}

static void copy_documents(const dv_batch *from, size_t first, dv_chunk *chunk)
{
    static const dv_slice malformed = {"\5\0\0\0\1", 5};
    for (size_t row = first; row < first + chunk->records; row++) {
        dv_slice document =
            from->records[row].problem ? malformed : dv_cell_slice(dv_batch_row(from, row));
        dv_buffer_add(&chunk->batch.bytes, document.data, document.size);
    }
}

dv_read dv_table_pass_next(dv_table_pass *pass, size_t limit, dv_chunk *chunk, dv_slice *proof,
                           size_t *bytes, dv_error *err)
{
    g_clear_pointer(&pass->lent, dv_haul_release);
    pthread_mutex_lock(&pass->lock);
    dv_read status = wait_for_rows(pass, err);
    size_t first = status == DV_READ_CHUNK ? take_rows(pass, limit, chunk) : 0;
    pthread_mutex_unlock(&pass->lock);
    if (status != DV_READ_CHUNK)
        return status;
    dv_haul *haul = pass->lent;
    *proof = (dv_slice){(const char *)(haul->proofs + first), chunk->records * sizeof(uint64_t)};
    *bytes = chunk->records * haul->row_bytes;
    if (pass->source->has_documents) {
        copy_documents(&haul->batch, first, chunk);
        return status;
    }
    haul->users++;
    chunk->haul = haul;
    chunk->haul_row = first;
    chunk->borrowed = dv_batch_memory(&haul->batch) / haul->batch.count * chunk->records;
    return status;
}
