#include "job/load/loader.h"

#include <inttypes.h>

#include "codec/json/nested.h"
#include "executor/bulk/bulk.h"
#include "executor/bulk/stage.h"
#include "executor/load/load.h"
#include "job/commands.h"
#include "job/endpoints.h"
#include "job/load/handover.h"
#include "job/load/incremental.h"
#include "job/load/table_input.h"
#include "job/load/writing.h"
#include "mapping/bucket.h"

/* How long a failure is held up to learn whether its input is damaged. */
enum {
    DAMAGE_SEARCH_MICROSECONDS = 2 * G_USEC_PER_SEC,
    /* What passes a limit may be a small file that expands without end. */
    SEARCH_PAST_LIMIT_MICROSECONDS = G_USEC_PER_SEC / 10
};

static const char *text_or_nothing(const dv_settings *settings, const char *path)
{
    const char *text = dv_setting_text(settings, path);
    return text ? text : "";
}

static bool open_state(dv_loader *l, dv_error *err)
{
    dv_input *input = l->sources.reading.input;
    g_autofree char *source = dv_sources_identity(&l->sources);
    g_autofree char *identity =
        g_strjoin("\n", source, l->store->name, text_or_nothing(l->settings, "schema.keyspace"),
                  text_or_nothing(l->settings, "schema.table"),
                  text_or_nothing(l->settings, "schema.query"), NULL);
    if (!l->dry_run && dv_setting_bool(l->settings, "log.checkpoint.enabled") &&
        !(l->state = dv_state_open(l->settings, "load", identity, err)))
        return false;
    if (dv_incrementality_of(l->settings) != DV_BY_FILES)
        return true;
    l->files = dv_state_open(l->settings, "files", identity, err);
    return l->files && dv_incremental_choose(l->files, input, &l->more_files, err);
}

static bool open_with(dv_loader *l, const dv_context *context, dv_table_source *source,
                      dv_sources *lender, bool writing, dv_error *err)
{
    *l = (dv_loader){.context = context,
                     .settings = context->settings,
                     .dry_run = dv_setting_bool(context->settings, "engine.dryRun"),
                     .memory = (size_t)dv_setting_integer(context->settings, "executor.maxMemory")};
    dv_throttle_init(&l->throttle, context->settings);
    dv_access access = writing && !l->dry_run ? DV_ACCESS_WRITE : DV_ACCESS_CHECK;
    if (source)
        dv_sources_of_table(&l->sources, context, source);
    if (lender)
        dv_sources_borrow(&l->sources, context, lender);
    return dv_check_table_named(l->settings, err) &&
           (l->mapping = dv_mapping_new(l->settings, true, l->context->notes, err)) &&
           (l->codec = dv_codec_new(l->settings, err)) &&
           (source || lender || dv_sources_open(&l->sources, l->context, err)) &&
           dv_take_over(&l->sources, &l->replay, err) &&
           (l->store = dv_open_store(l->context, access, err)) && open_state(l, err);
}

bool dv_loader_open_alone(dv_loader *l, const dv_context *context, dv_table_source *source,
                          bool writing, dv_error *err)
{
    return open_with(l, context, source, NULL, writing, err);
}

bool dv_loader_open(dv_loader *l, const dv_context *context, dv_sources *lender, dv_error *err)
{
    return open_with(l, context, NULL, lender, true, err) &&
           (l->store->driver->open_lane ||
            dv_fail(err,
                    "store.writeMode = bulkload fills one table; give each a step of its own"));
}

static bool check_header(dv_chunk *chunk, void *mapping, dv_error *err)
{
    return dv_chunk_bind(chunk, mapping, err);
}

static bool fit_traits(dv_loader *l, dv_error *err)
{
    dv_allow_for_random_keys(l->codec, l->plan, &l->traits);
    l->repeatable = l->traits.repeatable;
    l->traits.repeatable |=
        !l->traits.knows_own_rows && dv_setting_bool(l->settings, "job.acceptDuplicates");
    return dv_fit_traits(l->settings, l->plan, &l->traits, err);
}

