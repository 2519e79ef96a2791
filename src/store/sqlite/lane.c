#include "store/sqlite/lane.h"

#include <fcntl.h>

#include "core/bounds.h"
#include "store/sqlite/progress.h"
#include "store/sqlite/rows.h"
#include "store/sqlite/writeback.h"

/* Each is a level of rows that come before the rows that they refer to. */
#define MAX_KEY_PASSES 64

typedef struct sqlite_lane {
    dv_sqlite_writer *writer;
    sqlite3 *db;
    dv_sqlite_rows rows;
    bool in_bulk;
    /* The cells of the rows in the open transaction, to write again if a trigger ends it. For a
     * plan that replaces rows, those of the current write. */
    dv_buffer applied;
    dv_writeback *writeback;
} sqlite_lane;

/* There even an idle connection holds a lock, which closing a descriptor of our own would release.
 * Another program would then take itself for the last, and remove the log that is being written. */
static bool may_be_in_wal_mode(const dv_sqlite *store)
{
    bool wal;
    return !dv_sqlite_is_in_wal_mode(store->db, &wal, &(dv_error){0}) || wal;
}

dv_lane *dv_sqlite_open_lane(dv_writer *base, G_GNUC_UNUSED size_t index, dv_error *err)
{
    dv_sqlite_writer *writer = (dv_sqlite_writer *)base;
    dv_sqlite *store = writer->store;
    sqlite_lane *lane = g_new(sqlite_lane, 1);
    *lane = (sqlite_lane){.writer = writer, .db = store->db, .in_bulk = writer->in_bulk};
    g_autofree char *cache = g_strdup_printf("PRAGMA cache_size = -%zu", writer->cache / DV_KIB);
    if (!dv_sqlite_rows_init(&lane->rows, writer, err) || !dv_sqlite_run(lane->db, cache, err)) {
        dv_sqlite_close_lane((dv_lane *)lane);
        return NULL;
    }
    if (store->descriptor < 0 && !may_be_in_wal_mode(store))
        store->descriptor = open(store->path, O_RDONLY | O_CLOEXEC);
    return (dv_lane *)lane;
}

void dv_sqlite_rollback(dv_lane *base)
{
    sqlite_lane *lane = (sqlite_lane *)base;
    dv_sqlite_roll_back(lane->db);
    g_clear_pointer(&lane->writeback, dv_writeback_stop);
    lane->applied.size = 0;
}

void dv_sqlite_close_lane(dv_lane *base)
{
    sqlite_lane *lane = (sqlite_lane *)base;
    if (!lane)
        return;
    dv_sqlite_rollback(base);
    dv_sqlite_rows_clear(&lane->rows);
    dv_buffer_clear(&lane->applied);
    g_free(lane);
}

/* Waits for readers now: while one remains, the cache cannot spill and would grow unbounded. */
static bool begin(sqlite_lane *lane, dv_error *err)
{
    if (!lane->writeback && lane->writer->store->descriptor >= 0)
        lane->writeback = dv_writeback_start(lane->writer->store->descriptor);
    return !sqlite3_get_autocommit(lane->db) || dv_sqlite_run(lane->db, "BEGIN EXCLUSIVE", err);
}

bool dv_sqlite_clear(dv_lane *base, dv_error *err)
{
    sqlite_lane *lane = (sqlite_lane *)base;
    const dv_sqlite_writer *writer = lane->writer;
    if (begin(lane, err) &&
        (!writer->table->referred_to ||
         dv_sqlite_run(lane->db, "PRAGMA defer_foreign_keys = ON", err)) &&
        dv_sqlite_delete_rows(writer->store, writer->plan->table, writer->plan->replace_where, err))
        return true;
    dv_sqlite_rollback(base);
    return false;
}

/* The transaction that replaces rows cannot be made again. */
static bool go_on(sqlite_lane *lane, dv_error *err)
{
    if (lane->writer->plan->replaces && sqlite3_get_autocommit(lane->db))
        return dv_fail(err, "SQLite rolled the replacement back, as RAISE(ROLLBACK) in a trigger "
                            "does; the old rows remain");
    return begin(lane, err);
}

static void remember(sqlite_lane *lane, const dv_row *row, const dv_row *end)
{
    for (; row < end; row++)
        dv_buffer_add(&lane->applied, (const void *)&row->cells, sizeof(dv_cell *));
}

/* Brings the database to where the transaction was last known to be. */
static bool start_again(sqlite_lane *lane, dv_error *err)
{
    bool replaces = lane->writer->plan->replaces;
    if (!replaces)
        dv_sqlite_roll_back(lane->db);
    if (!go_on(lane, err) || (replaces && !dv_sqlite_run(lane->db, "ROLLBACK TO one_write", err)))
        return false;
    const dv_cell *const *applied = (const dv_cell *const *)lane->applied.data;
    for (size_t i = 0; i < lane->applied.size / sizeof(dv_cell *); i++) {
        dv_sqlite_verdict verdict = dv_sqlite_apply_one(&lane->rows, applied[i], false, err);
        if (verdict == DV_SQLITE_REFUSED)
            return dv_fail_as(err, DV_TRANSIENT, "%s changed while rows were being written again",
                              lane->writer->store->path);
        if (verdict == DV_SQLITE_FAILED)
            return false;
    }
    return true;
}

