/* Counts by reading keys: unlike count(*), that is paged, so no range is too large for it. */
#include "core/stop.h"
#include "core/thread.h"
#include "store/cassandra/read/census.h"
#include "store/cassandra/read/pager.h"

typedef struct count {
    pthread_mutex_t lock; /* For all that changes here. */
    dv_cql_census census;
    size_t wanted_partitions; /* 0 unless they are to be printed. */
    size_t next_range;
    int64_t started_at, rows_per_second, bytes_per_second;
    uint64_t bytes;
    dv_error failure;
} count;

/* One thread's. */
typedef struct counter {
    count *count;
    dv_cql_pager *pager;
    dv_buffer bytes;
    dv_buffer key; /* Of the partition in hand, which has so many rows. */
    uint64_t rows;
    uint64_t too_few; /* A partition with no more rows is not among the largest. */
} counter;

static int compare_partitions(const void *a, const void *b)
{
    uint64_t x = ((const dv_cql_partition *)a)->rows, y = ((const dv_cql_partition *)b)->rows;
    return (x < y) - (x > y);
}

static void clear_partition(void *partition)
{
    g_bytes_unref(((dv_cql_partition *)partition)->key);
}

static void keep_largest(GArray *largest, size_t wanted)
{
    g_array_sort(largest, compare_partitions);
    g_array_set_size(largest, (guint)MIN(largest->len, wanted));
}

static void end_partition(counter *counter)
{
    count *count = counter->count;
    GArray *largest = count->census.largest;
    if (counter->rows > counter->too_few) {
        dv_cql_partition partition = {counter->rows,
                                      g_bytes_new(counter->key.data, counter->key.size)};
        pthread_mutex_lock(&count->lock);
        g_array_append_val(largest, partition);
        if (largest->len >= 2 * count->wanted_partitions) {
            keep_largest(largest, count->wanted_partitions);
            counter->too_few = g_array_index(largest, dv_cql_partition, largest->len - 1).rows;
        }
        pthread_mutex_unlock(&count->lock);
    }
    counter->rows = counter->key.size = 0;
}

/* The partition key's columns are the first results. */
static void follow_partitions(counter *counter, const dv_cql_page *page)
{
    size_t columns = counter->count->census.scan->table->partition_key_count;
    for (size_t i = 0; i < page->count; i++) {
        dv_wire row = dv_cql_page_row(page, &counter->bytes, i);
        dv_slice key = row.rest;
        for (size_t column = 0; column < columns; column++)
            dv_wire_bytes(&row);
        key.size -= row.rest.size;
        if (!dv_slice_equal(key, dv_buffer_slice(&counter->key))) {
            end_partition(counter);
            dv_buffer_add(&counter->key, key.data, key.size);
        }
        counter->rows++;
    }
}

static int64_t time_for(uint64_t amount, int64_t per_second)
{
    return per_second > 0 ? (int64_t)((double)amount / (double)per_second * G_USEC_PER_SEC) : 0;
}

/* Adds a page to the totals, and waits for as long as the limits on speed ask. */
static bool add_page(counter *counter, const dv_cql_page *page, dv_error *err)
{
    count *count = counter->count;
    const dv_cql_ring *ring = &count->census.scan->session->ring;
    pthread_mutex_lock(&count->lock);
    count->census.of_range[dv_cql_range_of(ring, dv_cql_pager_end(counter->pager))] += page->count;
    count->census.total += page->count;
    count->bytes += counter->bytes.size;
    int64_t due = count->started_at + MAX(time_for(count->census.total, count->rows_per_second),
                                          time_for(count->bytes, count->bytes_per_second));
    *err = count->failure;
    pthread_mutex_unlock(&count->lock);
    int64_t wait = due - g_get_monotonic_time();
    return !err->fault && (wait <= 0 || dv_pause(wait, err));
}

