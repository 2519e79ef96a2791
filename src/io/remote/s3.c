/* s3: and oss: URLs. A directory is a prefix that ends with a slash. */
#include "io/remote/bucket.h"
#include "io/remote/xml.h"
#include "io/url.h"

/* One reply of ListObjectsV2. Entries are named by their whole keys. */
typedef struct page {
    GArray *entries;
    dv_file_info entry; /* The one being read. */
    char *next_token;
    bool is_listing, truncated, escaped, damaged;
} page;

static void read_object(dv_file_info *entry, const char *name, const char *text)
{
    if (strcmp(name, "Key") == 0 && !entry->name) {
        entry->name = g_strdup(text);
    } else if (strcmp(name, "ETag") == 0 && !entry->version && *text) {
        entry->version = dv_version_of_tag(text);
    } else if (strcmp(name, "Size") == 0) {
        entry->size = g_ascii_strtoll(text, NULL, 10);
    } else if (strcmp(name, "LastModified") == 0) {
        g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
        entry->modified = time ? g_date_time_to_unix(time) * G_USEC_PER_SEC : 0;
    }
}

static void read_element(const char *parent, const char *name, const char *text, void *data)
{
    page *p = data;
    if (strcmp(parent, "Contents") == 0) {
        read_object(&p->entry, name, text);
    } else if (strcmp(name, "Contents") == 0) {
        p->damaged |= !p->entry.name || p->entry.size < 0;
        p->entry.kind = DV_PLAIN_FILE;
        g_array_append_val(p->entries, p->entry);
        p->entry = (dv_file_info){.size = -1};
    } else if (strcmp(parent, "CommonPrefixes") == 0) {
        dv_file_info entry = {.name = g_strdup(text), .kind = DV_DIRECTORY};
        g_array_append_val(p->entries, entry);
    } else if (strcmp(name, "NextContinuationToken") == 0 && !p->next_token && *text) {
        p->next_token = g_strdup(text);
    }
    p->truncated |= strcmp(name, "IsTruncated") == 0 && strcmp(text, "true") == 0;
    p->escaped |= strcmp(name, "EncodingType") == 0 && strcmp(text, "url") == 0;
    p->is_listing |= g_str_has_prefix(name, "ListBucket");
}

/* Names an entry by what follows the prefix. False if its key is not one that was asked for. */
static bool shorten(dv_file_info *entry, const char *prefix, bool escaped)
{
    g_autofree char *key = escaped
                               ? g_uri_unescape_string(g_strdelimit(entry->name, "+", ' '), NULL)
                               : g_strdup(entry->name);
    if (!key || !g_str_has_prefix(key, prefix))
        return false;
    const char *name = key + strlen(prefix);
    bool slashed = g_str_has_suffix(name, "/");
    g_free(entry->name);
    entry->name = g_strndup(name, strlen(name) - (slashed && name[1] ? 1 : 0));
    entry->kind = slashed ? DV_DIRECTORY : entry->kind;
    return true;
}

/* Appends a page's entries, but for the object that marks the prefix itself. Replaces *token with
 * that of the next page, or NULL. */
static bool read_page(const dv_buffer *xml, const char *prefix, char **token, GArray *entries)
{
    page p = {.entries = entries, .entry.size = -1};
    guint first = entries->len;
    bool valid = dv_xml_visit(xml, read_element, &p) && p.is_listing && !p.damaged &&
                 (!p.truncated || (p.next_token && g_strcmp0(p.next_token, *token) != 0));
    for (guint i = entries->len; valid && i-- > first;) {
        dv_file_info *entry = &g_array_index(entries, dv_file_info, i);
        valid = shorten(entry, prefix, p.escaped);
        if (!*entry->name)
            g_array_remove_index(entries, i);
    }
    g_free(*token);
    *token = p.truncated ? g_steal_pointer(&p.next_token) : NULL;
    g_free(p.next_token);
    dv_file_info_clear(&p.entry);
    return valid;
}

