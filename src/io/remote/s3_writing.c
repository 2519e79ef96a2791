/* An object is put whole or in parts, and is moved by a copy inside the server. */
#include <inttypes.h>

#include "core/bounds.h"
#include "io/remote/bucket.h"
#include "io/remote/xml.h"

/* Small enough for the server to finish each copy before the client's timeout. */
#define COPY_BYTES ((int64_t)(128 * DV_MIB))

/* A copy or a completion can fail after its 200, so the body has the last word. */
static dv_exchange *submit(dv_transport *transport, const char *method, dv_s3_target target,
                           dv_slice body, dv_error *err)
{
    g_autoptr(dv_exchange) reply = dv_bucket_call(
        (dv_bucket *)transport, target, (dv_request){.method = method, .body = body}, err);
    if (!reply)
        return NULL;
    g_autofree char *code = dv_xml_find(&reply->body, "Code");
    bool gone = reply->status == DV_HTTP_NOT_FOUND && g_strcmp0(method, "DELETE") == 0;
    return (dv_exchange_is_ok(reply) && !code) || gone || dv_bucket_refusal(reply, err)
               ? g_steal_pointer(&reply)
               : NULL;
}

static bool submit_only(dv_transport *transport, const char *method, dv_s3_target target,
                        dv_slice body, dv_error *err)
{
    g_autoptr(dv_exchange) reply = submit(transport, method, target, body, err);
    return reply != NULL;
}

static char *query_of(const char *upload_id, guint part)
{
    g_autofree char *id = g_uri_escape_string(upload_id, NULL, false);
    return part ? g_strdup_printf("partNumber=%u&uploadId=%s", part, id)
                : g_strconcat("uploadId=", id, NULL);
}

static bool start(dv_transport *transport, dv_upload *upload, dv_error *err)
{
    dv_s3_target target = {.path = upload->path, .query = "uploads="};
    g_autoptr(dv_exchange) reply = submit(transport, "POST", target, (dv_slice){0}, err);
    upload->id = reply ? dv_xml_find(&reply->body, "UploadId") : NULL;
    return reply && (upload->id || dv_fail(err, "the server gave the upload no id"));
}

/* The part is `bytes`, or what `target` says to copy. */
static bool send_part(dv_transport *transport, dv_upload *upload, dv_s3_target target,
                      dv_slice bytes, dv_error *err)
{
    if (!upload->id && !start(transport, upload, err))
        return false;
    g_autofree char *query = query_of(upload->id, upload->tags->len + 1);
    target.path = upload->path;
    target.query = query;
    g_autoptr(dv_exchange) reply = submit(transport, "PUT", target, bytes, err);
    if (!reply)
        return false;
    char *tag =
        target.copy_source ? dv_xml_find(&reply->body, "ETag") : dv_exchange_header(reply, "ETag");
    g_ptr_array_add(upload->tags, tag);
    upload->size += (int64_t)bytes.size;
    return tag || dv_fail(err, "the server gave a part no ETag");
}

static bool s3_add_part(dv_transport *transport, dv_upload *upload, dv_slice bytes, dv_error *err)
{
    return send_part(transport, upload, (dv_s3_target){0}, bytes, err);
}

/* Sends a request whose reply must have the new object's tag. */
static bool make_object(dv_transport *transport, const char *method, dv_s3_target target,
                        dv_slice body, dv_error *err)
{
    g_autoptr(dv_exchange) reply = submit(transport, method, target, body, err);
    g_autofree char *tag = reply ? dv_xml_find(&reply->body, "ETag") : NULL;
    return reply && (tag || dv_fail(err, "the server did not confirm the object"));
}

static bool s3_commit(dv_transport *transport, dv_upload *upload, dv_slice bytes, dv_error *err)
{
    if (!upload->id)
        return submit_only(transport, "PUT", (dv_s3_target){.path = upload->path}, bytes, err);
    if (bytes.size > 0 && !s3_add_part(transport, upload, bytes, err))
        return false;
    g_autoptr(GString) xml = g_string_new("<CompleteMultipartUpload>");
    for (guint i = 0; i < upload->tags->len; i++) {
        g_autofree char *tag = g_markup_escape_text(upload->tags->pdata[i], -1);
        g_string_append_printf(xml, "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>",
                               i + 1, tag);
    }
    g_string_append(xml, "</CompleteMultipartUpload>");
    g_autofree char *query = query_of(upload->id, 0);
    dv_s3_target target = {.path = upload->path, .query = query};
    if (!make_object(transport, "POST", target, (dv_slice){xml->str, xml->len}, err))
        return false;
    g_clear_pointer(&upload->id, g_free);
    return true;
}