bool dv_loader_prepare(dv_loader *l, dv_error *err)
{
    const dv_store_driver *driver = l->store->driver;
    const dv_table_source *source = l->sources.reading.table;
    if (source && source->typing.first_time < source->width)
        dv_mapping_copy_times(l->mapping);
    l->plan = dv_mapping_plan_write(l->mapping, l->table, driver->default_mode, err);
    if (!l->plan || !dv_plan_replacement(l->settings, driver, l->plan, err))
        return false;
    l->plan->tells_effects = dv_setting_bool(l->settings, "log.results.enabled") &&
                             dv_setting_bool(l->settings, "log.results.success");
    /* A replacement is all or nothing, so it has no progress to keep. */
    dv_state *state = l->plan->replaces ? NULL : l->state;
    l->writer = driver->open_writer(l->store, l->plan, state ? dv_state_id(state) : NULL, l->memory,
                                    &l->traits, err);
    if (!l->writer || !fit_traits(l, err))
        return false;
    if (l->traits.rows_per_second > 0 && !dv_setting_given(l->settings, "executor.maxPerSecond")) {
        l->throttle.rows_per_second = (double)l->traits.rows_per_second;
        dv_note(l->context->notes, DV_INFO,
                "Writing at most %zu rows a second; set executor.maxPerSecond if the database "
                "takes more.",
                l->traits.rows_per_second);
    }
    bool in_store = state && l->traits.keeps_progress;
    dv_mapping_prepare(l->mapping, l->codec, driver->null_to_unset);
    dv_reading *reading = &l->sources.reading;
    reading->expected = dv_mapping_expected(l->mapping);
    reading->mappings = &l->mapping;
    reading->mapping_count = 1;
    reading->replay = l->replay;
    reading->row_width = l->plan->slot_count;
    reading->most_records = l->traits.window_rows;
    reading->group = (size_t)dv_setting_integer(l->settings, "store.transactionSize");
    reading->throttle = l->dry_run ? NULL : &l->throttle;
    l->checkpoint =
        (dv_checkpoint){.state = state,
                        .driver = driver,
                        .writer = l->writer,
                        .in_store = in_store,
                        .has_receipts = !in_store && !l->plan->replaces && l->traits.gives_receipts,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    return dv_codec_check_columns(l->codec, err) && dv_sources_take_share(&l->sources, err);
}

/* The first file's header is checked before any write in any case. */
bool dv_loader_check_headers(dv_loader *l, dv_error *err)
{
    const dv_table_source *source = l->sources.reading.table;
    if (source)
        return dv_check_table_input(source, l->mapping, l->store, l->table, &l->arena, err);
    return l->dry_run || !dv_setting_bool(l->settings, "job.preflight") ||
           g_strv_length((char **)dv_input_files(l->sources.reading.input)) < 2 ||
           dv_sources_skim(&l->sources, check_header, l->mapping, err);
}

/* Rows that a resumed load writes again must have the keys that they had. */
static void keep_clock(const dv_loader *l, bool from_start)
{
    int64_t *clock = dv_expressions_clock(dv_mapping_expressions(l->mapping));
    if (!clock || !l->checkpoint.state)
        return;
    cJSON *document = dv_state_document(l->checkpoint.state);
    const char *saved = dv_json_text(document, "clock");
    if (saved && !from_start)
        *clock = g_ascii_strtoll(saved, NULL, 10);
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, *clock);
    dv_json_set(document, "clock", cJSON_CreateString(text));
}

dv_loading dv_loader_enter(dv_loader *l, bool from_start)
{
    l->standing.unsettled = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    dv_rejects *rejects = dv_rejects_new(l->settings, l->context->log_directory, l->context->notes);
    dv_rejects_copy_to(rejects, l->checkpoint.runs.copy);
    return (dv_loading){.context = l->context,
                        .reader = l->sources.reader,
                        .mapping = l->mapping,
                        .throttle = &l->throttle,
                        .rejects = rejects,
                        .standing = &l->standing,
                        .earlier_errors = l->replay ? l->replay->tally.rejected : 0,
                        .preflight = from_start && dv_shard_of(l->settings).index == 0 &&
                                     !l->replay && dv_setting_bool(l->settings, "job.preflight"),
                        .traits = &l->traits,
                        .checkpoint = &l->checkpoint,
                        .group = l->sources.reading.group,
                        .replaces = l->plan->replaces,
                        .rejects_unmatched = dv_rejects_unmatched(l->settings, l->plan),
                        .plan = l->plan,
                        .scalars = dv_json_scalars(l->codec, "")};
}

bool dv_loader_leave(dv_loader *l, const dv_loading *loading, uint64_t rejected, bool ok,
                     dv_error *err)
{
    dv_error closing;
    if (dv_rejects_close(loading->rejects, &closing))
        dv_hand_over(loading, l->replay, rejected);
    else
        ok = ok && dv_fail(err, "%s", closing.text);
    g_array_unref(l->standing.unsettled);
    if (!ok && !l->dry_run)
        dv_checkpoint_stop(&l->checkpoint);
    return ok;
}

