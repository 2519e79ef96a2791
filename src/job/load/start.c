#include "job/load/start.h"

#include <inttypes.h>
#include <xxhash.h>

#include "job/load/handover.h"

enum {
    RESUME_AUTO,
    RESUME_NEVER,
    RESUME_ANYWAY
};
enum {
    IF_LOADED_FAIL,
    IF_LOADED_SKIP,
    IF_LOADED_LOAD
};

typedef struct decision {
    dv_starting at;
    const dv_context *context;
    uint64_t shape;
    dv_tally earlier;
} decision;

static uint64_t shape_of(const dv_settings *settings, const dv_write_plan *plan,
                         const dv_replay *replay)
{
    g_autofree char *shaping = dv_settings_row_shape(settings);
    g_autoptr(GString) text = g_string_new(shaping);
    for (size_t i = 0; i < plan->slot_count; i++)
        g_string_append_printf(text, "\n%s %s", plan->slots[i].name, plan->slots[i].type->name);
    if (replay)
        g_string_append_printf(text, "\n%" PRIx64 " %d", replay->content_hash, replay->strategy);
    return XXH3_64bits(text->str, text->len);
}

static char *table_of(const decision *d)
{
    const dv_table *table = d->at.plan->table;
    return g_strdup_printf("%s.%s", table->keyspace ? table->keyspace : "",
                           table->query ? "" : table->name);
}

/* A hash, since a query may hold values. */
static char *query_of(const decision *d)
{
    const char *query = d->at.plan->table->query;
    return query ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, query, -1) : g_strdup("");
}

/* The columns that choose a row's lane. A mark holds only for the rows that its lane had. */
static char *lane_key_of(const decision *d)
{
    const dv_write_traits *traits = d->at.traits;
    const dv_table *table = d->at.plan->table;
    GString *names = g_string_new(traits->hash_key ? "#" : "");
    for (size_t i = 0; traits->hash_key && i < table->key_count; i++)
        g_string_append_printf(names, "%s,", table->columns[table->key[i]].name);
    for (size_t i = 0; !traits->hash_key && i < traits->key_count; i++)
        g_string_append_printf(names, "%s,", d->at.plan->slots[traits->key[i]].name);
    return g_string_free(names, false);
}

/* Whether the last run saved another text under this name. Frees `text`. */
static bool differs(const decision *d, const char *name, char *text)
{
    const char *saved = dv_json_text(dv_state_document(d->at.checkpoint->state), name);
    bool other = saved && strcmp(saved, text) != 0;
    g_free(text);
    return other;
}

static uint64_t from_offset(const decision *d)
{
    return (uint64_t)dv_setting_integer(d->context->settings, "job.fromOffset");
}

static const char *submission_of(const decision *d)
{
    const char *text = dv_setting_text(d->context->settings, "executor.submission");
    return text && dv_shard_of(d->context->settings).count > 0 ? text : "";
}

/* Whether the saved progress is from an earlier try of this shard by the same scheduler's job. */
static bool is_same_submission(const decision *d)
{
    dv_state *state = d->at.checkpoint->state;
    return state && *submission_of(d) &&
           g_strcmp0(dv_json_text(dv_state_document(state), "submission"), submission_of(d)) == 0;
}

/* What the marks do not tell. It is saved when the run begins. */
static void note_setting_out(const decision *d)
{
    if (!d->at.checkpoint->state)
        return;
    cJSON *document = dv_state_document(d->at.checkpoint->state);
    g_autofree char *table = table_of(d), *query = query_of(d), *lane_key = lane_key_of(d);
    dv_json_set(document, "query", cJSON_CreateString(query));
    dv_json_set(document, "lane_key", cJSON_CreateString(lane_key));
    dv_json_set(document, "database", cJSON_CreateString(d->at.store->name));
    dv_json_set(document, "table", cJSON_CreateString(table));
    dv_json_set(document, "submission", cJSON_CreateString(submission_of(d)));
    dv_json_set(document, "from_offset", cJSON_CreateNumber((double)from_offset(d)));
}

