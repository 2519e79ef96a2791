#include "job/collection.h"

static const dv_type *type_in_file(const dv_settings *settings, const dv_connector *connector,
                                   const dv_type *found)
{
    if (connector->writes_documents)
        return &dv_bson_value_type;
    /* An increment knows rows by their cells, which must not change when a field becomes mixed. */
    if (!connector->fold ||
        (found == &dv_bson_value_type && dv_setting_text(settings, "job.cursor")))
        return dv_plain_type(DV_KIND_ANY);
    return found;
}

const dv_table *dv_collection_columns(dv_store *store, const dv_table *table,
                                      const dv_mapping *mapping, const dv_settings *settings,
                                      const dv_connector *connector, dv_arena *arena, dv_error *err)
{
    const char *const *projection = dv_setting_list(settings, "schema.projection");
    dv_table *shaped = dv_arena_new(arena, dv_table, 1);
    *shaped = *table;
    if (connector->writes_documents && !*projection && dv_mapping_is_plain(mapping)) {
        dv_column *whole = dv_arena_new(arena, dv_column, 1);
        *whole = (dv_column){.name = "document", .type = dv_plain_type(DV_KIND_DOCUMENT)};
        shaped->columns = whole;
        shaped->column_count = 1;
        return shaped;
    }
    shaped->lists_every_field = dv_mapping_infers(mapping) && !*projection;
    dv_names *names = dv_names_new();
    for (; *projection; projection++)
        dv_names_add(names, dv_slice_of(*projection));
    dv_mapping_add_targets(mapping, names);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    bool ok = !(shaped->lists_every_field || connector->fold) ||
              store->driver->list_fields(store, shaped, names, found, err);
    shaped->column_count = dv_names_count(names);
    g_ptr_array_set_size(found, (int)shaped->column_count);
    dv_column *columns = dv_arena_new(arena, dv_column, shaped->column_count);
    for (size_t i = 0; i < shaped->column_count; i++)
        columns[i] = (dv_column){.name = dv_arena_copy(arena, dv_slice_of(dv_names_at(names, i))),
                                 .type = type_in_file(settings, connector, found->pdata[i])};
    shaped->columns = columns;
    dv_names_free(names);
    return ok ? shaped : NULL;
}

void dv_read_bucket_whole(dv_read_plan *plan, const char *const **names, dv_arena *arena)
{
    const dv_table *bucket = plan->table;
    size_t index = (size_t)(dv_table_column(bucket, DV_BUCKET_DOCUMENT) - bucket->columns);
    dv_column *columns = dv_arena_new(arena, dv_column, bucket->column_count);
    memcpy(columns, bucket->columns, bucket->column_count * sizeof *columns);
    columns[index].type = dv_plain_type(DV_KIND_DOCUMENT);
    dv_table *table = dv_arena_new(arena, dv_table, 1);
    *table = *bucket;
    table->columns = columns;
    dv_term *term = dv_arena_new(arena, dv_term, 1);
    *term = (dv_term){.kind = DV_TERM_COLUMN, .text = DV_BUCKET_DOCUMENT};
    *plan = (dv_read_plan){.table = table, .selection = term, .selection_count = 1};
    *names = &term->text;
}
