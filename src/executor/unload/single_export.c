#include "executor/unload/export.h"

#include <sys/stat.h>

#include "executor/state.h"
#include "io/output/draft.h"

/* It has one outlet, so it needs no lock. */
typedef struct single_export {
    dv_export export;
    const dv_context *context;
    dv_state *state; /* Where a file that exists would be refused; else NULL. */
    char *claim;     /* Stands for the job and its step there. */
    char *submitted; /* And for the job and its submission, or NULL. */
    const dv_output *output;
    dv_draft *draft; /* NULL for a stream, whose rows its outlet settles. */
    dv_manifest_file finished;
    bool has_file;
} single_export;

static dv_sink *create_file(dv_export *export, uint64_t *number, dv_error *err)
{
    single_export *single = (single_export *)export;
    *number = 1;
    return single->draft ? single->draft->sink(single->draft, err)
                         : dv_stream_sink(single->output->path, err);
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

static bool announce(single_export *single, dv_error *err)
{
    cJSON *document = dv_state_document(single->state);
    dv_json_set(document, "claim", cJSON_CreateString(single->claim));
    if (single->submitted)
        dv_json_set(document, "submitted", cJSON_CreateString(single->submitted));
    dv_json_set(document, "bytes", cJSON_CreateNumber((double)single->finished.bytes));
    return dv_state_save(single->state, err);
}

/* Negative where there is no such file. */
static int64_t size_of(const dv_output *output)
{
    struct stat status;
    if (!output->destination)
        return lstat(output->path, &status) == 0 ? status.st_size : -1;
    dv_transport *transport = dv_destination_transport(output->destination);
    g_auto(dv_file_info) entry = {0};
    dv_error unreported; /* The draft asks again. */
    bool known =
        transport->stat(transport, dv_destination_path(output->destination), &entry, &unreported);
    return known && entry.kind == DV_PLAIN_FILE ? entry.size : -1;
}

static bool end_export(dv_export *export, dv_ending ending, dv_error *err)
{
    single_export *single = (single_export *)export;
    if (!single->draft || !single->has_file || ending == DV_ENDED_EARLY)
        return true;
    if (ending == DV_ENDED_WITH_GAPS && size_of(single->output) >= 0)
        return dv_fail(err, "some ranges could not be read, so the old file was not replaced");
    if ((single->state && !announce(single, err)) || !single->draft->publish(single->draft, err))
        return false;
    dv_settle_written(single->context->ledger, single->finished.rows, single->finished.bytes);
    if (single->state) {
        if (single->submitted)
            cJSON_DeleteItemFromObject(dv_state_document(single->state), "claim");
        else
            dv_state_reset(single->state);
        dv_leave_last(single->context, g_steal_pointer(&single->state));
    }
    return true;
}

static void free_export(dv_export *export)
{
    single_export *single = (single_export *)export;
    if (single->draft)
        single->draft->close(single->draft);
    dv_state_close(single->state);
    g_free(single->claim);
    g_free(single->submitted);
    g_free(single);
}

/* Whether the file is the one that an earlier try was about to name, or named in this submission.
 */
static bool finds_own_file(single_export *single, const dv_output *output)
{
    const cJSON *document = dv_state_document(single->state);
    bool is_own = g_strcmp0(dv_json_text(document, "claim"), single->claim) == 0 ||
                  (single->submitted &&
                   g_strcmp0(dv_json_text(document, "submitted"), single->submitted) == 0);
    return is_own && size_of(output) == (int64_t)dv_json_count(document, "bytes");
}

static char *claim_of(const char *identity, const char *occasion)
{
    g_autofree char *claim = g_strconcat(identity, occasion, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, claim, -1);
}

static bool open_draft(single_export *single, const dv_output *output, const char *identity,
                       dv_error *err)
{
    const dv_context *context = single->context;
    bool replace = output->replace;
    if (!replace && identity) {
        if (!(single->state = dv_state_open(context->settings, "file", identity, err)))
            return false;
        const char *submission = dv_export_submission(context);
        single->claim = claim_of(identity, dv_export_step(context));
        single->submitted = submission ? claim_of(identity, submission) : NULL;
        replace = finds_own_file(single, output);
    }
    single->draft = output->destination
                        ? dv_remote_draft_open(output->destination, replace, context->notes, err)
                        : dv_local_draft_open(output->path, replace, err);
    return single->draft != NULL;
}

dv_export *dv_single_export(const dv_context *context, const dv_output *output,
                            const dv_scan_traits *traits, const char *identity, dv_error *err)
{
    single_export *single = g_new(single_export, 1);
    *single = (single_export){.export = {.ranges = traits->ranges,
                                         .create = create_file,
                                         .accept = accept_file,
                                         .end = end_export,
                                         .free = free_export},
                              .context = context,
                              .output = output};
    if (output->kind != DV_OUTPUT_FILE || open_draft(single, output, identity, err))
        return &single->export;
    free_export(&single->export);
    return NULL;
}
