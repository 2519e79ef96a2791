/* The load command: one table's stages in their order, and what steps and copies ask of a load. */
#include "job/commands.h"

#include "job/endpoints.h"
#include "job/load/incremental.h"
#include "job/load/loader.h"
#include "job/load/results.h"
#include "job/load/several.h"
#include "job/load/table_input.h"
#include "job/load/truncate.h"
#include "job/part.h"

static bool run(dv_loader *l, bool from_start, dv_error *err)
{
    dv_ledger *ledger = l->context->ledger;
    if (l->replay)
        dv_ledger_carry(ledger, &l->replay->tally);
    uint64_t rejected_before =
        dv_ledger_totals(ledger).rejected - dv_checkpoint_totals(&l->checkpoint).rejected;
    dv_loading loading = dv_loader_enter(l, from_start);
    bool ok = dv_run_loadings(l, &(dv_loadings){&loading, 1}, err);
    ok = dv_loader_leave(l, &loading, dv_ledger_totals(ledger).rejected - rejected_before, ok, err);
    return dv_leave_results(l->context, l->sources.reading.input, &(dv_loadings){&loading, 1}, ok,
                            err);
}

static bool write_rows(dv_loader *l, dv_error *err)
{
    dv_start start = dv_loader_decide_start(l, false, err);
    if (start == DV_START_REFUSED || start == DV_START_NOT_NEEDED)
        return start == DV_START_NOT_NEEDED;
    if (!dv_loader_begin(l, start, err))
        return false;
    if (start == DV_START_AFRESH &&
        (!dv_truncate_first(&l->sources, l->mapping, l->store, l->table, err) ||
         !dv_sources_read(&l->sources, false, err)))
        return false;
    return run(l, start == DV_START_AFRESH, err) && dv_loader_end(l, start, err);
}

static bool has_no_new_files(const dv_loader *l)
{
    bool none = l->files && !*dv_input_files(l->sources.reading.input);
    if (none)
        dv_note(l->context->notes, DV_INFO, "Nothing to do: there are no new files");
    return none;
}

static bool load_sources(dv_loader *l, dv_error *err)
{
    if (has_no_new_files(l))
        return true;
    if (!dv_loader_find_table(l, err))
        return false;
    if (!l->table)
        return dv_loader_do_without_table(l, err);
    if (!dv_loader_prepare(l, err) || !dv_loader_check_headers(l, err))
        return false;
    if (l->dry_run)
        return dv_sources_read(&l->sources, false, err) && run(l, true, err);
    return write_rows(l, err);
}

static void close_state(dv_loader *l)
{
    dv_state_close(l->files);
    dv_state_close(l->state);
}

/* `start` has the totals before the first round. Sets *more if new files wait for another. */
static bool load_round(const dv_context *context, const dv_tally *start, bool is_first, bool *more,
                       dv_error *err)
{
    dv_loader l;
    GString *stamp = context->outcome ? context->outcome->stamp : NULL;
    bool ok = dv_loader_open_alone(&l, context, NULL, true, err);
    bool keeps_files = l.files && !l.dry_run;
    if (ok && keeps_files && is_first)
        dv_incremental_recall(l.files, context);
    ok = ok && dv_sources_record(&l.sources, err) &&
         (!stamp || l.files || dv_sources_stamp(&l.sources, stamp, err)) &&
         (load_sources(&l, err) || dv_loader_look_for_damage(&l, err));
    dv_loader_close_ends(&l);
    *more = keeps_files && l.more_files;
    ok = ok && (!keeps_files || dv_incremental_finish(l.files, context, start, err)) &&
         (*more ? !l.state || dv_save_phase(l.state, DV_PHASE_FINISHED, err)
                : dv_finish_load(context, &l.state, err));
    if (ok && keeps_files && !*more)
        dv_incremental_leave(g_steal_pointer(&l.files), context);
    close_state(&l);
    return ok;
}

bool dv_load(const dv_context *context, dv_error *err)
{
    if (!dv_refuse_part(context->settings, err))
        return false;
    if (dv_has_several_tables(context->settings))
        return dv_load_several(context, err);
    dv_tally start = dv_ledger_totals(context->ledger);
    bool more, ok = load_round(context, &start, true, &more, err);
    while (ok && more)
        ok = load_round(context, &start, false, &more, err);
    return ok;
}

/* That the two are one table is the better reason, where it holds too. */
static bool check_locks(dv_loader *l, const dv_table_source *source, dv_error *err)
{
    const dv_store_driver *driver = l->store->driver;
    if (l->dry_run || driver != source->store->driver || !driver->check_locks)
        return true;
    dv_error locked;
    if (driver->check_locks(source->store, l->store, &locked))
        return true;
    if (dv_find_table(l->settings, l->store, true, &l->table, err) &&
        (!l->table || dv_check_ends_apart(source, l->store, l->table, err)))
        *err = locked;
    return false;
}

