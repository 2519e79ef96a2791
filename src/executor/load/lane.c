#include "executor/load/lane.h"

#include "executor/load/failures.h"
#include "executor/load/send.h"

static const dv_problem killed_in_flight = {
    .stage = DV_STAGE_IN_DOUBT,
    .cause = "an earlier run ended while writing it, and writing it twice is not safe; look for it "
             "in the table, and load it from in-doubt.bad if it is not there"};
static const dv_problem reply_lost = {
    .stage = DV_STAGE_IN_DOUBT,
    .cause = "the reply to its commit was lost; look for it in the table, and load it from "
             "in-doubt.bad if it is not there"};

static const dv_problem group_failed = {
    .stage = DV_STAGE_STORE,
    .cause = "another record of its group was rejected (store.transactionSize)"};

/* One lane's turn at one window. */
typedef struct turn {
    dv_books *books;
    const dv_write_traits *traits;
    dv_checkpoint *checkpoint;
    dv_sender sender;
    const dv_window *window;
    dv_mark *mark;
    dv_write write;   /* The rows to send. */
    GArray *known;    /* dv_failure: those known before anything is sent. */
    GArray *failures; /* dv_failure: those and the store's, in source order. */
    uint64_t end;     /* The window's, or the record after the one that passed the error limit. */
    bool over_limit;
} turn;

static uint64_t record_of(const turn *t, const dv_row *row)
{
    return t->window->first + row->number;
}

static void add_failure(GArray *failures, uint64_t record, const dv_problem *problem)
{
    dv_failure failure = {record, problem};
    g_array_append_val(failures, failure);
}

/* Records that never became rows belong to the first lane. */
static void find_unconverted(turn *t)
{
    for (size_t i = 0; t->mark->lane == 0 && i < t->window->chunks->len; i++) {
        const dv_chunk *chunk = t->window->chunks->pdata[i];
        for (size_t row = 0; chunk->batch.problems > 0 && row < chunk->records; row++)
            if (chunk->batch.records[row].problem && chunk->first + row >= t->mark->records)
                add_failure(t->known, chunk->first + row, chunk->batch.records[row].problem);
    }
}

/* Takes the rows from `low` up to `high` out of the share; with a problem, they fail by it. */
static void withdraw(turn *t, uint64_t low, uint64_t high, const dv_problem *problem)
{
    size_t kept = 0;
    for (size_t i = 0; i < t->write.count; i++) {
        uint64_t record = record_of(t, &t->write.rows[i]);
        if (record < low || record >= high)
            t->write.rows[kept++] = t->write.rows[i];
        else if (problem)
            add_failure(t->known, record, problem);
    }
    t->write.count = kept;
}

static void list_failures(turn *t, bool sent)
{
    g_array_set_size(t->failures, 0);
    for (size_t i = 0; i < t->known->len; i++)
        if (g_array_index(t->known, dv_failure, i).record < t->end)
            g_array_append_val(t->failures, g_array_index(t->known, dv_failure, i));
    for (const dv_row *row = t->write.rows; sent && row < t->write.rows + t->write.count; row++)
        if (row->outcome > DV_ROW_SKIPPED && row->outcome != DV_ROW_RETRY)
            add_failure(t->failures, record_of(t, row), row->problem);
    g_array_sort(t->failures, dv_compare_records);
}

/* Fails the other rows of each group that has a failure. Returns whether there were any. */
static bool spoil_groups(turn *t)
{
    size_t group = t->books->loading->group, kept = 0, next = 0;
    if (group == 0)
        return false;
    bool spoiled = false;
    for (size_t i = 0; i < t->write.count; i++) {
        const dv_row *row = &t->write.rows[i];
        uint64_t record = record_of(t, row);
        while (next < t->failures->len &&
               g_array_index(t->failures, dv_failure, next).record / group < record / group)
            next++;
        if (next == t->failures->len ||
            g_array_index(t->failures, dv_failure, next).record / group > record / group) {
            t->write.rows[kept++] = *row;
            continue;
        }
        add_failure(t->known, record, row->outcome > DV_ROW_SKIPPED ? row->problem : &group_failed);
        spoiled = true;
    }
    t->write.count = kept;
    list_failures(t, true);
    return spoiled;
}