bool dv_run_loadings(const dv_loader *first, const dv_loadings *all, dv_error *err)
{
    bool ok = first->dry_run       ? dv_run_dry(all, err)
              : first->traits.bulk ? dv_run_bulk(all->tables, err)
                                   : dv_run_load(all, err);
    const dv_input *input = first->sources.reading.input;
    if (input)
        dv_ledger_settle(first->context->ledger,
                         &(dv_tally){.files_passed_over = dv_input_passed_over(input)});
    if (!ok && err->fault == DV_INTERRUPTED)
        dv_fail_as(err, DV_INTERRUPTED, "interrupted%s",
                   first->checkpoint.state ? "; the same command goes on from here" : "");
    return ok;
}

/* The reader counted records as it cut them, and the lanes as they settled them. */
static bool check_counts(const dv_loader *l, dv_error *err)
{
    uint64_t cut = dv_reader_count(l->sources.reader);
    uint64_t settled = dv_checkpoint_totals(&l->checkpoint).read;
    return cut == settled ||
           dv_fail_as(err, DV_INTERNAL,
                      "the input has %" PRIu64 " records, but %" PRIu64 " were accounted for", cut,
                      settled);
}

dv_start dv_loader_decide_start(dv_loader *l, bool only_asking, dv_error *err)
{
    dv_starting starting = {&l->sources,    l->store,      l->plan,    &l->traits,
                            &l->checkpoint, l->repeatable, only_asking};
    dv_review_stage(&l->checkpoint, l->traits.bulk);
    return dv_decide_start(&starting, err);
}

bool dv_loader_begin(dv_loader *l, dv_start start, dv_error *err)
{
    if (l->checkpoint.state)
        dv_json_set(dv_state_document(l->state), "step",
                    cJSON_CreateString(l->context->step_id ? l->context->step_id : ""));
    if (start == DV_START_AFRESH && !dv_check_counters(&l->sources, l->store, l->table, err))
        return false;
    keep_clock(l, start == DV_START_AFRESH);
    dv_bucket_seed_pipes(l->mapping, l->checkpoint.load_id);
    dv_outdate_checkpoint(&l->checkpoint, start != DV_START_AFRESH);
    return dv_checkpoint_begin(&l->checkpoint, l->context->log_directory, err) &&
           (!l->files || dv_state_save(l->files, err));
}

bool dv_loader_end(dv_loader *l, dv_start start, dv_error *err)
{
    return (start == DV_START_UNCHECKED || check_counts(l, err)) &&
           dv_checkpoint_end(&l->checkpoint, err);
}

/* Garbled text is refused or rejected before the checksum that explains it is reached. Always
 * returns false. */
bool dv_loader_look_for_damage(dv_loader *l, dv_error *err)
{
    if (err->fault != DV_FATAL && err->fault != DV_TOO_MANY_ERRORS)
        return false;
    dv_error damage;
    bool past_limit = err->fault == DV_FATAL && strstr(err->text, " the limit ");
    int64_t deadline = g_get_monotonic_time() +
                       (past_limit ? SEARCH_PAST_LIMIT_MICROSECONDS : DAMAGE_SEARCH_MICROSECONDS);
    dv_soundness soundness = dv_input_check_open_file(l->sources.reading.input, deadline, &damage);
    if (soundness == DV_UNCHECKED && err->fault == DV_TOO_MANY_ERRORS)
        dv_note(l->context->notes, DV_WARNING,
                "the checksum of the input was not reached. If the rejected records look garbled, "
                "it is damaged and the rows written are suspect; -dryRun true checks it");
    if (soundness != DV_UNREADABLE || strstr(err->text, damage.text))
        return false;
    dv_note(l->context->notes, DV_WARNING, "%s", err->text);
    return dv_fail(err, "%s", damage.text);
}

void dv_loader_close_ends(dv_loader *l)
{
    dv_checkpoint_clear(&l->checkpoint);
    if (l->writer)
        l->store->driver->close_writer(l->writer);
    dv_sources_close(&l->sources);
    dv_replay_free(l->replay);
    dv_mapping_free(l->mapping);
    dv_codec_free(l->codec);
    dv_close_store(l->store);
    dv_arena_clear(&l->arena);
}
