/* The verify command: settles which columns of a source meet which of a table, and compares. */
#include "executor/verify/compare.h"
#include "job/commands.h"
#include "job/copy/ends.h"
#include "job/endpoints.h"
#include "job/load/survey.h"
#include "job/part.h"
#include "report/figures.h"

typedef struct verification {
    const dv_context *context; /* Of the table that the source is compared with. */
    dv_table_source *source;   /* NULL for files. */
    dv_times times;
    bool lacks_target;
    dv_arena arena;
    dv_mapping *mapping;
    dv_store *store;
    dv_table_source target;
    dv_sources inputs[DV_SIDES];
    dv_comparison comparison;
} verification;

static dv_reader *read_input(void *input, dv_error *err)
{
    return dv_sources_read(input, true, err);
}

static bool open_target(verification *v, dv_error *err)
{
    if (!v->source && *dv_setting_list(v->context->settings, "schema.projection"))
        return dv_fail(err,
                       "verify compares the columns that the files have; remove schema.projection");
    const dv_table *table = NULL;
    if (!(v->store = dv_open_store(v->context, DV_ACCESS_READ, err)) ||
        !dv_find_table(v->context->settings, v->store, false, &table, err) || !table ||
        !dv_plan_table(&v->target, v->context, v->store, table, v->times, !v->source, err) ||
        !dv_table_source_open(&v->target, err))
        return v->source && dv_fail_within(err, "target");
    v->target.typing.only_compares = true;
    v->target.is_void = v->lacks_target;
    dv_sources_of_table(&v->inputs[DV_TARGET_SIDE], v->context, &v->target);
    return true;
}

static void compare_documents(verification *v)
{
    static const dv_field fields[] = {{DV_FIELD_NAME, .name = {"_id", 3}},
                                      {.kind = DV_FIELD_WHOLE}};
    static const dv_compared compared[] = {{{0, 0}, .in_key = true}, {.cell = {1, 1}}};
    dv_column *columns = dv_arena_new(&v->arena, dv_column, 2);
    columns[0] = (dv_column){.name = "_id", .type = dv_plain_type(DV_KIND_ANY)};
    columns[1] = v->target.columns[0];
    for (size_t side = 0; side < DV_SIDES; side++) {
        v->comparison.sides[side].projection = (dv_projection){.fields = fields, .width = 2};
        v->comparison.sides[side].columns = columns;
    }
    v->comparison.compared = compared;
    v->comparison.width = 2;
}

/* The target as the mapping sees it. Documents have the columns that a load would give them. */
static dv_table *table_to_fill(verification *v, dv_error *err)
{
    if (v->target.has_documents)
        return dv_survey(&v->inputs[DV_SOURCE_SIDE], v->mapping, v->comparison.codec, NULL, false,
                         &v->arena, err);
    dv_table *table = dv_arena_new(&v->arena, dv_table, 1);
    *table = *v->target.plan.table;
    table->query = NULL;
    table->columns = v->target.columns;
    table->column_count = v->target.width;
    return table;
}

/* The type in which the source gives a slot, or NULL where it has nothing for it. */
static const dv_type *type_given(const dv_chunk *start, size_t slot, const dv_type *converted)
{
    if (start->records == 0)
        return converted;
    const dv_field *field = &dv_binding_projection(start->origin->binding)->fields[slot];
    if (field->kind == DV_FIELD_NONE)
        return start->batch.cells[slot].tag == DV_UNSET ? NULL : converted;
    return start->haul ? start->origin->fields.typing->types[field->index] : converted;
}

static bool is_in_key(const verification *v, const dv_write_plan *plan, const dv_column *column)
{
    for (size_t i = 0; i < plan->key_count; i++)
        if (&plan->table->columns[plan->key[i]] == column)
            return true;
    const dv_table *source = v->source ? v->source->plan.table : NULL;
    const dv_column *namesake = source ? dv_table_column(source, column->name) : NULL;
    return plan->key_count == 0 && namesake && dv_table_is_key(source, namesake);
}

static void choose_columns(verification *v, const dv_write_plan *plan, const dv_chunk *start)
{
    size_t most = plan->assignment_count, width = 0;
    dv_compared *compared = dv_arena_new(&v->arena, dv_compared, most);
    dv_column *given = dv_arena_new(&v->arena, dv_column, most);
    dv_column *held = dv_arena_new(&v->arena, dv_column, most);
    dv_field *fields = dv_arena_new(&v->arena, dv_field, most);
    dv_side *source = &v->comparison.sides[DV_SOURCE_SIDE];
    source->lacking = dv_arena_new(&v->arena, size_t, most);
    bool has_documents = v->target.has_documents;
    for (const dv_assignment *at = plan->assignments; at < plan->assignments + most; at++) {
        const dv_column *column = at->column;
        size_t index = (size_t)(column - plan->table->columns), slot = at->value.slot;
        const dv_type *type =
            at->value.kind == DV_TERM_SLOT ? type_given(start, slot, column->type) : NULL;
        if (!type) {
            if (at->value.kind == DV_TERM_SLOT)
                source->lacking[source->lacking_count++] = slot;
            dv_note(v->context->notes, DV_WARNING, "the column %s is not compared", column->name);
            continue;
        }
        given[width] = (dv_column){.name = column->name, .type = type};
        held[width] =
            (dv_column){.name = column->name,
                        .type = has_documents ? dv_plain_type(DV_KIND_ANY) : column->type};
        fields[width] = has_documents ? (dv_field){DV_FIELD_NAME, .name = dv_slice_of(column->name)}
                                      : (dv_field){DV_FIELD_INDEX, .index = index};
        size_t first_time = v->target.typing.first_time;
        compared[width] = (dv_compared){{slot, width},
                                        .in_key = is_in_key(v, plan, column),
                                        .is_expiry = !has_documents && index >= first_time &&
                                                     (index - first_time) % 2};
        width++;
    }
    static const dv_slice id = {"_id", 3};
    dv_comparison *comparison = &v->comparison;
    comparison->compared = compared;
    comparison->width = width;
    comparison->sides[DV_SOURCE_SIDE].mapping = v->mapping;
    comparison->sides[DV_SOURCE_SIDE].columns = given;
    comparison->sides[DV_TARGET_SIDE].columns = held;
    comparison->sides[DV_TARGET_SIDE].projection =
        (dv_projection){fields, width, .extra_field_fix = "the source has no such column",
                        .ignored = &id, .ignored_count = !dv_table_column(plan->table, id.data)};
}

