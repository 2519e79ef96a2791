#include "executor/load/settle.h"

#include "core/skip.h"
#include "executor/load/lapses.h"
#include "executor/load/results.h"

static void reach(dv_mark *mark, const dv_window *window)
{
    if (mark->early.offset == 0)
        mark->early = window->early;
    if (window->place.offset > mark->place.offset)
        mark->place = window->place;
}

/* For a keyed bucket. */
static void count_keys(const dv_turn *t, dv_tally *tally)
{
    bool sorted = t->traits->order == DV_KEY_ORDER;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    dv_slice last = {"", 0};
    for (const dv_row *row = t->write.rows; row < t->write.rows + t->write.count; row++) {
        if (row->outcome != DV_ROW_DONE)
            continue;
        const dv_cell *key = &row->cells[DV_SLOT_KEY];
        tally->minted += (uint64_t)row->cells[DV_SLOT_MINTED].integer;
        tally->overwritten += sorted
                                  ? dv_slice_equal(last, dv_cell_slice(key))
                                  : !g_hash_table_add(seen, GSIZE_TO_POINTER(dv_cell_hash(key, 0)));
        last = dv_cell_slice(key);
    }
}

static dv_tally count(const dv_turn *t)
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
        tally.nulled += dv_count_nulled(chunk, t->mark->records, t->end);
        tally.skipped += dv_count_skipped(
            &chunk->batch, MAX(t->mark->records, chunk->first) - chunk->first,
            CLAMP(t->end, chunk->first, chunk->first + chunk->records) - chunk->first);
    }
    const dv_write_plan *plan = t->books->loading->plan;
    if (plan && dv_bucket_is_keyed(plan->table->bucket))
        count_keys(t, &tally);
    tally.read = tally.written + tally.skipped + tally.rejected + tally.in_doubt;
    return tally;
}

static dv_mark next_mark(const dv_turn *t, const dv_tally *tally)
{
    dv_mark next = dv_mark_copy(t->mark);
    reach(&next, t->window);
    next.records = MAX(next.records, t->end);
    next.attempted = next.attempted > t->end ? next.attempted : 0;
    next.passed_over = tally->bytes > 0 ? t->window->place.skipped : next.passed_over;
    next.keyless |= t->window->keyless;
    dv_tally_add(&next.tally, tally);

    guint settled = 0;
    while (settled < next.unsent->len && g_array_index(next.unsent, uint64_t, settled) < t->end)
        settled++;
    g_array_remove_range(next.unsent, 0, settled);
    for (const dv_row *row = t->write.rows; row < t->write.rows + t->write.count; row++)
        if (row->outcome == DV_ROW_RETRY)
            g_array_append_vals(next.unsent, &(uint64_t){dv_turn_record(t, row)}, 1);
    g_array_sort(next.unsent, dv_compare_records);
    return next;
}

/* Like the records that never became rows, they belong to the first lane. */
static bool has_lapses(const dv_turn *t)
{
    for (size_t i = 0; t->mark->lane == 0 && i < t->window->chunks->len; i++)
        if (((const dv_chunk *)t->window->chunks->pdata[i])->lapses)
            return true;
    return false;
}

static bool write_rejects(dv_turn *t, dv_mark *next, dv_error *err)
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
    for (size_t i = 0; t->mark->lane == 0 && i < t->window->chunks->len; i++)
        if (!dv_add_lapses(loading->rejects, t->window->chunks->pdata[i], t->mark->records, t->end,
                           err))
            return false;
    if (dv_turn_has_results(t) && !dv_turn_add_results(t, err))
        return false;
    g_free(next->log_directory);
    cJSON_Delete(next->reject_sizes);
    next->log_directory = g_strdup(t->checkpoint->runs.name);
    next->reject_sizes = dv_rejects_sizes(loading->rejects);
    return dv_rejects_sync(loading->rejects, err);
}

static bool can_ask_after_commit(const dv_turn *t)
{
    return t->checkpoint->in_store || t->checkpoint->has_receipts;
}

/* Fails with DV_TRANSIENT only where the commit surely did not happen. */
static bool commit(dv_turn *t, const dv_mark *next, dv_error *err)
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
        if (!dv_back_off(&t->sender, &asking)) {
            *err = asking;
            return false;
        }
    err->fault = DV_TRANSIENT;
    return held;
}

static void enter_in_ledger(const dv_turn *t, dv_tally tally)
{
    const dv_loading *loading = t->books->loading;
    if (loading->replaces) {
        loading->context->ledger->pending += (int64_t)tally.written;
        tally.read -= tally.written;
        tally.written = 0;
    }
    dv_ledger_settle(loading->context->ledger, &tally);
}

bool dv_turn_settle(dv_turn *t, bool committing, dv_error *err)
{
    dv_books *books = t->books;
    bool rejecting = t->failures->len > 0 || dv_turn_has_results(t) || has_lapses(t);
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

bool dv_turn_announce(dv_turn *t, dv_error *err)
{
    if (t->traits->repeatable || can_ask_after_commit(t) || t->write.count == 0)
        return true;
    dv_mark intent = *t->mark;
    reach(&intent, t->window);
    intent.attempted = MAX(intent.attempted, t->end);
    return dv_checkpoint_save(t->checkpoint, &intent, err);
}