static bool count_range(counter *counter, const char *range, dv_error *err)
{
    dv_cql_page page;
    if (!dv_cql_pager_seek(counter->pager, range, err))
        return false;
    while (dv_cql_pager_next(counter->pager, &counter->bytes, &page, err)) {
        if (page.count == 0) {
            end_partition(counter);
            return true;
        }
        if (counter->count->wanted_partitions > 0)
            follow_partitions(counter, &page);
        if (!add_page(counter, &page, err))
            break;
    }
    return false;
}

static const char *take_range(count *count)
{
    pthread_mutex_lock(&count->lock);
    const char *range = count->census.scan->ranges->pdata[count->next_range];
    range = count->failure.fault ? NULL : range;
    count->next_range += range != NULL;
    pthread_mutex_unlock(&count->lock);
    return range;
}

static void *run_counter(void *argument)
{
    count *count = argument;
    dv_error err = {0};
    counter counter = {.count = count, .pager = dv_cql_pager_new(count->census.scan, &err)};
    bool going = counter.pager != NULL;
    for (const char *range; going && (range = take_range(count));)
        going = count_range(&counter, range, &err);
    pthread_mutex_lock(&count->lock);
    if (!going && !count->failure.fault)
        count->failure = err;
    pthread_mutex_unlock(&count->lock);
    dv_cql_pager_free(counter.pager);
    dv_buffer_clear(&counter.bytes);
    dv_buffer_clear(&counter.key);
    return NULL;
}

static bool check_modes(const dv_settings *settings, const dv_read_plan *plan, dv_error *err)
{
    const dv_table *table = plan->table;
    const char *const *modes = dv_setting_list(settings, "stats.modes");
    if (!*modes)
        return dv_fail(err, "stats.modes (-stats) is empty");
    for (; (table->query || !dv_part_is_whole(&plan->part)) && *modes; modes++)
        if (strcmp(*modes, "global") != 0)
            return dv_fail(err, "part of a table or a query can be counted only with stats.modes "
                                "(-stats) = global");
    if (!table->query && dv_cql_counts_by(settings, "partitions") &&
        ((const dv_cql_table *)table->native)->partition_key_count == table->key_count)
        return dv_fail(err,
                       "table %s has no clustering column, so every partition has one row; "
                       "leave partitions out of stats.modes (-stats)",
                       table->name);
    return true;
}

bool dv_cql_count(dv_store *store, const dv_read_plan *plan, uint64_t *total, GString *lines,
                  dv_error *err)
{
    dv_cql_session *session = dv_cql_session_of(store);
    const dv_settings *settings = session->settings;
    dv_cql_scan *scan =
        check_modes(settings, plan, err) ? dv_cql_open_key_scan(session, plan, err) : NULL;
    if (!scan)
        return false;
    g_autoptr(GArray) largest = g_array_new(FALSE, FALSE, sizeof(dv_cql_partition));
    g_array_set_clear_func(largest, clear_partition);
    count count = {
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .census = {scan, 0, dv_arena_new(&session->arena, uint64_t, session->ring.mark_count),
                   largest},
        .started_at = g_get_monotonic_time(),
        .rows_per_second = dv_setting_integer(settings, "executor.maxPerSecond"),
        .bytes_per_second = dv_setting_integer(settings, "executor.maxBytesPerSecond"),
    };
    if (dv_cql_counts_by(settings, "partitions"))
        count.wanted_partitions = (size_t)dv_setting_integer(settings, "stats.numPartitions");
    pthread_t *threads = dv_arena_new(&session->arena, pthread_t, scan->cursors);
    for (size_t i = 0; i < scan->cursors; i++)
        threads[i] = dv_thread_start(run_counter, &count);
    for (size_t i = 0; i < scan->cursors; i++)
        pthread_join(threads[i], NULL);
    keep_largest(largest, count.wanted_partitions);
    *total = count.census.total;
    *err = count.failure;
    bool counted = !err->fault && dv_cql_print_census(&count.census, lines, err);
    dv_cql_close_scan((dv_scan *)scan);
    return counted;
}
