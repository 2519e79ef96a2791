#include "store/sqlite/scan.h"

#include <pthread.h>

#include "store/sqlite/catalog.h"
#include "store/sqlite/cursor.h"
#include "store/sqlite/ranges.h"

#define MAX_CONNECTIONS 16
#define SNAPSHOT_TRIES 8
#define BEGIN_READING "PRAGMA cache_size = -256; BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1"

typedef struct sqlite_scan {
    dv_sqlite *store;
    dv_sqlite_reading reading;
    GPtrArray *ranges;
    pthread_mutex_t lock;
    GPtrArray *idle; /* Connections that no cursor has. */
} sqlite_scan;

static void disconnect(sqlite_scan *scan, size_t keep)
{
    while (scan->idle->len > keep)
        sqlite3_close(g_ptr_array_steal_index(scan->idle, scan->idle->len - 1));
}

static bool add_connection(sqlite_scan *scan, dv_error *err)
{
    sqlite3 *db = dv_sqlite_connect(scan->store, err);
    if (!db)
        return false;
    /* A writer that waits for the first connection keeps later ones out, so they do not wait. */
    if (scan->idle->len > 0)
        sqlite3_busy_handler(db, NULL, NULL);
    if (!dv_sqlite_run(db, BEGIN_READING, err)) {
        sqlite3_close(db);
        return false;
    }
    g_ptr_array_add(scan->idle, db);
    return true;
}

/* In WAL mode a writer can commit between the starts of two readers. The store's own connection
 * tells whether one did; in the other modes the first reader's lock prevents it. */
static bool share_snapshot(sqlite_scan *scan, size_t wanted, dv_error *err)
{
    sqlite3 *witness = scan->store->db;
    bool wal;
    if (!dv_sqlite_is_in_wal_mode(witness, &wal, err))
        return false;
    for (int tries = 0; tries < SNAPSHOT_TRIES; tries++) {
        int64_t before = 0, after = 0;
        disconnect(scan, 0);
        if ((wal && !dv_sqlite_ask(witness, "PRAGMA data_version", NULL, &before, err)) ||
            !add_connection(scan, err))
            return false;
        dv_error fewer;
        while (scan->idle->len < wanted && add_connection(scan, &fewer))
            continue;
        if (wal && !dv_sqlite_ask(witness, "PRAGMA data_version", NULL, &after, err))
            return false;
        if (before == after)
            return true;
    }
    disconnect(scan, 1);
    return true;
}

static bool plan_ranges(sqlite_scan *scan, dv_error *err)
{
    sqlite3 *db = scan->idle->pdata[0];
    dv_sqlite_reading *reading = &scan->reading;
    const dv_table *table = reading->plan->table;
    if (!reading->rowid)
        g_ptr_array_add(scan->ranges, g_strdup("all"));
    else if (!dv_sqlite_find_numbering(db, table, &reading->numbering, err) ||
             !dv_sqlite_plan_ranges(db, table, (int64_t)reading->batch_rows, reading->numbering,
                                    scan->ranges, err))
        return false;
    disconnect(scan, scan->ranges->len);
    g_ptr_array_add(scan->ranges, NULL);

    /* A selection that SQLite refuses is found before any output is made. */
    dv_cursor *trial = dv_sqlite_new_cursor(db, reading, scan, err);
    if (trial)
        dv_sqlite_free_cursor(trial, NULL);
    return trial;
}

static const char *why_outdated(dv_scan *base, const char *saved)
{
    const sqlite_scan *scan = (const sqlite_scan *)base;
    dv_rowid_range then;
    dv_error ignored;
    if (!scan->reading.rowid)
        return "the table is no longer read by its rowids";
    if (!dv_rowid_range_parse(saved, &then, &ignored) ||
        dv_sqlite_is_numbered(scan->idle->pdata[0], scan->reading.plan->table, then.numbering))
        return NULL;
    return "a VACUUM, a restored dump or a change of schema may have renumbered the table's rows";
}

dv_scan *dv_sqlite_open_scan(dv_store *base, const dv_read_plan *plan, size_t threads,
                             dv_scan_traits *traits, dv_error *err)
{
    sqlite_scan *scan = g_new(sqlite_scan, 1);
    *scan = (sqlite_scan){.store = (dv_sqlite *)base,
                          .ranges = g_ptr_array_new_with_free_func(g_free),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .idle = g_ptr_array_new()};
    if (!dv_sqlite_reading_init(&scan->reading, plan, &scan->store->arena, err) ||
        !share_snapshot(scan, scan->reading.rowid ? MIN(threads, MAX_CONNECTIONS) : 1, err) ||
        !plan_ranges(scan, err)) {
        dv_sqlite_close_scan((dv_scan *)scan);
        return NULL;
    }
    *traits = (dv_scan_traits){.types = scan->reading.types,
                               .ranges = (const char *const *)scan->ranges->pdata,
                               .cursors = scan->idle->len,
                               .ordered = true,
                               .resumable = scan->reading.rowid,
                               .why_outdated = why_outdated,
                               .scan = (dv_scan *)scan};
    return (dv_scan *)scan;
}

void dv_sqlite_close_scan(dv_scan *base)
{
    sqlite_scan *scan = (sqlite_scan *)base;
    if (!scan)
        return;
    disconnect(scan, 0);
    g_ptr_array_unref(scan->idle);
    g_ptr_array_unref(scan->ranges);
    g_free(scan);
}

static void give_back(sqlite_scan *scan, sqlite3 *db)
{
    pthread_mutex_lock(&scan->lock);
    g_ptr_array_add(scan->idle, db);
    pthread_mutex_unlock(&scan->lock);
}

dv_cursor *dv_sqlite_open_cursor(dv_scan *base, dv_error *err)
{
    sqlite_scan *scan = (sqlite_scan *)base;
    pthread_mutex_lock(&scan->lock);
    sqlite3 *db = scan->idle->len > 0 ? g_ptr_array_steal_index(scan->idle, 0) : NULL;
    pthread_mutex_unlock(&scan->lock);
    if (!db) {
        dv_fail_as(err, DV_INTERNAL, "more SQLite cursors were opened than the scan has");
        return NULL;
    }
    dv_cursor *cursor = dv_sqlite_new_cursor(db, &scan->reading, scan, err);
    if (!cursor)
        give_back(scan, db);
    return cursor;
}

void dv_sqlite_close_cursor(dv_cursor *base)
{
    if (!base)
        return;
    void *scan;
    sqlite3 *db = dv_sqlite_free_cursor(base, &scan);
    give_back(scan, db);
}
