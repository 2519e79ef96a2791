#include "executor/unload/unload.h"
#include "io/url.h"

#include "job/collection.h"
#include "job/commands.h"
#include "job/increment/increment.h"
#include "job/part.h"
#include "job/reading.h"
#include "mapping/mapping.h"

typedef struct unload {
    const dv_context *context;
    const dv_connector *connector;
    const dv_settings *format_settings;
    dv_output output;
    dv_codec *codec;
    dv_mapping *mapping;
    dv_store *store;
    const dv_table *table;
    dv_read_plan plan;
    const char *const *names; /* Of its terms. */
    dv_increment increment;
    dv_scan *scan;
    dv_scan_traits traits;
    dv_column *fields;
    size_t field_count;
    const dv_computation *computation;
    dv_renderer *renderer;
    dv_export *export;
    dv_arena arena;
} unload;

/* The format that a name's suffix gives, less that of any compression; or NULL. */
static const dv_connector *connector_for(const char *name)
{
    if (!name)
        return NULL;
    g_autofree char *bare = g_strndup(name, dv_url_bare_size(name));
    size_t stem;
    dv_compression_of_name(bare, &stem);
    bare[stem] = '\0';
    return dv_connector_for_name(bare);
}

static bool choose_output(unload *job, dv_error *err)
{
    const dv_settings *settings = job->context->settings;
    const dv_connector *connector = dv_stated_connector(settings);
    const dv_settings *view = dv_connector_settings(settings, connector);
    const dv_connector *by_url = connector_for(dv_setting_list(view, "url")[0]);
    if (!connector)
        connector = by_url ? by_url : connector_for(dv_setting_text(view, "fileNameFormat"));
    job->connector = connector ? connector : connector_for("rows.csv");
    job->format_settings = dv_connector_settings(settings, job->connector);
    return dv_output_read(job->format_settings, job->connector->suffixes[0], by_url != NULL,
                          job->connector->fold != NULL, dv_shard_of(settings), &job->output,
                          job->context->notes, err);
}

static bool read_settings(unload *job, dv_error *err)
{
    const dv_context *context = job->context;
    if (!choose_output(job, err))
        return false;
    job->codec = dv_codec_new(context->settings, err);
    if (job->codec)
        job->mapping = dv_mapping_new(context->settings, false, context->notes, err);
    return job->mapping != NULL;
}

static bool plan_scan(unload *job, dv_error *err)
{
    const dv_settings *settings = job->context->settings;
    job->table = dv_open_for_reading(job->context, &job->store, err);
    if (job->table && job->table->schemaless) {
        if (job->connector->writes_documents && *job->output.partition_by)
            return dv_fail(err,
                           "connector.partitionBy cannot divide documents; unload them as CSV");
        job->table = dv_collection_columns(job->store, job->table, job->mapping, settings,
                                           job->connector, &job->arena, err);
    }
    const dv_read_plan *plan =
        job->table ? dv_mapping_plan_read(job->mapping, job->table, &job->names, err) : NULL;
    if (!plan)
        return false;
    job->plan = *plan;
    if (job->table->bucket && !job->table->schemaless && job->connector->writes_documents &&
        dv_mapping_is_plain(job->mapping) && !*dv_setting_list(settings, "schema.projection"))
        dv_read_bucket_whole(&job->plan, &job->names, &job->arena);
    job->plan.to_resume = dv_output_has_limits(&job->output) &&
                          strcmp(dv_setting_text(settings, "job.resume"), "never") != 0;
    return dv_project(settings, &job->plan, &job->names, &job->arena, err) &&
           dv_plan_part(settings, job->store, &job->plan, &job->arena, err) &&
           dv_increment_begin(&job->increment, job->context, job->store, &job->plan, &job->output,
                              err);
}

/* Replaces the fields with those that the expressions give. */
static bool apply_expressions(unload *job, dv_expressions *expressions, dv_error *err)
{
    dv_arena *arena = &job->arena;
    dv_slice *names = dv_arena_new(arena, dv_slice, job->field_count);
    for (size_t i = 0; i < job->field_count; i++)
        names[i] = dv_slice_of(job->names[i]);
    dv_typing *typing = dv_arena_new(arena, dv_typing, 1);
    *typing = (dv_typing){.types = job->traits.types, .first_time = job->field_count};
    const dv_view *view = dv_expressions_view(
        expressions, &(dv_source){0}, &(dv_fields){names, job->field_count, true, .typing = typing},
        false, arena, err);
    if (!view)
        return false;
    const dv_fields *fields = dv_view_fields(view);
    dv_field *all = dv_arena_new(arena, dv_field, fields->count);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    job->fields = g_renew(dv_column, job->fields, job->field_count = fields->count);
    for (size_t i = 0; i < fields->count; i++) {
        all[i] = (dv_field){DV_FIELD_INDEX, .index = i};
        job->fields[i] = (dv_column){.name = dv_arena_copy(arena, fields->names[i]),
                                     .type = fields->typing->types[i]};
        if (!g_hash_table_add(seen, (char *)job->fields[i].name))
            return dv_fail(err, "schema.columns gives \"%s\" twice; name one with AS",
                           job->fields[i].name);
    }
    job->computation = dv_computation_new(
        view, &(dv_projection){.fields = all, .width = fields->count}, NULL, arena, err);
    return job->computation &&
           (fields->count > 0 || dv_fail(err, "schema.columns leaves no field to unload"));
}

