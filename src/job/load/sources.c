#include "job/load/sources.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/stop.h"
#include "executor/state.h"
#include "io/url.h"
#include "job/commands.h"
#include "job/endpoints.h"
#include "job/registry.h"

static const dv_connector *recognise(const dv_input *input, const dv_source *source)
{
    const dv_connector *connector = dv_connector_named(source->format);
    if (!connector)
        connector = dv_connector_for_name(source->label);
    if (connector)
        return connector;
    dv_slice start = dv_input_peek(input);
    for (const dv_connector *const *candidate = dv_connectors; *candidate; candidate++)
        if ((*candidate)->recognises && (*candidate)->recognises(start))
            return *candidate;
    return dv_connectors[0];
}

/* With no format stated, one that has settings of its own still says where to look for files. */
static const dv_connector *locating_connector(const dv_settings *settings)
{
    const dv_connector *stated = dv_stated_connector(settings);
    for (const dv_connector *const *connector = dv_connectors; !stated && *connector; connector++)
        if (dv_settings_given_below(settings, (*connector)->section->prefix))
            return *connector;
    return stated;
}

bool dv_sources_open(dv_sources *sources, const dv_context *context, dv_error *err)
{
    static const char *const no_names[] = {NULL};
    const dv_settings *settings = context->settings;
    const dv_connector *stated = dv_stated_connector(settings);
    g_autoptr(GPtrArray) suffixes = g_ptr_array_new();
    for (const dv_connector *const *connector = dv_connectors; *connector; connector++)
        for (const char *const *suffix = (*connector)->suffixes; *suffix; suffix++)
            if (!stated || stated == *connector)
                g_ptr_array_add(suffixes, (char *)*suffix);
    g_ptr_array_add(suffixes, NULL);

    *sources = (dv_sources){.context = context,
                            .reading = {.settings = settings,
                                        .notes = context->notes,
                                        .ledger = context->ledger,
                                        .format = stated,
                                        .recognise = recognise,
                                        .scratch_directory = context->log_directory,
                                        .expected = no_names}};
    sources->suffixes = (const char **)g_ptr_array_steal(suffixes, NULL);
    sources->reading.input = dv_input_open(
        dv_connector_settings(settings, locating_connector(settings)), sources->suffixes,
        dv_incrementality_of(settings) == DV_BY_FILES, context->notes, err);
    if (!sources->reading.input)
        err->trouble = DV_TROUBLE_INPUT;
    return sources->reading.input != NULL;
}

void dv_sources_of_table(dv_sources *sources, const dv_context *context, dv_table_source *table)
{
    *sources = (dv_sources){.context = context,
                            .reading = {.table = table,
                                        .settings = context->settings,
                                        .notes = context->notes,
                                        .ledger = context->ledger}};
}

void dv_sources_borrow(dv_sources *sources, const dv_context *context, dv_sources *lender)
{
    *sources = (dv_sources){.context = context, .reading = lender->reading, .lender = lender};
}

void dv_sources_close(dv_sources *sources)
{
    if (sources->lender)
        return;
    dv_reader_free(sources->reader);
    dv_share_free(sources->reading.share);
    dv_input_close(sources->reading.input);
    g_free(sources->suffixes);
}

dv_reader *dv_sources_read(dv_sources *sources, bool again, dv_error *err)
{
    dv_input *input = sources->reading.input;
    dv_sources *owner = sources->lender ? sources->lender : sources;
    if (input && owner->reader && !dv_input_rewind(input, err))
        return NULL;
    if (input)
        dv_input_spool(input, again || sources->lender ? owner->context->log_directory : NULL);
    dv_reader_free(owner->reader);
    owner->reader = sources->reader = dv_reader_new(&sources->reading);
    return sources->reader;
}

char *dv_sources_identity(const dv_sources *sources)
{
    if (sources->reading.table)
        return g_strdup(sources->reading.table->identity);
    const dv_settings *settings = sources->context->settings;
    GString *identity = g_string_new(dv_input_identity(sources->reading.input));
    g_autofree char *state = dv_state_directory(settings);
    /* The files that an incremental load has taken are known by their full paths. */
    if (!dv_url_is_remote(state) || dv_incrementality_of(settings) == DV_BY_FILES)
        return g_string_free(identity, false);
    const dv_settings *connector = dv_connector_settings(settings, locating_connector(settings));
    for (const char *const *url = dv_setting_list(connector, "url"); *url; url++) {
        bool is_relative = **url != '/' && !g_uri_peek_scheme(*url);
        g_autofree char *path = is_relative ? dv_url_local_path(*url, &(dv_error){0}) : NULL;
        if (path)
            g_string_replace(identity, path, *url, 1);
    }
    return g_string_free(identity, false);
}

