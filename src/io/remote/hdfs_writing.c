/* A file is created under a hidden name, appended to, and renamed when it is whole. */
#include <inttypes.h>

#include "io/remote/hdfs.h"
#include "io/url.h"

static bool operate(dv_transport *transport, const char *method, const char *path,
                    const char *operation, dv_error *err)
{
    const dv_hdfs *h = (dv_hdfs *)transport;
    g_autoptr(dv_exchange) reply = dv_hdfs_call(h, method, path, operation, err);
    return reply && (dv_exchange_is_ok(reply) || h->remote.refusal(reply, err));
}

static char *hidden_path(const char *path)
{
    const char *name = dv_path_last(path);
    return g_strdup_printf("%.*s.%.240s.unfinished", (int)(name - path), path, name);
}

/* The name node says which data node takes the bytes. */
static bool hdfs_add_part(dv_transport *transport, dv_upload *upload, dv_slice bytes, dv_error *err)
{
    const dv_hdfs *h = (dv_hdfs *)transport;
    bool appends = upload->id != NULL;
    if (!appends)
        upload->id = hidden_path(upload->path);
    const char *method = appends ? "POST" : "PUT";
    g_autoptr(dv_exchange) redirect =
        dv_hdfs_call(h, method, upload->id, appends ? "APPEND" : "CREATE&overwrite=true", err);
    if (!redirect)
        return false;
    g_auto(dv_request) request = {
        .method = method,
        .url = dv_exchange_header(redirect, "Location"),
        .body = bytes,
        .once = appends,
    };
    if (redirect->status != DV_HTTP_REDIRECT || !request.url)
        return h->remote.refusal(redirect, err);
    if (!g_str_has_prefix(request.url, "https://") &&
        !(g_str_has_prefix(request.url, "http://") && g_str_has_prefix(h->root, "http://")))
        return dv_fail(err, "the name node redirects to a URL of another scheme, which is refused");
    g_autoptr(dv_exchange) reply = dv_http_call(h->remote.http, &request, err);
    if (!reply || !(dv_exchange_is_ok(reply) || h->remote.refusal(reply, err)))
        return false;
    g_ptr_array_add(upload->tags, NULL);
    upload->size += (int64_t)bytes.size;
    return true;
}

/* With options, a rename that fails is an error, where a plain one only answers false. */
static bool rename_over(dv_transport *transport, const char *from, const char *to, dv_error *err)
{
    g_autofree char *escaped = g_uri_escape_string(to, NULL, false);
    g_autofree char *operation =
        g_strconcat("RENAME&renameoptions=OVERWRITE&destination=", escaped, NULL);
    return operate(transport, "PUT", from, operation, err);
}

static bool hdfs_commit(dv_transport *transport, dv_upload *upload, dv_slice bytes, dv_error *err)
{
    g_auto(dv_file_info) written = {0};
    if (((!upload->id || bytes.size > 0) && !hdfs_add_part(transport, upload, bytes, err)) ||
        !transport->stat(transport, upload->id, &written, err))
        return false;
    if (written.size != upload->size)
        return dv_fail(err, "%" PRId64 " bytes were sent, but the server has %" PRId64,
                       upload->size, written.size);
    if (!rename_over(transport, upload->id, upload->path, err))
        return false;
    g_clear_pointer(&upload->id, g_free);
    return true;
}

static bool hdfs_remove(dv_transport *transport, const char *path, dv_error *err)
{
    return operate(transport, "DELETE", path, "DELETE", err);
}

static bool hdfs_abandon(dv_transport *transport, dv_upload *upload, dv_error *err)
{
    return hdfs_remove(transport, upload->id, err);
}

/* Below a directory, what a killed run left is files that can be listed. */
static bool hdfs_sweep(dv_transport *transport, const char *path, dv_error *err)
{
    g_autofree char *hidden = hidden_path(path);
    return g_str_has_suffix(path, "/") || hdfs_remove(transport, hidden, err);
}

static bool hdfs_move(dv_transport *transport, const char *from, const char *to, int64_t size,
                      dv_error *err)
{
    (void)size;
    g_autofree char *parent = g_path_get_dirname(to);
    return operate(transport, "PUT", parent, "MKDIRS", err) &&
           rename_over(transport, from, to, err);
}

const dv_writing dv_hdfs_writing = {
    .add_part = hdfs_add_part,
    .commit = hdfs_commit,
    .abandon = hdfs_abandon,
    .sweep = hdfs_sweep,
    .move = hdfs_move,
    .remove = hdfs_remove,
};