/* The record after the one that passes the error limit, or UINT64_MAX. */
static uint64_t find_cut(turn *t)
{
    if (t->failures->len == 0)
        return UINT64_MAX;
    size_t group = MAX(t->books->loading->group, 1);
    pthread_mutex_lock(&t->books->lock);
    uint64_t errors = t->books->errors;
    pthread_mutex_unlock(&t->books->lock);
    for (size_t i = 0; i < t->failures->len; i++) {
        const dv_failure *failure = &g_array_index(t->failures, dv_failure, i);
        if (failure->problem->stage != DV_STAGE_IN_DOUBT &&
            dv_error_limit_passed(&t->books->limit, ++errors, failure->record + 1))
            return (failure->record / group + 1) * group;
    }
    return UINT64_MAX;
}

/* Returns whether that took anything out of the share. */
static bool stop_at_limit(turn *t)
{
    uint64_t cut = find_cut(t);
    t->over_limit |= cut != UINT64_MAX;
    if (cut >= t->end)
        return false;
    t->end = cut;
    withdraw(t, cut, UINT64_MAX, NULL);
    return true;
}

static void reach(dv_mark *mark, const dv_window *window)
{
    if (mark->early.offset == 0)
        mark->early = window->early;
    if (window->place.offset > mark->place.offset)
        mark->place = window->place;
}

static dv_tally count(const turn *t)
{
    dv_tally tally = {0};
    for (const dv_row *row = t->write.rows; row < t->write.rows + t->write.count; row++) {
        tally.written += row->outcome == DV_ROW_DONE;
        tally.skipped += row->outcome == DV_ROW_SKIPPED;
    }
    for (size_t i = 0; i < t->failures->len; i++) {
        bool in_doubt =
            g_array_index(t->failures, dv_failure, i).problem->stage == DV_STAGE_IN_DOUBT;
        *(in_doubt ? &tally.in_doubt : &tally.rejected) += 1;
    }
    const dv_place *place = &t->window->place;
    if (t->mark->lane == 0 && place->bytes > t->mark->tally.bytes) {
        tally.bytes = place->bytes - t->mark->tally.bytes;
        tally.skipped += place->skipped - t->mark->passed_over;
    }
    for (size_t i = 0; t->mark->lane == 0 && i < t->window->chunks->len; i++) {
        const dv_chunk *chunk = t->window->chunks->pdata[i];
        tally.unset += chunk->first >= t->mark->records ? chunk->unset : 0;
    }
    tally.read = tally.written + tally.skipped + tally.rejected + tally.in_doubt;
    return tally;
}

static dv_mark next_mark(const turn *t, const dv_tally *tally)
{
    dv_mark next = dv_mark_copy(t->mark);
    reach(&next, t->window);
    next.records = MAX(next.records, t->end);
    next.attempted = next.attempted > t->end ? next.attempted : 0;
    next.passed_over = tally->bytes > 0 ? t->window->place.skipped : next.passed_over;
    dv_tally_add(&next.tally, tally);

    guint settled = 0;
    while (settled < next.unsent->len && g_array_index(next.unsent, uint64_t, settled) < t->end)
        settled++;
    g_array_remove_range(next.unsent, 0, settled);
    for (const dv_row *row = t->write.rows; row < t->write.rows + t->write.count; row++)
        if (row->outcome == DV_ROW_RETRY)
            g_array_append_vals(next.unsent, &(uint64_t){record_of(t, row)}, 1);
    g_array_sort(next.unsent, dv_compare_records);
    return next;
}

