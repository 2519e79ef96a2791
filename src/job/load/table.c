/* The stage of a load that finds its table, or creates or widens it. */
#include "executor/load/failures.h"
#include "job/endpoints.h"
#include "job/load/bucket.h"
#include "job/load/survey.h"

enum {
    CREATE_AUTO,
    CREATE_ALWAYS
};

static void expect_columns(dv_loader *l)
{
    const char **names = dv_arena_new(&l->arena, const char *, l->table->column_count + 1);
    for (size_t i = 0; i < l->table->column_count; i++)
        names[i] = l->table->columns[i].name;
    l->sources.reading.expected = names;
}

/* Shards want the same table at the same moment, so the loser of that race asks again. */
static const dv_table *extend(const dv_loader *l, const dv_table *wanted, dv_error *err)
{
    const dv_table *table = l->store->driver->extend(l->store, wanted, err);
    return table || dv_shard_of(l->settings).count == 0
               ? table
               : l->store->driver->extend(l->store, wanted, err);
}

/* Asked before the table is made: schema.key could not give it a key afterwards. */
static bool check_new_key(const dv_loader *l, const dv_table *wanted, dv_error *err)
{
    int mode = dv_setting_choice(l->settings, "schema.mode");
    return wanted->key_count > 0 || (mode != DV_UPSERT && mode != DV_UPDATE && mode != DV_DELETE) ||
           dv_fail(err,
                   "schema.mode matches rows on a key, and the new table %s would have none; set "
                   "schema.key",
                   wanted->name);
}

static bool extend_table(dv_loader *l, dv_error *err)
{
    const dv_table *existing = l->table;
    if (existing)
        expect_columns(l);
    const dv_table *wanted =
        dv_survey(&l->sources, l->mapping, l->codec, existing, false, &l->arena, err);
    if (!wanted)
        return false;
    size_t added = wanted->column_count - (existing ? existing->column_count : 0);
    if (added == 0)
        return true;
    if (!existing && !check_new_key(l, wanted, err))
        return false;
    l->table = extend(l, wanted, err);
    if (l->table)
        dv_note(l->context->notes, DV_INFO, "%s the table %s with %zu column%s",
                l->dry_run ? (existing ? "Would widen" : "Would create")
                           : (existing ? "Widened" : "Created"),
                wanted->name, added, added == 1 ? "" : "s");
    return l->table != NULL;
}

/* With no schema, the columns are this input's, whether or not the collection exists. */
bool dv_loader_shape_collection(dv_loader *l, dv_error *err)
{
    const dv_table *wanted =
        dv_survey(&l->sources, l->mapping, l->codec, NULL, true, &l->arena, err);
    bool missing = !l->table;
    l->table = wanted ? extend(l, wanted, err) : NULL;
    if (l->table && missing)
        dv_note(l->context->notes, DV_INFO, "%s the collection %s",
                l->dry_run ? "Would create" : "Created", wanted->name);
    return l->table != NULL;
}

bool dv_loader_find_table(dv_loader *l, dv_error *err)
{
    if (!dv_find_table(l->settings, l->store, true, &l->table, err))
        return false;
    if (dv_loads_bucket(l))
        return dv_find_bucket(l, err);
    if (l->table && l->table->schemaless)
        return dv_loader_shape_collection(l, err);
    if (l->table)
        return l->table->query ||
               g_strcmp0(dv_setting_text(l->settings, "schema.onNewField"), "add") != 0 ||
               extend_table(l, err);
    int create = dv_setting_choice(l->settings, "schema.create");
    if (create == CREATE_ALWAYS || (create == CREATE_AUTO && l->store->driver->creates_tables))
        return l->store->driver->list_fields ? dv_loader_shape_collection(l, err)
                                             : extend_table(l, err);
    return dv_fail(err, "%s%s --schema.create true creates it", err->text,
                   g_str_has_suffix(err->text, "?") ? " If not," : ";");
}

/* With no table, a record has nowhere to go. */
static bool refuse_records(dv_chunk *chunk, void *unused, dv_error *err)
{
    (void)unused;
    if (chunk->records == 0)
        return true;
    const dv_origin *origin = chunk->origin;
    dv_projection nothing = {0};
    dv_chunk_decode(chunk,
                    origin->connector->decoder(origin->parser, &nothing, &chunk->batch.arena), 0);
    const dv_problem *problem = chunk->batch.records[0].problem;
    dv_rejected where = dv_locate(&(dv_locator){0}, chunk, &(dv_failure){chunk->first, problem});
    return dv_fail_at_record(
        &where, problem ? problem->cause : "the record has no field that fills a column", err);
}

bool dv_loader_do_without_table(dv_loader *l, dv_error *err)
{
    dv_note(l->context->notes, DV_WARNING, "the input has no fields, so no table was created");
    return dv_sources_skim(&l->sources, refuse_records, NULL, err);
}
