#include "executor/unload/export.h"

#include "io/output/directory.h"

/* It has one outlet, so it needs no lock. */
typedef struct single_export {
    dv_export export;
    dv_ledger *ledger;
    const char *path;
    dv_draft *draft; /* NULL for a stream, whose rows its outlet settles. */
    dv_manifest_file finished;
    bool has_file;
} single_export;

static dv_sink *create_file(dv_export *export, uint64_t *number, dv_error *err)
{
    single_export *single = (single_export *)export;
    *number = 1;
    return single->draft ? single->draft->sink(single->draft, err)
                         : dv_stream_sink(single->path, err);
}

static bool accept_file(dv_export *export, const dv_delivery *delivery, G_GNUC_UNUSED dv_error *err)
{
    single_export *single = (single_export *)export;
    if (delivery && delivery->files->len > 0) {
        single->finished = g_array_index(delivery->files, dv_finished_file, 0).entry;
        single->has_file = true;
    }
    return true;
}

static bool end_export(dv_export *export, dv_ending ending, dv_error *err)
{
    single_export *single = (single_export *)export;
    if (!single->draft || !single->has_file || ending == DV_ENDED_EARLY)
        return true;
    if (!single->draft->publish(single->draft, err))
        return false;
    dv_settle_written(single->ledger, single->finished.rows, single->finished.bytes);
    return true;
}

static void free_export(dv_export *export)
{
    dv_draft *draft = ((single_export *)export)->draft;
    if (draft)
        draft->close(draft);
    g_free(export);
}

dv_export *dv_single_export(const dv_context *context, const dv_output *output,
                            const dv_scan_traits *traits, dv_error *err)
{
    dv_draft *draft = NULL;
    if (output->kind == DV_OUTPUT_FILE) {
        draft = output->destination ? dv_remote_draft_open(output->destination, output->replace,
                                                           context->notes, err)
                                    : dv_local_draft_open(output->path, output->replace, err);
        if (!draft)
            return NULL;
    }
    single_export *single = g_new(single_export, 1);
    *single = (single_export){.export = {.ranges = traits->ranges,
                                         .create = create_file,
                                         .accept = accept_file,
                                         .end = end_export,
                                         .free = free_export},
                              .ledger = context->ledger,
                              .path = output->path,
                              .draft = draft};
    return &single->export;
}