static bool write_rejects(turn *t, dv_mark *next, dv_error *err)
{
    const dv_loading *loading = t->books->loading;
    dv_chunk **chunk = (dv_chunk **)t->window->chunks->pdata;
    dv_locator locator = {0};
    for (size_t i = 0; i < t->failures->len; i++) {
        const dv_failure *failure = &g_array_index(t->failures, dv_failure, i);
        while (failure->record >= (*chunk)->first + (*chunk)->records)
            chunk++;
        dv_rejected rejected = dv_locate(&locator, *chunk, failure);
        if (!dv_rejects_add(loading->rejects, &rejected, err))
            return false;
    }
    g_free(next->log_directory);
    cJSON_Delete(next->reject_sizes);
    next->log_directory = g_strdup(loading->context->log_directory);
    next->reject_sizes = dv_rejects_sizes(loading->rejects);
    return dv_rejects_sync(loading->rejects, err);
}

static bool can_ask_after_commit(const turn *t)
{
    return t->checkpoint->in_store || t->checkpoint->has_receipts;
}

/* Fails with DV_TRANSIENT only where the commit surely did not happen. */
static bool commit(turn *t, const dv_mark *next, dv_error *err)
{
    dv_checkpoint *checkpoint = t->checkpoint;
    const dv_store_driver *driver = t->sender.driver;
    g_autofree char *proof = checkpoint->in_store ? dv_mark_to_text(next) : NULL;
    if (checkpoint->has_receipts &&
        (!(proof = driver->receipt(t->sender.lane, err)) ||
         !dv_checkpoint_propose(checkpoint, t->mark, next, proof, err))) {
        err->fault = err->fault == DV_UNKNOWN ? DV_TRANSIENT : err->fault;
        return false;
    }
    if (driver->commit(t->sender.lane, checkpoint->in_store ? proof : NULL, err))
        return true;
    if (err->fault != DV_UNKNOWN || !proof)
        return false;
    driver->rollback(t->sender.lane);
    dv_error asking;
    bool held;
    while (!dv_checkpoint_holds(checkpoint, proof, &held, &asking))
        if (!dv_back_off(&t->sender, &asking))
            return dv_fail_as(err, asking.fault, "%s", asking.text);
    err->fault = DV_TRANSIENT;
    return held;
}

static void enter_in_ledger(const turn *t, dv_tally tally)
{
    const dv_loading *loading = t->books->loading;
    if (loading->replaces) {
        loading->context->ledger->pending += (int64_t)tally.written;
        tally.read -= tally.written;
        tally.written = 0;
    }
    dv_ledger_settle(loading->context->ledger, &tally);
}

/* Rejects are made durable first; a later run takes out those that no mark covers. */
static bool settle(turn *t, bool committing, dv_error *err)
{
    dv_books *books = t->books;
    bool rejecting = t->failures->len > 0;
    dv_tally tally = count(t);
    dv_mark next = next_mark(t, &tally);
    if (rejecting)
        pthread_mutex_lock(&books->lock);
    bool prepared = !rejecting || write_rejects(t, &next, err);
    bool ok = prepared && (!committing || commit(t, &next, err)) &&
              (t->checkpoint->has_receipts || dv_checkpoint_save(t->checkpoint, &next, err));
    if (rejecting) {
        /* Where the commit may have happened, the next run finds out, and cuts the files if not. */
        if (ok || (prepared && can_ask_after_commit(t) && err->fault != DV_TRANSIENT))
            dv_rejects_keep(books->loading->rejects);
        else
            dv_rejects_undo(books->loading->rejects, err);
        books->errors += ok ? tally.rejected : 0;
        pthread_mutex_unlock(&books->lock);
    }
    dv_mark_clear(ok ? t->mark : &next);
    if (ok) {
        *t->mark = next;
        enter_in_ledger(t, tally);
    }
    return ok;
}

/* Where nothing else would show it, says before writing which records may get written. */
static bool announce(turn *t, dv_error *err)
{
    if (t->traits->repeatable || can_ask_after_commit(t) || t->write.count == 0)
        return true;
    dv_mark intent = *t->mark;
    reach(&intent, t->window);
    intent.attempted = MAX(intent.attempted, t->end);
    return dv_checkpoint_save(t->checkpoint, &intent, err);
}