static bool write_one(sqlite_lane *lane, dv_write *write, size_t index, bool check_keys,
                      dv_error *err)
{
    dv_row *row = &write->rows[index];
    dv_sqlite_verdict verdict = dv_sqlite_apply_one(&lane->rows, row->cells, check_keys, err);
    if (verdict == DV_SQLITE_FAILED)
        return false;
    if (verdict == DV_SQLITE_REFUSED) {
        const GString *detail = lane->rows.detail;
        dv_write_mark(write, index, DV_ROW_REFUSED, lane->rows.cause->str,
                      detail->len > 0 ? detail->str : NULL);
        return !sqlite3_get_autocommit(lane->db) || start_again(lane, err);
    }
    row->outcome = verdict == DV_SQLITE_APPLIED ? DV_ROW_DONE : DV_ROW_SKIPPED;
    row->problem = NULL;
    remember(lane, row, row + 1);
    return true;
}

static bool write_rows(sqlite_lane *lane, dv_write *write, dv_error *err)
{
    const dv_row *at = write->rows, *end = at + write->count;
    while (at < end) {
        const dv_row *first = at;
        if (lane->in_bulk && !dv_sqlite_apply_many(&lane->rows, &at, end)) {
            lane->in_bulk = false;
            at = first;
            if (!start_again(lane, err))
                return false;
        }
        remember(lane, first, at);
        /* The row that ended the statement goes alone, which gives its reason if it is bad. */
        if (at < end && !write_one(lane, write, (size_t)(at++ - write->rows), false, err))
            return false;
    }
    return true;
}

/* Refuses each row that breaks a deferred key. A new row gets further tries, since what it refers
 * to may have come after it; going backwards settles a chain of such rows in one pass. */
static bool write_checking_keys(sqlite_lane *lane, dv_write *write, dv_error *err)
{
    g_autofree bool *waiting = g_new(bool, write->count);
    memset(waiting, true, write->count);
    int passes = lane->writer->plan->mode == DV_INSERT ? MAX_KEY_PASSES : 1;
    bool progressed = true;
    for (int pass = 0; pass < passes && progressed; pass++) {
        progressed = false;
        for (size_t n = 0; n < write->count; n++) {
            size_t i = pass % 2 == 0 ? n : write->count - 1 - n;
            if (!waiting[i])
                continue;
            if (!write_one(lane, write, i, true, err))
                return false;
            waiting[i] = write->rows[i].outcome == DV_ROW_REFUSED && lane->rows.broke_key;
            progressed |= !waiting[i];
        }
    }
    return true;
}

/* Rows may break deferred keys for each other to mend, so they are first tried all together. */
static bool write_deferring_keys(sqlite_lane *lane, dv_write *write, dv_error *err)
{
    size_t before = lane->applied.size;
    if (!dv_sqlite_run(lane->db, "SAVEPOINT all_rows", err) || !write_rows(lane, write, err))
        return false;
    /* The savepoint is gone if a trigger ended the transaction. */
    dv_error gone;
    if (!dv_sqlite_has_broken_keys(lane->db)) {
        dv_sqlite_run(lane->db, "RELEASE all_rows", &gone);
        return !sqlite3_get_autocommit(lane->db) || start_again(lane, err);
    }
    lane->applied.size = before;
    return (dv_sqlite_run(lane->db, "ROLLBACK TO all_rows; RELEASE all_rows", &gone) ||
            start_again(lane, err)) &&
           write_checking_keys(lane, write, err);
}

static bool write_all(sqlite_lane *lane, dv_write *write, dv_error *err)
{
    return lane->writer->defers_keys ? write_deferring_keys(lane, write, err)
                                     : write_rows(lane, write, err);
}

static bool write_replacing(sqlite_lane *lane, dv_write *write, dv_error *err)
{
    lane->applied.size = 0;
    return dv_sqlite_run(lane->db, "SAVEPOINT one_write", err) && write_all(lane, write, err) &&
           dv_sqlite_run(lane->db, "RELEASE one_write", err);
}

bool dv_sqlite_write(dv_lane *base, dv_write *write, dv_error *err)
{
    sqlite_lane *lane = (sqlite_lane *)base;
    bool replaces = lane->writer->plan->replaces;
    if (!go_on(lane, err) ||
        !(replaces ? write_replacing(lane, write, err) : write_all(lane, write, err))) {
        dv_sqlite_rollback(base);
        return false;
    }
    const char *name = g_steal_pointer(&lane->rows.checks.negative_zero);
    if (name)
        dv_note(lane->writer->store->notes, DV_WARNING,
                "column %s: SQLite keeps -0.0 as 0.0; a column with no type keeps the sign", name);
    return true;
}

bool dv_sqlite_commit(dv_lane *base, const char *mark, dv_error *err)
{
    sqlite_lane *lane = (sqlite_lane *)base;
    bool committed = go_on(lane, err) && dv_sqlite_commit_with(lane->writer, mark, err);
    dv_sqlite_rollback(base);
    return committed;
}