static bool s3_abandon(dv_transport *transport, dv_upload *upload, dv_error *err)
{
    g_autofree char *query = query_of(upload->id, 0);
    return submit_only(transport, "DELETE", (dv_s3_target){.path = upload->path, .query = query},
                       (dv_slice){0}, err);
}

typedef struct sweeper {
    dv_transport *transport;
    const char *path;
    dv_upload upload; /* The one being read. */
    bool removed, truncated;
    dv_error *err;
    bool failed;
} sweeper;

static void sweep_element(const char *parent, const char *name, const char *text, void *data)
{
    sweeper *s = data;
    dv_upload *upload = &s->upload;
    s->truncated |= strcmp(name, "IsTruncated") == 0 && strcmp(text, "true") == 0;
    if (strcmp(parent, "Upload") == 0 && strcmp(name, "Key") == 0 && !upload->path)
        upload->path = g_strconcat("/", text, NULL);
    if (strcmp(parent, "Upload") == 0 && strcmp(name, "UploadId") == 0 && !upload->id)
        upload->id = g_strdup(text);
    if (strcmp(name, "Upload") != 0)
        return;
    if (upload->path && upload->id && !s->failed &&
        (g_str_has_suffix(s->path, "/") ? g_str_has_prefix(upload->path, s->path)
                                        : strcmp(upload->path, s->path) == 0)) {
        s->failed = !s3_abandon(s->transport, upload, s->err);
        s->removed = true;
    }
    g_clear_pointer(&upload->path, g_free);
    g_clear_pointer(&upload->id, g_free);
}

static bool s3_sweep(dv_transport *transport, const char *path, dv_error *err)
{
    g_autofree char *prefix = g_uri_escape_string(path + 1, NULL, false);
    g_autofree char *query = g_strconcat("prefix=", prefix, "&uploads=", NULL);
    sweeper s;
    do {
        s = (sweeper){.transport = transport, .path = path, .err = err};
        g_autoptr(dv_exchange) reply = submit(
            transport, NULL, (dv_s3_target){.path = "/", .query = query}, (dv_slice){0}, err);
        if (!reply)
            return false;
        dv_xml_visit(&reply->body, sweep_element, &s);
        g_free(s.upload.path);
        g_free(s.upload.id);
    } while (s.truncated && s.removed && !s.failed);
    return !s.failed;
}

static bool s3_remove(dv_transport *transport, const char *path, dv_error *err)
{
    return submit_only(transport, "DELETE", (dv_s3_target){.path = path}, (dv_slice){0}, err);
}

static bool copy_in_parts(dv_transport *transport, const char *source, const char *to, int64_t size,
                          dv_error *err)
{
    g_autoptr(GPtrArray) tags = g_ptr_array_new_with_free_func(g_free);
    dv_upload upload = {.path = (char *)to, .tags = tags};
    bool ok = true;
    for (int64_t offset = 0; ok && offset < size; offset += COPY_BYTES) {
        g_autofree char *range = g_strdup_printf("bytes=%" PRId64 "-%" PRId64, offset,
                                                 MIN(offset + COPY_BYTES, size) - 1);
        ok = send_part(transport, &upload,
                       (dv_s3_target){.copy_source = source, .copy_range = range}, (dv_slice){0},
                       err);
    }
    ok = ok && s3_commit(transport, &upload, (dv_slice){0}, err);
    if (upload.id)
        s3_abandon(transport, &upload, &(dv_error){0});
    g_free(upload.id);
    return ok;
}

static bool s3_move(dv_transport *transport, const char *from, const char *to, int64_t size,
                    dv_error *err)
{
    g_autofree char *escaped = g_uri_escape_string(from, "/", false);
    g_autofree char *source = g_strconcat("/", ((dv_bucket *)transport)->name, escaped, NULL);
    dv_s3_target whole = {.path = to, .copy_source = source};
    bool copied = size > COPY_BYTES ? copy_in_parts(transport, source, to, size, err)
                                    : make_object(transport, "PUT", whole, (dv_slice){0}, err);
    return copied && s3_remove(transport, from, err);
}

const dv_writing dv_s3_writing = {
    .takes_any_order = true,
    .add_part = s3_add_part,
    .commit = s3_commit,
    .abandon = s3_abandon,
    .sweep = s3_sweep,
    .move = s3_move,
    .remove = s3_remove,
};