bool dv_sources_take_share(dv_sources *sources, dv_error *err)
{
    const dv_context *context = sources->context;
    dv_input *input = sources->reading.input;
    dv_shard shard = dv_shard_of(context->settings);
    if (shard.count == 0 || !input || sources->lender)
        return true;
    if (!dv_input_rewind(input, err))
        return false;
    guint all = g_strv_length((char **)dv_input_files(input));
    sources->reading.share = dv_share_new(input, shard);
    dv_note(context->notes, DV_INFO, "Shard %u/%u reads %u of %u files, by the plan %s",
            shard.index, shard.count, g_strv_length((char **)dv_input_files(input)), all,
            dv_share_plan(sources->reading.share));
    return true;
}

const dv_connector *dv_sources_likely_format(const dv_sources *sources)
{
    const dv_reading *reading = &sources->reading;
    const char *first = *dv_input_files(reading->input);
    const dv_connector *named = first ? dv_connector_for_name(first) : NULL;
    return reading->format ? reading->format : named ? named : dv_connectors[0];
}

void dv_sources_commit(dv_sources *sources)
{
    if (sources->reading.input && !sources->lender)
        dv_input_spool(sources->reading.input, NULL);
}

bool dv_sources_skim(dv_sources *sources, bool (*use)(dv_chunk *chunk, void *data, dv_error *err),
                     void *data, dv_error *err)
{
    dv_reader *reader = dv_sources_read(sources, true, err);
    dv_chunk *chunk = g_new0(dv_chunk, 1);
    bool ok = reader != NULL;
    for (dv_read status = DV_READ_CHUNK; ok && status != DV_READ_END && status != DV_READ_ERROR;) {
        status = dv_reader_next(reader, chunk, err);
        ok = dv_keep_going(err) && (status != DV_READ_CHUNK || use(chunk, data, err));
        if (status == DV_READ_CHUNK)
            dv_reader_leave_source(reader);
        dv_chunk_reset(chunk);
    }
    dv_chunk_free(chunk);
    return ok;
}

bool dv_sources_convert_start(dv_sources *sources, const dv_mapping *mapping, dv_chunk *chunk,
                              dv_error *err)
{
    dv_reader *reader = dv_sources_read(sources, true, err);
    dv_read status = reader ? DV_READ_NOTHING_YET : DV_READ_ERROR;
    while (status != DV_READ_END && status != DV_READ_ERROR && chunk->records == 0) {
        dv_chunk_reset(chunk);
        status = dv_keep_going(err) ? dv_reader_next(reader, chunk, err) : DV_READ_ERROR;
    }
    if (status == DV_READ_ERROR || (chunk->records > 0 && !dv_chunk_bind(chunk, mapping, err)))
        return false;
    dv_chunk_convert(chunk);
    return true;
}

bool dv_sources_record(const dv_sources *sources, dv_error *err)
{
    g_autofree char *path = g_build_filename(sources->context->log_directory, "inputs.txt", NULL);
    FILE *list = fopen(path, "ae");
    for (const char *const *file = dv_input_files(sources->reading.input); list && *file; file++)
        fprintf(list, "%s\n", *file);
    return (list && fclose(list) == 0) || dv_fail_errno(err, "cannot write %s", path);
}

static bool stamp_file(const dv_located *file, void *checksum, bool *keep,
                       G_GNUC_UNUSED dv_error *err)
{
    g_autofree char *line =
        g_strdup_printf("%s %" PRId64 " %" PRId64 "\n", file->name, file->size, file->modified);
    if (!file->is_pipe)
        g_checksum_update(checksum, (const guchar *)line, -1);
    *keep = true;
    return true;
}

bool dv_sources_stamp(const dv_sources *sources, GString *stamp, dv_error *err)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    if (!dv_input_keep_files(sources->reading.input, stamp_file, checksum, err))
        return false;
    g_string_assign(stamp, g_checksum_get_string(checksum));
    return true;
}