static dv_exchange *ask_for_page(dv_bucket *bucket, const char *prefix, int limit,
                                 const char *token, dv_error *err)
{
    g_autoptr(GString) query = g_string_new(NULL);
    if (token) {
        g_string_append_uri_escaped(g_string_append(query, "continuation-token="), token, NULL,
                                    false);
        g_string_append_c(query, '&');
    }
    g_string_append_printf(
        query, "delimiter=%%2F&encoding-type=url&list-type=2&max-keys=%d&prefix=", limit);
    g_string_append_uri_escaped(query, prefix, NULL, false);
    return dv_bucket_call(bucket, (dv_s3_target){.path = "/", .query = query->str}, (dv_request){0},
                          err);
}

/* Stops once it has `enough` entries. */
static bool list_some(dv_bucket *bucket, const char *path, guint enough, GArray *entries,
                      bool *forbidden, dv_error *err)
{
    const guint page_size = 1000;
    g_autofree char *directory = dv_path_join(path, "");
    g_autofree char *token = NULL;
    do {
        g_autoptr(dv_exchange) reply =
            ask_for_page(bucket, directory + 1, (int)MIN(enough, page_size), token, err);
        *forbidden = reply && reply->status == DV_HTTP_FORBIDDEN;
        if (!reply || !(dv_exchange_is_ok(reply) || dv_bucket_refusal(reply, err)))
            return false;
        if (!read_page(&reply->body, directory + 1, &token, entries))
            return dv_fail(err, "the server's reply is not an S3 listing; check the endpoint");
    } while (token && entries->len < enough);
    return true;
}

static bool s3_list(dv_transport *transport, const char *path, GArray *entries, dv_error *err)
{
    return list_some((dv_bucket *)transport, path, G_MAXUINT, entries, &(bool){false}, err);
}

static bool s3_stat(dv_transport *transport, const char *path, dv_file_info *entry, dv_error *err)
{
    dv_bucket *bucket = (dv_bucket *)transport;
    g_autoptr(dv_exchange) reply = NULL;
    *entry = (dv_file_info){.kind = DV_NO_FILE};
    if (!g_str_has_suffix(path, "/")) {
        reply = dv_bucket_call(bucket, (dv_s3_target){.path = path}, (dv_request){.method = "HEAD"},
                               err);
        if (!reply || (dv_exchange_is_busy(reply) && !dv_bucket_refusal(reply, err)))
            return false;
        if (dv_exchange_is_ok(reply))
            dv_exchange_describe(reply, entry);
        if (entry->size > 0)
            return true;
    }
    /* An empty object may only mark a directory. And unlike HEAD, a listing says why it fails.
     * One who may read an object but not list can have meant only that object. */
    g_autoptr(GArray) entries = dv_listing_new();
    dv_error failure;
    bool forbidden;
    if (!list_some(bucket, path, 2, entries, &forbidden, &failure) &&
        (entry->kind == DV_NO_FILE || !forbidden)) {
        dv_file_info_clear(entry);
        *err = failure;
        return false;
    }
    if (entries->len > 0)
        entry->kind = DV_DIRECTORY;
    return entry->kind != DV_NO_FILE || !reply || reply->status == DV_HTTP_NOT_FOUND ||
           dv_bucket_refusal(reply, err);
}

static bool s3_request_read(dv_remote *remote, const char *path, dv_span span, dv_request *request,
                            dv_error *err)
{
    dv_request_span(request, span);
    return dv_bucket_address((dv_bucket *)remote, (dv_s3_target){.path = path}, request, err);
}

static void s3_free(dv_transport *transport)
{
    dv_bucket *bucket = (dv_bucket *)transport;
    dv_http_free(bucket->remote.http);
    dv_bucket_clear(bucket);
    g_free(bucket);
}

dv_transport *dv_s3_transport_new(const dv_address *address, const dv_settings *settings,
                                  dv_http *http, dv_error *err)
{
    dv_bucket *bucket = g_new0(dv_bucket, 1);
    if (!dv_bucket_init(bucket, address, settings, err)) {
        s3_free(&bucket->remote.transport);
        return NULL;
    }
    bucket->remote = (dv_remote){
        .transport = {.origin = bucket->origin,
                      .stat = s3_stat,
                      .list = s3_list,
                      .open = dv_download,
                      .writing = &dv_s3_writing,
                      .free = s3_free},
        .settings = settings,
        .http = http,
        .request_read = s3_request_read,
        .refusal = dv_bucket_refusal,
    };
    return &bucket->remote.transport;
}
