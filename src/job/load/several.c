/* Each table has a load of its own, with its own progress. All pass one stage before any begins
 * the next, and they share the input and its last reading. */
#include "job/load/several.h"

#include <sys/stat.h>

#include "job/commands.h"
#include "job/endpoints.h"
#include "job/load/control.h"
#include "job/load/loader.h"
#include "job/load/results.h"
#include "job/load/targets.h"
#include "job/load/truncate.h"

typedef struct member {
    dv_target *target;
    dv_loader loader;
    dv_start start;
} member;

typedef struct several {
    const dv_context *context;
    dv_arena arena;
    dv_sources sources;
    dv_names *fields; /* Those that some table takes. */
    member *members;
    size_t count;
} several;

typedef bool stage(several *s, member *m, dv_error *err);

bool dv_has_several_tables(const dv_settings *settings)
{
    return !dv_setting_is_null(settings, "schema.tables") ||
           !dv_setting_is_null(settings, "schema.controlFile");
}

static bool for_each(several *s, stage *pass, dv_error *err)
{
    for (member *m = s->members; m < s->members + s->count; m++)
        if (m->start != DV_START_NOT_NEEDED && !pass(s, m, err))
            return dv_fail_for_table(err, m->target->name);
    return true;
}

static bool open_member(several *s, member *m, dv_error *err)
{
    dv_loader *l = &m->loader;
    const dv_context *context = &m->target->context;
    if (mkdir(context->log_directory, 0777) != 0)
        return dv_fail_errno(err, "cannot make %s", context->log_directory);
    if (!dv_loader_open(l, context, &s->sources, err) ||
        !dv_find_table(l->settings, l->store, true, &l->table, err))
        return false;
    l->memory /= s->count;
    dv_mapping_add_fields(l->mapping, l->table, s->fields);
    dv_mapping_share_fields(l->mapping, s->fields);
    return dv_setting_is_null(s->context->settings, "schema.controlFile") || !l->table ||
           l->table->schemaless || dv_validate_control(l->settings, l->table, err);
}

static bool prepare(several *s, member *m, dv_error *err)
{
    dv_loader *l = &m->loader;
    if (!dv_loader_find_table(l, err))
        return false;
    if (!l->table) {
        m->start = DV_START_NOT_NEEDED;
        return dv_loader_do_without_table(l, err);
    }
    dv_mapping_add_fields(l->mapping, l->table, s->fields);
    return dv_loader_prepare(l, err);
}

/* A job that is refused for a table that exists should leave no new one behind. */
static bool prepare_existing(several *s, member *m, dv_error *err)
{
    return !m->loader.table || prepare(s, m, err);
}

static bool prepare_missing(several *s, member *m, dv_error *err)
{
    return m->loader.table || prepare(s, m, err);
}

/* Every table's progress must count the same records. */
static bool agree_on_reading(several *s, dv_error *err)
{
    if (!dv_sources_take_share(&s->sources, err))
        return false;
    size_t count = dv_names_count(s->fields);
    const char **names = dv_arena_new(&s->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        names[i] = dv_arena_copy(&s->arena, dv_slice_of(dv_names_at(s->fields, i)));
    dv_reading *reading = &s->sources.reading;
    reading->expected = names;
    dv_mapping **mappings = dv_arena_new(&s->arena, dv_mapping *, s->count);
    for (size_t i = 0; i < s->count; i++)
        mappings[i] = s->members[i].loader.mapping;
    reading->mappings = mappings;
    reading->mapping_count = s->count;
    for (const member *m = s->members; m < s->members + s->count; m++) {
        const dv_reading *own = &m->loader.sources.reading;
        reading->row_width += own->row_width;
        if (own->most_records > 0 &&
            (reading->most_records == 0 || own->most_records < reading->most_records))
            reading->most_records = own->most_records;
        reading->group = MAX(reading->group, own->group);
        reading->throttle = reading->throttle ? reading->throttle : own->throttle;
    }
    for (member *m = s->members; m < s->members + s->count; m++)
        m->loader.sources.reading = *reading;
    return true;
}

/* Tables are saved as finished one by one, once all are written. If a run ended in between, none
 * of them is. */
static bool mend_phase(several *s, member *m, dv_error *err)
{
    dv_state *state = m->loader.state;
    if (!state || dv_saved_phase(state) != DV_PHASE_FINISHED)
        return true;
    for (const member *later = m + 1; later < s->members + s->count; later++)
        if (dv_saved_phase(later->loader.state) == DV_PHASE_WRITTEN)
            return dv_save_phase(state, DV_PHASE_WRITTEN, err);
    return true;
}

static bool decide_start(G_GNUC_UNUSED several *s, member *m, dv_error *err)
{
    if (!dv_loader_check_headers(&m->loader, err))
        return false;
    m->start = dv_loader_decide_start(&m->loader, false, err);
    return m->start != DV_START_REFUSED;
}

static bool is_to_be_emptied(const member *m)
{
    return m->start == DV_START_AFRESH && dv_setting_bool(m->loader.settings, "schema.truncate");
}

static bool check_emptying(several *s, member *m, dv_error *err)
{
    bool any = false;
    for (const member *other = s->members; other < s->members + s->count; other++)
        any |= is_to_be_emptied(other);
    for (const member *later = m + 1; is_to_be_emptied(m) && later < s->members + s->count; later++)
        if (dv_checkpoint_totals(&later->loader.checkpoint).written > 0)
            return dv_fail(err,
                           "emptying it may remove rows of %s, which does not start afresh; "
                           "--job.resume never --job.ifLoaded load starts all tables again",
                           later->target->name);
    return !any || m->start != DV_START_AFRESH ||
           dv_check_first_records(&m->loader.sources, m->loader.mapping, err);
}

static bool begin(G_GNUC_UNUSED several *s, member *m, dv_error *err)
{
    return dv_loader_begin(&m->loader, m->start, err);
}

/* Children first. */
static bool empty_tables(several *s, dv_error *err)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (size_t i = s->count; i-- > 0;)
        if (is_to_be_emptied(&s->members[i]))
            g_ptr_array_add(tables, (void *)s->members[i].loader.table);
    return dv_truncate_tables(s->members->loader.store, tables, s->context->notes, err);
}

