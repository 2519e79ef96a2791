#include "io/output/draft.h"

/* Its sink only passes bytes on: the upload is finished when the draft is published. */
typedef struct remote_draft {
    dv_draft draft;
    dv_sink relay;
    dv_sink *upload;
    dv_destination *destination;
    bool replace;
} remote_draft;

static bool relay_write(dv_sink *sink, dv_slice bytes, dv_error *err)
{
    dv_sink *upload = ((remote_draft *)((char *)sink - offsetof(remote_draft, relay)))->upload;
    return upload->write(upload, bytes, err);
}

static bool relay_wait(G_GNUC_UNUSED dv_sink *sink, G_GNUC_UNUSED dv_error *err)
{
    return true;
}

static void relay_free(G_GNUC_UNUSED dv_sink *sink)
{
}

static dv_sink *draft_sink(dv_draft *draft, G_GNUC_UNUSED dv_error *err)
{
    return &((remote_draft *)draft)->relay;
}

static bool name_is_free(const dv_destination *destination, bool replace, dv_error *err)
{
    dv_transport *transport = dv_destination_transport(destination);
    const char *path = dv_destination_path(destination);
    g_auto(dv_file_info) entry = {0};
    if (!transport->stat(transport, path, &entry, err))
        return dv_fail_within(err, "%s%s", transport->origin, path);
    return entry.kind == DV_NO_FILE || (replace && entry.kind == DV_PLAIN_FILE) ||
           dv_fail(err, "%s%s exists; choose another name%s", transport->origin, path,
                   entry.kind == DV_PLAIN_FILE ? ", or set connector.ifExists = replace" : "");
}

static bool draft_publish(dv_draft *draft, dv_error *err)
{
    const remote_draft *self = (remote_draft *)draft;
    return name_is_free(self->destination, self->replace, err) &&
           self->upload->finish(self->upload, err);
}

static void draft_close(dv_draft *draft)
{
    dv_sink *upload = ((remote_draft *)draft)->upload;
    upload->free(upload);
    g_free(draft);
}

dv_draft *dv_remote_draft_open(dv_destination *destination, bool replace, dv_notes *notes,
                               dv_error *err)
{
    if (!name_is_free(destination, replace, err))
        return NULL;
    const char *path = dv_destination_path(destination);
    dv_destination_sweep(destination, path, notes);
    remote_draft *self = g_new(remote_draft, 1);
    *self = (remote_draft){
        .draft = {.sink = draft_sink, .publish = draft_publish, .close = draft_close},
        .relay = {.write = relay_write,
                  .park = relay_wait,
                  .finish = relay_wait,
                  .free = relay_free},
        .upload = dv_remote_sink(destination, path, notes),
        .destination = destination,
        .replace = replace,
    };
    return &self->draft;
}