static bool open_scan(unload *job, dv_error *err)
{
    const dv_read_plan *plan = &job->plan;
    size_t threads = dv_unload_threads(job->context->settings);
    job->scan = job->store->driver->open_scan(job->store, plan, threads, &job->traits, err);
    if (!job->scan)
        return false;
    job->field_count = plan->selection_count;
    job->fields = g_new(dv_column, job->field_count);
    for (size_t i = 0; i < job->field_count; i++)
        job->fields[i] = (dv_column){.name = job->names[i], .type = job->traits.types[i]};
    dv_expressions *expressions = dv_mapping_expressions(job->mapping);
    return !expressions || apply_expressions(job, expressions, err);
}

/* All that must be the same for a run to add to another's files. */
static char *identity_of(const unload *job)
{
    const dv_table *table = job->table;
    const dv_output *output = &job->output;
    g_autofree char *shape = dv_settings_row_shape(job->context->settings);
    const char *const parts[] = {job->store->name,
                                 table->keyspace,
                                 table->name,
                                 table->query,
                                 output->path,
                                 output->name_format,
                                 job->connector->name,
                                 dv_compression_names[output->compression],
                                 shape};
    GString *identity = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append_printf(identity, "%s\n", parts[i] ? parts[i] : "");
    for (size_t i = 0; i < job->field_count; i++)
        g_string_append_printf(identity, "%s %d\n", job->fields[i].name, job->fields[i].type->kind);
    for (const char *const *name = output->partition_by; *name; name++)
        g_string_append_printf(identity, "/%s\n", *name);
    return g_string_free(identity, FALSE);
}

static bool open_export(unload *job, dv_error *err)
{
    job->renderer = dv_renderer_new(job->connector, job->format_settings, job->codec, &job->output,
                                    job->fields, job->field_count, err);
    if (!job->renderer || !dv_codec_check_columns(job->codec, err))
        return false;
    g_autofree char *identity = identity_of(job);
    if (job->output.kind == DV_OUTPUT_DIRECTORY) {
        job->export = dv_directory_export(job->context, &job->output, job->connector->name,
                                          &job->traits, identity, err);
    } else {
        /* An increment's file may hold rows that no later run takes. */
        job->export = dv_single_export(job->context, &job->output, &job->traits,
                                       job->increment.state ? NULL : identity, err);
    }
    if (job->export && job->output.path)
        dv_note(job->context->notes, DV_INFO, "Writing %s to %s%s", job->connector->name,
                job->output.path, job->output.kind == DV_OUTPUT_DIRECTORY ? "/" : "");
    return job->export != NULL;
}

static bool run(unload *job, dv_error *err)
{
    dv_unloading unloading = {.context = job->context,
                              .driver = job->store->driver,
                              .scan = job->scan,
                              .traits = &job->traits,
                              .output = &job->output,
                              .computation = job->computation,
                              .renderer = job->renderer,
                              .export = job->export};
    if (job->increment.state) {
        unloading.driver = &dv_sieve_driver;
        unloading.scan = dv_sieve_begin(&job->increment.sieve, job->scan);
    }
    return dv_run_unload(&unloading, err) && dv_increment_finish(&job->increment, err);
}

static void clear(unload *job)
{
    if (job->export)
        job->export->free(job->export);
    dv_renderer_free(job->renderer);
    g_free(job->fields);
    if (job->scan)
        job->store->driver->close_scan(job->scan);
    dv_increment_clear(&job->increment);
    dv_mapping_free(job->mapping);
    dv_codec_free(job->codec);
    dv_close_store(job->store);
    dv_output_clear(&job->output);
    dv_arena_clear(&job->arena);
}

bool dv_unload(const dv_context *context, dv_error *err)
{
    unload job = {.context = context};
    bool ok = read_settings(&job, err) && plan_scan(&job, err) &&
              (job.increment.is_empty ||
               (open_scan(&job, err) && open_export(&job, err) && run(&job, err)));
    clear(&job);
    return ok;
}
