#include "job/load/truncate.h"

#include "executor/load/failures.h"

bool dv_check_first_records(dv_sources *sources, const dv_mapping *mapping, dv_error *err)
{
    dv_chunk *chunk = g_new0(dv_chunk, 1);
    bool ok =
        dv_sources_convert_start(sources, mapping, chunk, err) &&
        (!dv_setting_bool(sources->context->settings, "job.preflight") || dv_preflight(chunk, err));
    dv_chunk_free(chunk);
    return ok;
}

bool dv_truncate_tables(dv_store *store, const GPtrArray *tables, dv_notes *notes, dv_error *err)
{
    const dv_store_driver *driver = store->driver;
    const dv_table *const *each = (const dv_table *const *)tables->pdata;
    bool together = driver->truncate_together && tables->len > 1;
    if (together && !driver->truncate_together(store, each, tables->len, err))
        return false;
    for (size_t i = 0; i < tables->len; i++) {
        if (!together && !driver->truncate(store, each[i], err))
            return false;
        dv_note(notes, DV_INFO, "Emptied the table %s", each[i]->name);
    }
    return true;
}

bool dv_truncate_first(dv_sources *sources, const dv_mapping *mapping, dv_store *store,
                       const dv_table *table, dv_error *err)
{
    const dv_context *context = sources->context;
    if (!dv_setting_bool(context->settings, "schema.truncate"))
        return true;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    const dv_table_source *source = sources->reading.table;
    for (const char *const *name = source ? source->dependents : NULL; name && *name; name++) {
        const dv_table *dependent;
        if (!store->driver->describe(store, table->keyspace, *name, &dependent, err) || !dependent)
            return false;
        g_ptr_array_add(tables, (void *)dependent);
    }
    g_ptr_array_add(tables, (void *)table);
    return dv_check_first_records(sources, mapping, err) &&
           dv_truncate_tables(store, tables, context->notes, err);
}