static bool write_directly(turn *t, dv_error *err)
{
    if (!announce(t, err))
        return false;
    bool sent = dv_send(&t->sender, &t->write, err);
    /* Sending all of it again is safe, and simpler to remember than which rows were missed. */
    if (!sent && t->traits->repeatable)
        return false;
    list_failures(t, true);
    t->over_limit |= find_cut(t) != UINT64_MAX;
    return settle(t, false, err) && sent;
}

static bool try_transaction(turn *t, dv_error *err)
{
    for (;;) {
        if (!dv_send(&t->sender, &t->write, err))
            return false;
        list_failures(t, true);
        bool regrouped = spoil_groups(t);
        if (!stop_at_limit(t) && !regrouped)
            break;
        t->sender.driver->rollback(t->sender.lane);
    }
    if (!announce(t, err))
        return false;
    if (settle(t, true, err))
        return true;
    if (err->fault != DV_UNKNOWN || t->traits->repeatable) {
        if (err->fault == DV_TRANSIENT)
            dv_checkpoint_save(t->checkpoint, t->mark, err);
        return false;
    }
    for (dv_row *row = t->write.rows; row < t->write.rows + t->write.count; row++)
        if (row->outcome == DV_ROW_DONE)
            *row = (dv_row){row->cells, &reply_lost, row->number, DV_ROW_UNKNOWN};
    list_failures(t, true);
    return settle(t, false, err);
}

static bool write_in_transaction(turn *t, dv_error *err)
{
    while (!try_transaction(t, err)) {
        t->sender.driver->rollback(t->sender.lane);
        /* A transaction that was never committed left nothing, whatever became of its rows. */
        if (!dv_back_off(&t->sender, err))
            return false;
    }
    return true;
}

/* Nothing can be tried again, since the rows of earlier windows are gone from memory. */
static bool write_uncommitted(turn *t, dv_error *err)
{
    if (!dv_send(&t->sender, &t->write, err))
        return false;
    list_failures(t, true);
    if (stop_at_limit(t))
        list_failures(t, true);
    return settle(t, false, err);
}

bool dv_settle_share(dv_books *books, dv_lane *lane, size_t index, const dv_window *window,
                     dv_error *err)
{
    const dv_loading *loading = books->loading;
    dv_checkpoint *checkpoint = loading->checkpoint;
    dv_mark *mark = &checkpoint->marks[index];
    if (window->end <= dv_mark_first_wanted(mark) && window->place.offset <= mark->place.offset)
        return true;
    dv_arena arena = {0};
    g_autoptr(GArray) known = g_array_new(FALSE, FALSE, sizeof(dv_failure));
    g_autoptr(GArray) failures = g_array_new(FALSE, FALSE, sizeof(dv_failure));
    turn t = {.books = books,
              .traits = loading->traits,
              .checkpoint = checkpoint,
              .sender = {checkpoint->driver, lane, loading->traits, loading->context->notes, 0},
              .window = window,
              .mark = mark,
              .write = {window->shares[index].rows, window->shares[index].count, &arena},
              .known = known,
              .failures = failures,
              .end = window->end};
    find_unconverted(&t);
    if (mark->attempted > 0 && !t.traits->repeatable)
        withdraw(&t, 0, mark->attempted, &killed_in_flight);
    if (loading->group > 0)
        withdraw(&t, t.end, UINT64_MAX, NULL);
    list_failures(&t, false);
    spoil_groups(&t);
    stop_at_limit(&t);
    bool ok = loading->replaces         ? write_uncommitted(&t, err)
              : t.traits->transactional ? write_in_transaction(&t, err)
                                        : write_directly(&t, err);
    dv_arena_clear(&arena);
    return ok && (!t.over_limit || dv_fail_error_limit(&books->limit, err));
}