/* As it can under one job.name. Marks that the database keeps are its own, whatever its name. */
static bool target_has_changed(const decision *d)
{
    const dv_checkpoint *checkpoint = d->at.checkpoint;
    bool vouched_for = checkpoint->in_store && checkpoint->phase == DV_PHASE_RUNNING;
    return differs(d, "table", table_of(d)) ||
           (!vouched_for && differs(d, "database", g_strdup(d->at.store->name)));
}

static bool has_same_shape(const decision *d)
{
    return d->at.checkpoint->marks[0].shape == d->shape && !differs(d, "query", query_of(d));
}

/* A connection and its commit cost more than these few rows do. */
static size_t lanes_worth_opening(const decision *d)
{
    enum {
        SMALL_INPUT_BYTES = 256 * 1024
    };
    const dv_input *input = d->at.sources->reading.input;
    int64_t size = input ? dv_input_size(input) : -1;
    bool is_small = size > 0 && size <= SMALL_INPUT_BYTES;
    return is_small && d->at.traits->transactional &&
                   !dv_setting_given(d->context->settings, "store.maxConnections")
               ? 1
               : d->at.traits->lanes;
}

static dv_start start_afresh(const decision *d, const char *why, dv_error *err)
{
    if (d->at.only_asking)
        return DV_START_AFRESH;
    note_setting_out(d);
    if (why)
        dv_note(d->context->notes, DV_INFO, "Starting afresh: %s", why);
    return dv_checkpoint_restart(d->at.checkpoint, lanes_worth_opening(d), d->shape, err)
               ? DV_START_AFRESH
               : DV_START_REFUSED;
}

/* Whether rows that the job wrote have surely been removed. */
static bool was_emptied(const decision *d, bool *emptied, dv_error *err)
{
    const dv_write_plan *plan = d->at.plan;
    *emptied = false;
    return d->earlier.written == 0 || plan->mode == DV_DELETE || plan->table->query ||
           d->at.store->driver->is_empty(d->at.store, plan->table, emptied, err);
}

/* Whether the table has fewer rows than an unfinished run inserted. Asked only of the stores whose
 * inserts never overwrite. */
static bool has_lost_rows(const decision *d, bool *lost, dv_error *err)
{
    const dv_write_plan *plan = d->at.plan;
    const dv_checkpoint *checkpoint = d->at.checkpoint;
    *lost = false;
    if (!(checkpoint->in_store || checkpoint->has_receipts || d->at.traits->knows_own_rows) ||
        checkpoint->phase != DV_PHASE_RUNNING || plan->mode != DV_INSERT || plan->table->query ||
        d->earlier.written == 0)
        return true;
    g_autoptr(GString) lines = g_string_new(NULL);
    uint64_t rows = 0;
    /* A role that may only insert cannot tell. */
    if (!d->at.store->driver->count(d->at.store, &(dv_read_plan){.table = plan->table}, &rows,
                                    lines, err))
        return !checkpoint->in_store && err->fault == DV_FATAL;
    /* Nor can one that sees no row of a table that is not known to be empty. */
    *lost = rows > 0 && rows < d->earlier.written;
    return true;
}

/* Reads the input as far as the marks vouch for it, keeping the records from `first` on. */
static bool compare_input(const decision *d, uint64_t first, bool may_restart, bool *same,
                          dv_error *err)
{
    const dv_checkpoint *checkpoint = d->at.checkpoint;
    dv_place places[2] = {checkpoint->marks[0].early, {0}};
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        if (checkpoint->marks[lane].place.offset > places[1].offset)
            places[1] = checkpoint->marks[lane].place;
    dv_reader *reader = dv_sources_read(d->at.sources, may_restart, err);
    return reader && dv_reader_catch_up(reader, first, places, G_N_ELEMENTS(places), same, err);
}

