/* The scanner over a scripted store, whose ranges are "first end" of consecutive integers. */
#include "executor/unload/scanner.h"

#include <stdatomic.h>

enum {
    RANGES = 23,
    MAX_OUTLETS = 3,
    BATCH_ROWS = 7,
};

typedef struct script {
    int64_t unreadable; /* The fetch that would return this row fails. */
    dv_scan_job job;
    int64_t firsts[RANGES + 1], next[RANGES];
    size_t outlet_of[RANGES];
    size_t ended[MAX_OUTLETS];
    atomic_int failures, in_flight, most_in_flight;
} script;

typedef struct cursor {
    script *script;
    int64_t next, end;
} cursor;

static dv_cursor *open_cursor(dv_scan *scan, G_GNUC_UNUSED dv_error *err)
{
    cursor *fresh = g_new0(cursor, 1);
    fresh->script = (script *)scan;
    return (dv_cursor *)fresh;
}

static void close_cursor(dv_cursor *base)
{
    g_free(base);
}

static bool seek(dv_cursor *base, const char *range, G_GNUC_UNUSED dv_error *err)
{
    cursor *self = (cursor *)base;
    char *end = NULL;
    self->next = g_ascii_strtoll(range, &end, 10);
    self->end = g_ascii_strtoll(end, NULL, 10);
    return true;
}

static bool fetch(dv_cursor *base, dv_batch *batch, dv_error *err)
{
    cursor *self = (cursor *)base;
    dv_batch_shape(batch, 1, (size_t)MIN(self->end - self->next, BATCH_ROWS));
    for (size_t row = 0; row < batch->count; row++) {
        if (self->next == self->script->unreadable)
            return dv_fail_as(err, DV_TRANSIENT, "unreadable");
        batch->cells[row] = dv_integer_cell(DV_INT, self->next++);
    }
    g_thread_yield();
    return true;
}

/* Like a real cursor's, it is right only for the batch last fetched. */
static char *rest(dv_cursor *base, const dv_batch *batch, size_t row)
{
    const cursor *self = (cursor *)base;
    return g_strdup_printf("%" G_GINT64_FORMAT, self->next - (int64_t)(batch->count - row - 1));
}

static const dv_store_driver driver = {.open_cursor = open_cursor,
                                       .close_cursor = close_cursor,
                                       .seek = seek,
                                       .fetch = fetch,
                                       .rest = rest};

static size_t prepare(void *self, dv_parcel *parcel)
{
    script *test = self;
    int now = ++test->in_flight;
    if (now > test->most_in_flight)
        test->most_in_flight = now;
    *(int64_t *)parcel->work = parcel->batch.cells[0].integer;
    g_thread_yield();
    return 0;
}

static void check_rows(script *test, size_t outlet, const dv_parcel *parcel)
{
    int64_t *next = &test->next[parcel->range];
    if (*next == test->firsts[parcel->range])
        test->outlet_of[parcel->range] = outlet;
    g_assert_cmpuint(test->outlet_of[parcel->range], ==, outlet);
    g_assert_cmpint(*(int64_t *)parcel->work, ==, *next);
    if (test->job.positions == DV_ROW_POSITIONS) {
        g_autofree char *after_first = dv_parcel_rest_after(parcel, 0);
        g_assert_cmpint(g_ascii_strtoll(after_first, NULL, 10), ==, *next + 1);
    }
    for (size_t row = 0; row < parcel->batch.count; row++)
        g_assert_cmpint(parcel->batch.cells[row].integer, ==, (*next)++);
    if (test->job.positions != DV_NO_POSITIONS)
        g_assert_cmpint(g_ascii_strtoll(parcel->rest, NULL, 10), ==, *next);
    test->in_flight--;
}

static bool take(void *self, size_t outlet, const dv_parcel *parcel, G_GNUC_UNUSED dv_error *err)
{
    script *test = self;
    if (test->job.ordered)
        g_assert_cmpuint(parcel->range, ==, test->ended[0]);
    if (parcel->batch.count > 0) {
        check_rows(test, outlet, parcel);
        return true;
    }
    test->ended[outlet]++;
    if (parcel->failure)
        test->failures++;
    else
        g_assert_cmpint(test->next[parcel->range], ==, test->firsts[parcel->range + 1]);
    return true;
}

static void clear_work(G_GNUC_UNUSED void *work)
{
}

static void run_seed(guint32 seed)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
    g_auto(GStrv) ranges = g_new0(char *, RANGES + 1);
    script test = {0};
    dv_ledger ledger = DV_LEDGER_INIT;
    for (size_t i = 0; i < RANGES; i++) {
        test.next[i] = test.firsts[i];
        test.firsts[i + 1] = test.firsts[i] + g_rand_int_range(chance, 0, 60);
        ranges[i] = g_strdup_printf("%d %d", (int)test.firsts[i], (int)test.firsts[i + 1]);
    }
    test.unreadable = seed % 5 == 0 ? test.firsts[RANGES] / 2 : -1;
    size_t cursors = (size_t)g_rand_int_range(chance, 1, 6);
    bool ordered = g_rand_boolean(chance);
    test.job = (dv_scan_job){.driver = &driver,
                             .scan = (dv_scan *)&test,
                             .ledger = &ledger,
                             .ranges = (const char *const *)ranges,
                             .cursors = cursors,
                             .threads = (size_t)g_rand_int_range(chance, 1, 7),
                             .outlets = ordered ? 1 : MIN(cursors, 1 + seed % MAX_OUTLETS),
                             .ordered = ordered,
                             .positions = (dv_positions)g_rand_int_range(chance, 0, 3),
                             .memory = g_rand_boolean(chance) ? 1 : SIZE_MAX};
    dv_consumer consumer = {&test, sizeof(int64_t), prepare, take, clear_work};
    dv_error err;
    g_assert_true(dv_run_scan(&test.job, &consumer, &err));
    g_assert_cmpuint(test.ended[0] + test.ended[1] + test.ended[2], ==, RANGES);
    g_assert_cmpint(test.failures, ==, test.unreadable >= 0);
    if (test.job.memory == 1)
        g_assert_cmpint(test.most_in_flight, <=, (int)cursors + 2);
}

static void test_each_row_arrives_once_in_order(void)
{
    for (guint32 seed = 0; seed < 150; seed++)
        run_seed(seed);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/scanner/each-row-once-in-order", test_each_row_arrives_once_in_order);
    return g_test_run();
}
