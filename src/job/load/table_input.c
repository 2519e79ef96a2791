#include "job/load/table_input.h"

#include "job/load/writing.h"

static bool overlap(const dv_ends *ends, bool indirectly, bool *found, dv_error *err)
{
    return ends->target_store->driver->overlap(ends, indirectly, found, err) ||
           dv_fail_within(err, "cannot tell whether the source reads the target");
}

bool dv_check_ends_apart(const dv_table_source *source, dv_store *store, const dv_table *table,
                         dv_error *err)
{
    dv_read_plan plan = source->plan;
    dv_ends ends = {source->store, store, &plan, table};
    if (source->store->driver->beneath)
        plan.table = source->store->driver->beneath(plan.table, &ends.source_store);
    if (store->driver->beneath)
        ends.target = store->driver->beneath(table, &ends.target_store);
    if (table->query ||
        strcmp(ends.source_store->driver->title, ends.target_store->driver->title) != 0)
        return true;
    const dv_settings *settings = source->context->settings;
    bool empties = dv_setting_bool(settings, "schema.truncate") || dv_replaces_rows(settings);
    bool same = false, reads = false;
    if (!overlap(&ends, false, &same, err) ||
        (!same && empties && !overlap(&ends, true, &reads, err)))
        return false;
    if (same)
        return dv_fail(err, "the source and the target are the same table; check target.store.url "
                            "and target.schema.table");
    return !reads || dv_fail(err,
                             "the source may read rows that emptying %s would remove; copy into "
                             "another table, or without schema.truncate and schema.replace",
                             table->name);
}

bool dv_check_table_input(const dv_table_source *source, const dv_mapping *mapping, dv_store *store,
                          const dv_table *table, dv_arena *arena, dv_error *err)
{
    if (!dv_check_ends_apart(source, store, table, err))
        return false;
    if (source->has_documents)
        return true;
    const dv_source named = {.name = source->name};
    dv_expressions *expressions = dv_mapping_expressions(mapping);
    const dv_view *view =
        expressions ? dv_expressions_view(expressions, &named, &source->fields, false, arena, err)
                    : NULL;
    return (view || !expressions) &&
           dv_mapping_bind(mapping, &named, view ? dv_view_fields(view) : &source->fields, arena,
                           err);
}

bool dv_check_counters(const dv_sources *sources, dv_store *store, const dv_table *table,
                       dv_error *err)
{
    bool counts = false, empty = true;
    for (size_t i = 0; sources->reading.table && i < table->column_count; i++)
        counts |= table->columns[i].timing == DV_COUNTS;
    if (counts && !store->driver->is_empty(store, table, &empty, err))
        return false;
    return empty || dv_setting_bool(sources->context->settings, "schema.truncate") ||
           dv_fail(err,
                   "counters would be added to those that %s has, so they are copied only "
                   "into an empty table; schema.truncate empties it first",
                   table->name);
}