/* Where the input was the same up to the end of a source, whether another source follows. */
static bool input_goes_on(const decision *d, bool *goes_on, dv_error *err)
{
    uint64_t end = d->at.checkpoint->marks[0].place.offset;
    dv_chunk *chunk = g_new0(dv_chunk, 1);
    dv_read status;
    do {
        dv_chunk_reset(chunk);
        status = dv_reader_next(d->at.sources->reader, chunk, err);
    } while (status == DV_READ_CHUNK && chunk->end.offset <= end);
    dv_chunk_free(chunk);
    *goes_on = status != DV_READ_END;
    return status != DV_READ_ERROR || err->fault != DV_INTERRUPTED;
}

static const char *saved_step(const decision *d)
{
    const char *step = dv_json_text(dv_state_document(d->at.checkpoint->state), "step");
    return step ? step : "";
}

/* Whether the saved progress is from an earlier try at this very step of this run. */
static bool is_own_work(const decision *d)
{
    return g_strcmp0(saved_step(d), d->context->step_id) == 0;
}

/* Other settings make it another load, unless they only mend a run that had done this one. */
static bool is_same_load(const decision *d)
{
    const char *step = d->context->step_id;
    return has_same_shape(d) || (step && strncmp(saved_step(d), step, strcspn(step, "/") + 1) == 0);
}

static dv_start refuse_second_copy(const decision *d, dv_error *err)
{
    if (target_has_changed(d)) {
        dv_fail(err, "this job has loaded this input into a database of another name; if that is "
                     "not this one, set job.ifLoaded = load");
        return DV_START_REFUSED;
    }
    if (d->earlier.in_doubt > 0)
        dv_note(d->context->notes, DV_WARNING,
                "that load left %" PRIu64 " rows in doubt; to send them again, at the risk of "
                "duplicates, load the in-doubt.bad of its runs, or else leave them out",
                d->earlier.in_doubt);
    bool prepares = *dv_setting_list(d->context->settings, "job.before");
    dv_fail(err,
            "this job has already loaded this input (%" PRIu64 " row%s), and would add a second "
            "copy. %s; schema.replace = true replaces the table's rows, and job.ifLoaded = skip "
            "leaves them",
            d->earlier.written, d->earlier.written == 1 ? "" : "s",
            prepares ? "If job.before removes the first, set job.ifLoaded = load"
                     : "Empty the table, or set job.ifLoaded = load to add it all the same");
    return DV_START_REFUSED;
}

static bool would_add_copies(const decision *d)
{
    const dv_checkpoint *checkpoint = d->at.checkpoint;
    bool keyless = !d->at.traits->hash_key;
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        keyless |= checkpoint->marks[lane].keyless;
    return d->at.traits->adds_copies && keyless;
}

/* A table that has changed still has most of the rows that were copied from it. */
static dv_start after_change(const decision *d, dv_error *err)
{
    if (!d->at.sources->reading.table || !would_add_copies(d) || d->context->follows_statements ||
        *dv_setting_list(d->context->settings, "job.before"))
        return start_afresh(d, NULL, err);
    dv_fail(err, "the source has changed since this job copied it, and copying it again would add "
                 "a second copy of its other rows; schema.replace = true replaces the table's "
                 "rows, and job.ifLoaded = load adds them all the same");
    return DV_START_REFUSED;
}

