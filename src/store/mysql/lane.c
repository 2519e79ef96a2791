#include "store/mysql/lane.h"

#include <math.h>
#include <mysqld_error.h>

#include "store/mysql/attempt.h"
#include "store/mysql/progress.h"
#include "store/mysql/statements.h"
#include "store/mysql/values.h"
#include "store/sql/statement.h"

/* Rows to a piece. The most is what AUTO_INCREMENT hands out with none left over. */
#define MIN_PIECE 32
#define MAX_PIECE 8191
/* Fewer rows are not worth a temporary table. */
#define MIN_JOINED 64

typedef struct mysql_lane {
    dv_mysql_sender sender;
    dv_mysql_mark mark;
    size_t piece_rows;
    bool in_transaction, has_turn;
    bool borrows; /* The store's connection. */
} mysql_lane;

/* Leaves a temporary table for the first piece to drop, if this user may make one. */
static void try_staging(dv_mysql_sender *sender)
{
    dv_error denied;
    sender->text.size = 0;
    dv_mysql_add_staging(&sender->text, sender->writer);
    dv_buffer_add_byte(&sender->text, '\0');
    if (!dv_mysql_run(sender->link.db, sender->text.data, &denied))
        sender->method = DV_MYSQL_SINGLY;
}

static bool set_up(dv_mysql_sender *sender, dv_error *err)
{
    const dv_mysql_writer *writer = sender->writer;
    MYSQL *db = sender->link.db;
    sender->method = writer->method;
    sender->tries_bulk = writer->tries_bulk;
    if (writer->store->plain)
        return !writer->needs_utc || dv_mysql_run(db, "SET time_zone = '+00:00'", err);
    dv_error denied;
    dv_mysql_run(db, "SET max_error_count = 4096", &denied);
    uint64_t room;
    /* READ COMMITTED takes no locks on gaps, where lanes would meet. Defaults and triggers keep
     * the server's time zone where no value depends on it. */
    if (!dv_mysql_ask_number(db, "SELECT @@max_error_count", &room, err) ||
        (!writer->store->logs_statements &&
         !dv_mysql_run(db, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", err)) ||
        (!writer->needs_utc && !dv_mysql_run(db, "SET time_zone = DEFAULT", err)))
        return false;
    if (writer->gives_ids && !dv_mysql_runf(db, err, "SET sql_mode = '%s,NO_AUTO_VALUE_ON_ZERO'",
                                            writer->store->sql_mode))
        return false;
    sender->warning_room = room;
    if (sender->method == DV_MYSQL_JOIN)
        try_staging(sender);
    return dv_mysql_make_progress(writer, db, err);
}

static bool connect_lane(mysql_lane *lane, dv_error *err)
{
    dv_mysql_sender *sender = &lane->sender;
    const dv_mysql_writer *writer = sender->writer;
    if (sender->link.db)
        return true;
    dv_mysql *store = writer->store;
    const char *database = writer->plan->table->keyspace;
    bool connected = lane->borrows
                         ? dv_mysql_borrow(store, &store->link, database, &sender->link, err)
                         : dv_mysql_connect(store, database, &sender->link, err);
    if (connected && set_up(sender, err))
        return true;
    dv_mysql_disconnect(&sender->link);
    return false;
}

dv_lane *dv_mysql_open_lane(dv_writer *base, size_t index, G_GNUC_UNUSED dv_error *err)
{
    dv_mysql_writer *writer = (dv_mysql_writer *)base;
    writer->started = true;
    mysql_lane *lane = g_new(mysql_lane, 1);
    *lane = (mysql_lane){
        .sender = {.writer = writer,
                   .sent = g_array_new(FALSE, FALSE, sizeof(size_t)),
                   .loading = writer->method == DV_MYSQL_STREAM ? dv_mysql_loading(writer) : NULL},
        .mark = {.lane = index,
                 .saved =
                     index < writer->marks->len ? g_strdup(writer->marks->pdata[index]) : NULL},
        .piece_rows = MAX_PIECE,
        .borrows = index == 0 && writer->job && !writer->store->plain};
    return (dv_lane *)lane;
}

static void end_transaction(mysql_lane *lane)
{
    if (lane->has_turn)
        pthread_mutex_unlock(&lane->sender.writer->turn);
    lane->in_transaction = lane->has_turn = false;
}

void dv_mysql_rollback(dv_lane *base)
{
    mysql_lane *lane = (mysql_lane *)base;
    if (lane->in_transaction && mysql_rollback(lane->sender.link.db))
        dv_mysql_disconnect(&lane->sender.link);
    end_transaction(lane);
}

/* After a failure, a new session is the surest way to a known state. Returns false. */
static bool give_up(mysql_lane *lane)
{
    MYSQL *db = lane->sender.link.db;
    if (db && (mysql_errno(db) == ER_LOCK_DEADLOCK || mysql_errno(db) == ER_LOCK_WAIT_TIMEOUT))
        lane->sender.writer->takes_turns = true;
    dv_mysql_rollback((dv_lane *)lane);
    dv_mysql_disconnect(&lane->sender.link);
    return false;
}

void dv_mysql_close_lane(dv_lane *base)
{
    mysql_lane *lane = (mysql_lane *)base;
    if (!lane)
        return;
    dv_mysql_rollback(base);
    if (lane->borrows)
        dv_mysql_give_back(lane->sender.writer->store, &lane->sender.link);
    dv_mysql_disconnect(&lane->sender.link);
    dv_buffer_clear(&lane->sender.text);
    dv_arena_clear(&lane->sender.arena);
    g_array_unref(lane->sender.sent);
    g_free(lane->sender.loading);
    g_free(lane->sender.bulk_text);
    g_free(lane->mark.saved);
    g_free(lane->mark.doubted);
    g_free(lane);
}

static bool begin(mysql_lane *lane, dv_error *err)
{
    if (!connect_lane(lane, err))
        return false;
    if (!lane->in_transaction && lane->sender.writer->table->transactional)
        lane->in_transaction = dv_mysql_run(lane->sender.link.db, "BEGIN", err);
    return lane->in_transaction || !lane->sender.writer->table->transactional;
}

/* The server would round values to a new type. No type changes between a transaction's first write
 * and its end, so that is checked before its commit; a write with no transaction, before it. */
static bool check_columns(const mysql_lane *lane, dv_error *err)
{
    return dv_mysql_check_columns(lane->sender.link.db, lane->sender.writer->plan->table, err);
}

static const char *find_objection(const dv_mysql_target *target, const dv_cell *cell)
{
    if (cell->tag == DV_NULL && target->refuses_null)
        return "expected a value, since it is NOT NULL";
    return target->checked && !dv_cell_is_absent(cell)
               ? dv_mysql_objection(target->column->type, cell)
               : NULL;
}

/* Refuses the rows that the server would alter unasked, or that have no SQL. */
static void screen(const dv_mysql_writer *writer, dv_write *write)
{
    for (const dv_mysql_target *target = writer->targets; target->name; target++) {
        for (size_t i = 0; (target->refuses_null || target->checked) && i < write->count; i++) {
            const char *objection =
                find_objection(target, &write->rows[i].cells[target->value->slot]);
            if (!objection)
                continue;
            g_autofree char *cause =
                g_strdup_printf("column %s: %s", target->column->name, objection);
            dv_write_mark(write, i, DV_ROW_REFUSED, cause, NULL);
        }
    }
    for (size_t slot = 0; slot < writer->plan->slot_count; slot++) {
        for (size_t i = 0; writer->plan->slots[slot].type->kind == DV_KIND_ANY && i < write->count;
             i++) {
            const dv_cell *cell = &write->rows[i].cells[slot];
            if ((cell->tag == DV_FLOAT || cell->tag == DV_DOUBLE) && !isfinite(cell->real))
                dv_write_mark(write, i, DV_ROW_REFUSED, "MySQL has no NaN or infinity", NULL);
        }
    }
}

static bool is_worth_joining(const dv_mysql_writer *writer, const dv_mysql_piece *piece)
{
    const dv_row *rows = piece->write->rows + piece->first;
    bool worth = piece->end - piece->first >= MIN_JOINED;
    for (size_t i = 1; worth && i < MIN_JOINED; i++)
        worth = dv_mysql_same_shape(writer, rows[0].cells, rows[i].cells);
    return worth;
}

static dv_mysql_verdict attempt(dv_mysql_sender *sender, dv_mysql_piece *piece, dv_error *err)
{
    dv_mysql_method method = sender->method;
    sender->text.size = 0;
    g_array_set_size(sender->sent, 0);
    dv_mysql_verdict verdict;
    if (sender->tries_bulk && sender->wary_rows == 0 &&
        dv_mysql_try_bulk(sender, piece, &verdict, err))
        return verdict;
    if (piece->end - piece->first == 1 ||
        (method == DV_MYSQL_JOIN && !is_worth_joining(sender->writer, piece)))
        method = DV_MYSQL_SINGLY;
    if (method == DV_MYSQL_STREAM)
        return dv_mysql_try_stream(sender, piece, err);
    verdict = dv_mysql_try_statements(sender, method, piece, err);
    sender->wary_rows = verdict == DV_MYSQL_APPLIED
                            ? sender->wary_rows - MIN(sender->wary_rows, sender->sent->len)
                            : DV_MYSQL_WARY_ROWS;
    return verdict;
}

/* Taking rows back costs as much as writing them, so pieces shrink where bad rows are common. */
static void pace(mysql_lane *lane, dv_mysql_verdict verdict, size_t rows)
{
    if (verdict != DV_MYSQL_APPLIED)
        lane->piece_rows = MAX(MIN(lane->piece_rows, rows) * 2 / 3, MIN_PIECE);
    else
        lane->piece_rows = MIN(lane->piece_rows + rows / MIN_PIECE, MAX_PIECE);
}

/* Writes the rows from `*at` up to `end`. With `most` 0, they go at the lane's pace. */
static bool write_range(mysql_lane *lane, dv_write *write, size_t *at, size_t end, size_t most,
                        dv_error *err)
{
    while (*at < end) {
        if (write->rows[*at].outcome != DV_ROW_DONE) {
            ++*at;
            continue;
        }
        dv_mysql_piece piece = {write, *at, MIN(end, *at + (most ? most : lane->piece_rows))};
        dv_mysql_verdict verdict = attempt(&lane->sender, &piece, err);
        size_t rows = piece.end - piece.first;
        if (most == 0)
            pace(lane, verdict, rows);
        if (verdict == DV_MYSQL_APPLIED || verdict == DV_MYSQL_FAILED)
            *at = piece.end;
        if (verdict == DV_MYSQL_APPLIED)
            continue;
        if (verdict == DV_MYSQL_FAILED ||
            (lane->in_transaction &&
             !dv_mysql_run(lane->sender.link.db, "ROLLBACK TO " DV_MYSQL_SAVEPOINT, err)))
            return false;
        if (verdict == DV_MYSQL_UNCLEAR &&
            !write_range(lane, write, at, piece.end, MIN((rows + 3) / 4, lane->piece_rows), err))
            return false;
    }
    return true;
}

bool dv_mysql_write(dv_lane *base, dv_write *write, dv_error *err)
{
    mysql_lane *lane = (mysql_lane *)base;
    dv_mysql_writer *writer = lane->sender.writer;
    /* A lane that waits here has no locks, and one that commits never waits here. */
    if (writer->takes_turns && writer->table->transactional && !lane->in_transaction) {
        pthread_mutex_lock(&writer->turn);
        lane->has_turn = true;
    }
    screen(writer, write);
    size_t at = 0;
    if (begin(lane, err) && (lane->in_transaction || check_columns(lane, err)) &&
        write_range(lane, write, &at, write->count, 0, err)) {
        if (lane->in_transaction || check_columns(lane, err))
            return true;
        dv_fail(err, "the last rows written may hold altered values: %s", err->text);
    }
    give_up(lane);
    if (writer->table->transactional)
        return false;
    for (; at < write->count; at++)
        if (write->rows[at].outcome == DV_ROW_DONE)
            dv_write_mark(write, at, DV_ROW_RETRY, err->text, NULL);
    return err->fault == DV_TRANSIENT;
}

bool dv_mysql_clear(dv_lane *base, dv_error *err)
{
    mysql_lane *lane = (mysql_lane *)base;
    const dv_write_plan *plan = lane->sender.writer->plan;
    g_autofree char *sql = dv_sql_deletion(&dv_mysql_dialect, plan->table, plan->replace_where);
    if (begin(lane, err) && dv_mysql_run(lane->sender.link.db, sql, err))
        return true;
    give_up(lane);
    return dv_fail(err, "cannot remove the old rows: %s", err->text);
}

bool dv_mysql_commit(dv_lane *base, const char *mark, dv_error *err)
{
    mysql_lane *lane = (mysql_lane *)base;
    dv_mysql_sender *sender = &lane->sender;
    if (!begin(lane, err) || (lane->in_transaction && !check_columns(lane, err)) ||
        (mark && !dv_mysql_move_mark(sender->writer, sender->link.db, &lane->mark, mark, err)))
        return give_up(lane);
    bool committed = dv_mysql_run(sender->link.db, "COMMIT", err);
    char **known = committed ? &lane->mark.saved : &lane->mark.doubted;
    g_free(*known);
    *known = g_strdup(mark);
    if (committed) {
        end_transaction(lane);
        return true;
    }
    /* A cluster refuses a commit as a deadlock. Any other error may have come after the fact. */
    err->fault = mysql_errno(sender->link.db) == ER_LOCK_DEADLOCK ? DV_TRANSIENT : DV_UNKNOWN;
    return give_up(lane);
}