static bool match_columns(verification *v, dv_error *err)
{
    if (v->source && v->source->has_documents && v->target.has_documents &&
        dv_setting_is_null(v->context->settings, "schema.mapping") &&
        !dv_mapping_expressions(v->mapping)) {
        compare_documents(v);
        return true;
    }
    const dv_table *table = table_to_fill(v, err);
    const dv_write_plan *plan =
        table ? dv_mapping_plan_write(v->mapping, table, DV_INSERT, err) : NULL;
    if (!plan)
        return false;
    dv_mapping_prepare(v->mapping, v->comparison.codec, false);
    dv_reading *reading = &v->inputs[DV_SOURCE_SIDE].reading;
    reading->expected = dv_mapping_expected(v->mapping);
    reading->mappings = &v->mapping;
    reading->mapping_count = 1;
    reading->row_width = plan->slot_count;
    dv_chunk *start = g_new0(dv_chunk, 1);
    bool ok = dv_sources_convert_start(&v->inputs[DV_SOURCE_SIDE], v->mapping, start, err);
    if (ok)
        choose_columns(v, plan, start);
    dv_chunk_free(start);
    return ok && (v->comparison.width > 0 || dv_fail(err, "there is no column to compare"));
}

static void tell(const verification *v, const dv_verdict *verdict)
{
    const char *name = v->target.plan.table->query ? "the query" : v->target.plan.table->name;
    if (verdict->missing + verdict->extra + verdict->different + verdict->unreadable == 0)
        dv_note(v->context->notes, DV_INFO, "%s: all %s rows are equal", name,
                dv_grouped(verdict->equal).text);
    else
        dv_note(
            v->context->notes, DV_PROBLEM,
            "%s: %s equal, %s missing, %s extra, %s different, %s unreadable; the rows are in %s",
            name, dv_grouped(verdict->equal).text, dv_grouped(verdict->missing).text,
            dv_grouped(verdict->extra).text, dv_grouped(verdict->different).text,
            dv_grouped(verdict->unreadable).text, v->context->log_directory);
}

static bool verify(const dv_context *context, dv_table_source *source, dv_times times,
                   bool lacks_target, dv_error *err)
{
    const dv_settings *settings = context->settings;
    verification v = {
        .context = context, .source = source, .times = times, .lacks_target = lacks_target};
    v.comparison = (dv_comparison){
        .context = context,
        .sides = {{read_input, .input = &v.inputs[0]}, {read_input, .input = &v.inputs[1]}},
        .memory = (size_t)dv_setting_integer(settings, "executor.maxMemory") / 3};
    if (source)
        dv_sources_of_table(&v.inputs[DV_SOURCE_SIDE], context, source);
    dv_verdict verdict;
    bool ok = (v.mapping = dv_mapping_new(settings, true, context->notes, err)) &&
              (v.comparison.codec = dv_codec_new(settings, err)) &&
              (source || dv_sources_open(&v.inputs[DV_SOURCE_SIDE], context, err)) &&
              open_target(&v, err) && match_columns(&v, err) &&
              dv_compare(&v.comparison, &verdict, err);
    if (ok)
        tell(&v, &verdict);
    for (size_t side = 0; side < DV_SIDES; side++)
        dv_sources_close(&v.inputs[side]);
    dv_table_source_close(&v.target);
    dv_mapping_free(v.mapping);
    dv_codec_free(v.comparison.codec);
    dv_close_store(v.store);
    dv_arena_clear(&v.arena);
    return ok;
}

static bool verify_table(const dv_pairing *pairing, dv_error *err)
{
    bool lacks_source = pairing->presence == DV_ONLY_IN_TARGET;
    if (pairing->presence != DV_AT_BOTH_ENDS)
        dv_note(pairing->source.notes, DV_WARNING, "only the %s has the table %s",
                lacks_source ? "target" : "source", pairing->table->name);
    dv_table_source source;
    bool ok = dv_plan_table(&source, &pairing->source, pairing->store, pairing->table,
                            pairing->times, !lacks_source, err) &&
              dv_table_source_open(&source, err);
    source.typing.only_compares = true;
    source.is_void = lacks_source;
    ok = ok && verify(&pairing->target, &source, pairing->times,
                      pairing->presence == DV_ONLY_IN_SOURCE, err);
    dv_table_source_close(&source);
    return ok;
}

bool dv_verify(const dv_context *context, dv_error *err)
{
    const dv_settings *settings = context->settings;
    if (!dv_refuse_cursor(settings, err))
        return false;
    if (!dv_names_target(settings))
        return dv_check_table_named(settings, err) &&
               verify(context, NULL, DV_TIMES_DROP, false, err);
    const dv_settings *files = dv_connector_settings(settings, dv_stated_connector(settings));
    if (dv_setting_given(files, "url") || dv_setting_given(files, "urlfile"))
        return dv_fail(
            err,
            "verify compares the table with files (-url) or with the target; give one of them");
    return dv_for_each_pairing(context,
                               (dv_pairing_task){.use = verify_table, .tells_presence = true}, err);
}