static dv_start after_finished_run(const decision *d, dv_error *err)
{
    bool is_own = is_own_work(d) || is_same_submission(d);
    int policy = is_own ? IF_LOADED_SKIP : dv_setting_choice(d->context->settings, "job.ifLoaded");
    if (policy == IF_LOADED_SKIP && !is_own && target_has_changed(d))
        policy = IF_LOADED_FAIL;
    bool matters = policy == IF_LOADED_SKIP || (policy == IF_LOADED_FAIL && would_add_copies(d));
    if (!matters || d->earlier.written == 0 || !is_same_load(d) || differs(d, "table", table_of(d)))
        return start_afresh(d, NULL, err);
    bool emptied, goes_on = false;
    if (!was_emptied(d, &emptied, err))
        return DV_START_REFUSED;
    if (emptied)
        return start_afresh(d, NULL, err);
    /* In these cases no change in the input would alter what follows. */
    bool same = is_same_submission(d) ||
                (d->at.sources->reading.table && (policy == IF_LOADED_FAIL || is_own));
    if (!same && (!compare_input(d, UINT64_MAX, true, &same, err) ||
                  (same && !input_goes_on(d, &goes_on, err))))
        return DV_START_REFUSED;
    if (!same || goes_on)
        return after_change(d, err);
    if (policy == IF_LOADED_FAIL)
        return refuse_second_copy(d, err);
    if (is_own)
        dv_ledger_carry(d->context->ledger, &d->earlier);
    else if (d->context->outcome)
        d->context->outcome->already_loaded = true;
    dv_note(d->context->notes, DV_INFO, "Nothing to do: this job has already loaded this input");
    return DV_START_NOT_NEEDED;
}

static dv_start resume(const decision *d, dv_start start)
{
    note_setting_out(d);
    dv_sources_commit(d->at.sources);
    dv_ledger_carry(d->context->ledger, &d->earlier);
    dv_note(d->context->notes, DV_INFO, "Resuming: %" PRIu64 " records are already settled",
            d->earlier.read);
    return start;
}

static dv_start resume_unchecked(const decision *d, const char *change, dv_error *err)
{
    dv_checkpoint *checkpoint = d->at.checkpoint;
    for (dv_mark *mark = checkpoint->marks; mark < checkpoint->marks + checkpoint->lanes; mark++) {
        mark->early = mark->place = (dv_place){0};
        mark->shape = d->shape;
    }
    dv_note(d->context->notes, DV_WARNING, "%s; going on by the number of records", change);
    return dv_sources_read(d->at.sources, false, err) ? resume(d, DV_START_UNCHECKED)
                                                      : DV_START_REFUSED;
}

static bool restart_is_harmless(const decision *d)
{
    const dv_checkpoint *checkpoint = d->at.checkpoint;
    bool attempted = d->earlier.written + d->earlier.in_doubt > 0;
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        attempted |= checkpoint->marks[lane].attempted > 0;
    /* Rows of the old input would outlast the statements that were to clear the way. */
    bool prepared = d->context->follows_statements && is_own_work(d);
    return (d->at.repeatable && !prepared) || !attempted || checkpoint->phase == DV_PHASE_WRITTEN ||
           dv_setting_bool(d->context->settings, "schema.truncate");
}

static dv_start refuse_change(const decision *d, const char *change, bool can_go_on, dv_error *err)
{
    dv_fail(err,
            "%s, which wrote %" PRIu64 " rows. Undo the change; or remove those rows and run with "
            "--job.resume never",
            change, d->earlier.written);
    if (can_go_on)
        dv_fail(err,
                "%s; or, if they are still there and its %" PRIu64 " records still come first, "
                "run with --job.resume anyway",
                err->text, d->earlier.read);
    return DV_START_REFUSED;
}