static bool run(several *s, dv_error *err)
{
    g_autofree dv_loading *loadings = g_new(dv_loading, s->count);
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    dv_reader *reader = dv_sources_read(&s->sources, false, err);
    for (member *m = s->members; reader && m < s->members + s->count; m++) {
        if (m->start == DV_START_NOT_NEEDED)
            continue;
        m->loader.sources.reader = reader;
        loadings[needed->len] = dv_loader_enter(&m->loader, m->start == DV_START_AFRESH);
        loadings[needed->len].name = m->target->name;
        g_ptr_array_add(needed, &m->loader);
    }
    bool ok =
        reader && (needed->len == 0 ||
                   dv_run_loadings(needed->pdata[0], &(dv_loadings){loadings, needed->len}, err));
    for (size_t i = 0; i < needed->len; i++) {
        dv_loader *l = needed->pdata[i];
        ok = dv_loader_leave(l, &loadings[i], dv_checkpoint_totals(&l->checkpoint).rejected, ok,
                             err);
    }
    return needed->len == 0 ? ok
                            : dv_leave_results(s->context, s->sources.reading.input,
                                               &(dv_loadings){loadings, needed->len}, ok, err);
}

static bool end(G_GNUC_UNUSED several *s, member *m, dv_error *err)
{
    return dv_loader_end(&m->loader, m->start, err);
}

static bool finish(several *s, member *m, dv_error *err)
{
    return dv_finish_load(s->context, &m->loader.state, err);
}

static bool load_members(several *s, dv_error *err)
{
    if (!for_each(s, prepare_existing, err) || !for_each(s, prepare_missing, err) ||
        !agree_on_reading(s, err))
        return false;
    if (s->members->loader.dry_run)
        return run(s, err);
    return for_each(s, mend_phase, err) && for_each(s, decide_start, err) &&
           for_each(s, check_emptying, err) && for_each(s, begin, err) && empty_tables(s, err) &&
           run(s, err) && for_each(s, end, err);
}

static bool open_input(several *s, dv_error *err)
{
    GString *stamp = s->context->outcome ? s->context->outcome->stamp : NULL;
    return dv_sources_open(&s->sources, s->context, err) && dv_sources_record(&s->sources, err) &&
           (!stamp || dv_sources_stamp(&s->sources, stamp, err));
}

bool dv_load_several(const dv_context *context, dv_error *err)
{
    several s = {.context = context, .fields = dv_names_new()};
    dv_target *targets = dv_list_targets(context, &s.arena, &s.count, err);
    s.members = dv_arena_new(&s.arena, member, s.count);
    for (size_t i = 0; i < s.count; i++)
        s.members[i] = (member){.target = &targets[i], .start = DV_START_AFRESH};
    bool ok = targets && open_input(&s, err) && for_each(&s, open_member, err) &&
              (load_members(&s, err) || dv_loader_look_for_damage(&s.members->loader, err));
    dv_sources_close(&s.sources);
    for (size_t i = 0; i < s.count; i++)
        dv_loader_close_ends(&s.members[i].loader);
    ok = ok && for_each(&s, finish, err);
    bool already_loaded = true;
    for (size_t i = 0; i < s.count; i++) {
        already_loaded &= ok && targets[i].outcome.already_loaded;
        dv_state_close(s.members[i].loader.state);
    }
    if (ok && context->outcome)
        context->outcome->already_loaded = already_loaded;
    dv_names_free(s.fields);
    dv_arena_clear(&s.arena);
    return ok;
}

/* Where `needed` is NULL, forgets each table's load instead of asking about it. */
static bool ask_or_forget(const dv_context *context, bool *needed, dv_error *err)
{
    dv_arena arena = {0};
    size_t count = 0;
    dv_target *targets = dv_list_targets(context, &arena, &count, err);
    bool ok = targets != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        bool this_one = false;
        targets[i].context.log_directory = context->log_directory;
        ok = (needed ? dv_load_is_needed(&targets[i].context, &this_one, err)
                     : dv_load_forget(&targets[i].context, err)) ||
             dv_fail_for_table(err, targets[i].name);
        if (this_one)
            *needed = true;
    }
    dv_arena_clear(&arena);
    return ok;
}

bool dv_several_are_needed(const dv_context *context, bool *needed, dv_error *err)
{
    *needed = false;
    return ask_or_forget(context, needed, err);
}

bool dv_forget_several(const dv_context *context, dv_error *err)
{
    return ask_or_forget(context, NULL, err);
}