bool dv_load_table(const dv_context *context, dv_table_source *source, dv_error *err)
{
    dv_loader l;
    bool ok =
        (dv_loader_open_alone(&l, context, source, true, err) || dv_fail_within(err, "target")) &&
        check_locks(&l, source, err) && load_sources(&l, err);
    dv_loader_close_ends(&l);
    ok = ok && (!l.state || dv_save_phase(l.state, DV_PHASE_FINISHED, err));
    close_state(&l);
    return ok;
}

/* What documents become is known only once they have all been read. */
static bool check_table_load(dv_loader *l, const dv_table_source *source, dv_error *err)
{
    if (source->has_documents)
        return dv_find_table(l->settings, l->store, true, &l->table, err) &&
               (!l->table || dv_check_ends_apart(source, l->store, l->table, err));
    return dv_loader_find_table(l, err) &&
           (!l->table || (dv_loader_prepare(l, err) && dv_loader_check_headers(l, err)));
}

bool dv_check_table_load(const dv_context *context, dv_table_source *source, dv_error *err)
{
    dv_loader l;
    bool ok =
        (dv_loader_open_alone(&l, context, source, false, err) || dv_fail_within(err, "target")) &&
        check_table_load(&l, source, err);
    dv_loader_close_ends(&l);
    close_state(&l);
    return ok;
}

static bool note_pipe(const dv_located *file, void *piped, bool *keep, dv_error *err)
{
    (void)err;
    *(bool *)piped |= file->is_pipe;
    *keep = true;
    return true;
}

static bool ask_if_needed(dv_loader *l, bool *needed, dv_error *err)
{
    *needed = !has_no_new_files(l);
    if (!*needed || !l->state || dv_saved_phase(l->state) != DV_PHASE_FINISHED)
        return true;
    /* Comparing a pipe would use it up. */
    bool piped = false;
    dv_input *input = l->sources.reading.input;
    if ((input && !dv_input_keep_files(input, note_pipe, &piped, err)) ||
        !dv_find_table(l->settings, l->store, true, &l->table, err))
        return false;
    if (piped || !l->table)
        return true;
    if (l->table->schemaless && !dv_loader_shape_collection(l, err))
        return false;
    dv_start start =
        dv_loader_prepare(l, err) ? dv_loader_decide_start(l, true, err) : DV_START_REFUSED;
    *needed = start != DV_START_NOT_NEEDED;
    return start != DV_START_REFUSED;
}

bool dv_load_is_needed(const dv_context *context, bool *needed, dv_error *err)
{
    if (!dv_refuse_part(context->settings, err))
        return false;
    if (dv_has_several_tables(context->settings))
        return dv_several_are_needed(context, needed, err);
    dv_loader l;
    bool ok = dv_loader_open_alone(&l, context, NULL, false, err) && ask_if_needed(&l, needed, err);
    dv_loader_close_ends(&l);
    close_state(&l);
    return ok;
}

bool dv_table_load_is_needed(const dv_context *context, dv_table_source *source, bool *needed,
                             dv_error *err)
{
    dv_loader l;
    bool ok =
        (dv_loader_open_alone(&l, context, source, false, err) || dv_fail_within(err, "target")) &&
        dv_find_table(l.settings, l.store, true, &l.table, err) &&
        (!l.table || dv_check_ends_apart(source, l.store, l.table, err)) &&
        ask_if_needed(&l, needed, err);
    dv_loader_close_ends(&l);
    close_state(&l);
    return ok;
}

bool dv_table_load_forget(const dv_context *context, dv_table_source *source, dv_error *err)
{
    dv_loader l;
    bool ok = dv_loader_open_alone(&l, context, source, false, err) &&
              (!l.state || dv_saved_phase(l.state) != DV_PHASE_FINISHED ||
               dv_save_phase(l.state, DV_PHASE_FORGOTTEN, err));
    dv_loader_close_ends(&l);
    close_state(&l);
    return ok;
}

bool dv_load_forget(const dv_context *context, dv_error *err)
{
    return dv_has_several_tables(context->settings) ? dv_forget_several(context, err)
                                                    : dv_table_load_forget(context, NULL, err);
}

bool dv_load_stamp(const dv_context *context, GString *stamp, dv_error *err)
{
    dv_sources sources;
    bool ok = dv_sources_open(&sources, context, err) && dv_sources_stamp(&sources, stamp, err);
    dv_sources_close(&sources);
    return ok;
}