static dv_start after_unfinished_run(const decision *d, bool anyway, dv_error *err)
{
    const dv_checkpoint *checkpoint = d->at.checkpoint;
    bool harmless = restart_is_harmless(d), emptied, lost, same = false;
    if (!was_emptied(d, &emptied, err) || !has_lost_rows(d, &lost, err))
        return DV_START_REFUSED;
    if (emptied)
        return start_afresh(d, "the table has been emptied since the unfinished run", err);

    uint64_t first = UINT64_MAX;
    for (size_t lane = 0; lane < checkpoint->lanes; lane++)
        first = MIN(first, dv_mark_first_wanted(&checkpoint->marks[lane]));
    const char *change = "the input has changed since the unfinished run";
    bool rekeyed = checkpoint->lanes > 1 && differs(d, "lane_key", lane_key_of(d));
    bool lanes_fit = checkpoint->lanes <= d->at.traits->lanes && !rekeyed;
    if (rekeyed)
        change = "the table's keys have changed since the unfinished run";
    else if (!lanes_fit)
        change = "the unfinished run had more connections (executor.threads, store.maxConnections)";
    else if (target_has_changed(d))
        change = "the database or table has changed since the unfinished run";
    else if (!has_same_shape(d))
        change = "the table's columns or the settings that shape rows have changed since the "
                 "unfinished run";
    else if (lost)
        change = "rows have been removed from the table since the unfinished run";
    else if (d->context->follows_statements && !is_own_work(d))
        change = "job.before or an sql step may have removed rows since the unfinished run";
    else if (!compare_input(d, first, harmless || anyway, &same, err))
        return DV_START_REFUSED;

    if (same)
        return resume(d, DV_START_RESUMED);
    if (anyway && lanes_fit)
        return resume_unchecked(d, change, err);
    /* Every row is written, so this may be the same load again. */
    if (checkpoint->phase == DV_PHASE_WRITTEN && (!lanes_fit || d->at.sources->reading.table) &&
        (!d->context->follows_statements || is_own_work(d)))
        return after_finished_run(d, err);
    return harmless ? start_afresh(d, change, err) : refuse_change(d, change, lanes_fit, err);
}

dv_start dv_decide_start(const dv_starting *starting, dv_error *err)
{
    const dv_context *context = starting->sources->context;
    dv_checkpoint *checkpoint = starting->checkpoint;
    const dv_replay *replay = starting->sources->reading.replay;
    decision d = {*starting, context, shape_of(context->settings, starting->plan, replay), {0}};
    int policy = dv_setting_choice(context->settings, "job.resume");
    if (policy == RESUME_NEVER && is_same_submission(&d))
        policy = RESUME_AUTO;
    if (from_offset(&d) > 0 && (starting->sources->reading.table || starting->plan->replaces ||
                                dv_setting_bool(context->settings, "schema.truncate"))) {
        dv_fail(err, "job.fromOffset adds the rest of a file to a table, so it does not go with "
                     "copy, schema.replace or schema.truncate");
        return DV_START_REFUSED;
    }
    if (!dv_checkpoint_read(checkpoint, err))
        return policy == RESUME_NEVER ? start_afresh(&d, NULL, err) : DV_START_REFUSED;
    d.earlier = dv_checkpoint_totals(checkpoint);
    /* The marks of a run that had this same file count the records that it left over. */
    bool other_file = replay && checkpoint->lanes > 0 && checkpoint->marks[0].shape != d.shape;
    if (other_file && dv_is_latest_checkpoint(checkpoint, replay))
        return start_afresh(&d, NULL, err);
    if (other_file && dv_is_outdated_checkpoint(checkpoint, replay) && policy != RESUME_NEVER &&
        !starting->repeatable) {
        dv_fail(err, "a later run went on from where log.checkpoint.file was left, so it would "
                     "write that run's rows again; give the last run's file, or none");
        return DV_START_REFUSED;
    }
    if (checkpoint->lanes > 0 && checkpoint->phase == DV_PHASE_FINISHED)
        return after_finished_run(&d, err);
    if (checkpoint->lanes == 0 || policy == RESUME_NEVER || starting->only_asking)
        return start_afresh(&d, NULL, err);
    if (from_offset(&d) > 0 && checkpoint->marks[0].shape != d.shape &&
        from_offset(&d) != dv_json_count(dv_state_document(checkpoint->state), "from_offset"))
        return start_afresh(&d, "job.fromOffset takes the place of the unfinished run", err);
    return after_unfinished_run(&d, policy == RESUME_ANYWAY, err);
}

/* A step's next try knows a finished load for its own. A lone run cannot, so it finishes last. */
bool dv_finish_load(const dv_context *context, dv_state **state, dv_error *err)
{
    if (!*state || context->step_id)
        return !*state || dv_save_phase(*state, DV_PHASE_FINISHED, err);
    dv_json_set(dv_state_document(*state), "phase", cJSON_CreateString("finished"));
    dv_leave_last(context, g_steal_pointer(state));
    return true;
}
