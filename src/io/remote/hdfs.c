#include "io/remote/hdfs.h"

#include <cjson/cJSON.h>
#include <inttypes.h>

#define HTTP_PORT "9870"
#define HTTPS_PORT "9871"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

static const cJSON *member(const cJSON *json, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(json, name);
}

static const char *text_of(const cJSON *json, const char *name)
{
    const char *text = cJSON_GetStringValue(member(json, name));
    return text ? text : "";
}

/* Negative where it is missing or out of range. */
static int64_t number_of(const cJSON *json, const char *name)
{
    const double limit = 9e15;
    double number = cJSON_GetNumberValue(member(json, name));
    return number >= 0 && number < limit ? (int64_t)number : -1;
}

static cJSON *parse(const dv_exchange *exchange)
{
    return cJSON_ParseWithLength(exchange->body.data, exchange->body.size);
}

/* Only the exception is shown: its message can repeat the delegation token. */
static bool hdfs_refusal(const dv_exchange *exchange, dv_error *err)
{
    g_autoptr(cJSON) json = parse(exchange);
    bool denied = exchange->status == DV_HTTP_UNAUTHORIZED || exchange->status == DV_HTTP_FORBIDDEN;
    return dv_fail(err, "the server answered %ld %.64s%s", exchange->status,
                   text_of(member(json, "RemoteException"), "exception"),
                   denied ? "; check connector.hdfs.user or delegationToken" : "");
}

static char *url_of(const dv_hdfs *h, const char *path, const char *operation)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);
    return g_strconcat(h->root, escaped, "?op=", operation, "&", h->identity, NULL);
}

dv_exchange *dv_hdfs_call(const dv_hdfs *h, const char *method, const char *path,
                          const char *operation, dv_error *err)
{
    g_auto(dv_request) request = {.method = method, .url = url_of(h, path, operation)};
    dv_exchange *reply = dv_http_call(h->remote.http, &request, err);
    if (!reply && err->fault == DV_FATAL && g_str_has_prefix(h->origin, "hdfs:"))
        dv_fail(err, "%s; connector.hdfs.httpPort is the name node's HTTP port", err->text);
    return reply;
}

static bool fail_not_hdfs(dv_error *err)
{
    return dv_fail(err, "the server's reply is not that of WebHDFS; check the host and port");
}

static bool describe(const cJSON *status, dv_file_info *entry, dv_error *err)
{
    int64_t milliseconds = number_of(status, "modificationTime");
    entry->kind = strcmp(text_of(status, "type"), "DIRECTORY") == 0 ? DV_DIRECTORY : DV_PLAIN_FILE;
    entry->size = number_of(status, "length");
    entry->modified = MAX(milliseconds, 0) * G_TIME_SPAN_MILLISECOND;
    entry->version =
        g_strdup_printf("%" PRId64 "@%" PRId64, number_of(status, "fileId"), milliseconds);
    return entry->size >= 0 || fail_not_hdfs(err);
}

static bool hdfs_stat(dv_transport *transport, const char *path, dv_file_info *entry, dv_error *err)
{
    *entry = (dv_file_info){.kind = DV_NO_FILE};
    g_autoptr(dv_exchange) reply =
        dv_hdfs_call((dv_hdfs *)transport, NULL, path, "GETFILESTATUS", err);
    if (!reply)
        return false;
    g_autoptr(cJSON) json = parse(reply);
    if (reply->status == DV_HTTP_NOT_FOUND)
        return json || fail_not_hdfs(err);
    return dv_exchange_is_ok(reply) ? describe(member(json, "FileStatus"), entry, err)
                                    : hdfs_refusal(reply, err);
}

/* Appends the entries after the last one in the array. */
static bool list_page(const dv_hdfs *h, const char *path, GArray *entries, bool *more,
                      dv_error *err)
{
    guint before = entries->len;
    g_autoptr(GString) operation = g_string_new("LISTSTATUS_BATCH");
    if (before > 0)
        g_string_append_uri_escaped(g_string_append(operation, "&startAfter="),
                                    g_array_index(entries, dv_file_info, before - 1).name, NULL,
                                    false);
    g_autoptr(dv_exchange) reply = dv_hdfs_call(h, NULL, path, operation->str, err);
    if (!reply || !(dv_exchange_is_ok(reply) || hdfs_refusal(reply, err)))
        return false;
    g_autoptr(cJSON) json = parse(reply);
    const cJSON *listing = member(json, "DirectoryListing");
    const cJSON *statuses =
        member(member(member(listing, "partialListing"), "FileStatuses"), "FileStatus");
    if (!cJSON_IsArray(statuses))
        return fail_not_hdfs(err);
    for (const cJSON *status = statuses->child; status; status = status->next) {
        dv_file_info entry = {.name = g_strdup(text_of(status, "pathSuffix"))};
        bool valid = describe(status, &entry, err);
        g_array_append_val(entries, entry);
        if (!valid)
            return false;
    }
    *more = number_of(listing, "remainingEntries") > 0;
    return !*more || entries->len > before || fail_not_hdfs(err);
}

static bool hdfs_list(dv_transport *transport, const char *path, GArray *entries, dv_error *err)
{
    for (bool more = true; more;)
        if (!list_page((dv_hdfs *)transport, path, entries, &more, err))
            return false;
    return true;
}

static bool hdfs_request_read(dv_remote *remote, const char *path, dv_span span,
                              dv_request *request, dv_error *err)
{
    (void)err;
    g_autoptr(GString) operation = g_string_new(NULL);
    g_string_printf(operation, "OPEN&offset=%" PRId64, span.start);
    if (span.end >= 0)
        g_string_append_printf(operation, "&length=%" PRId64, span.end - span.start);
    request->url = url_of((dv_hdfs *)remote, path, operation->str);
    request->follow = true;
    return true;
}

static void hdfs_free(dv_transport *transport)
{
    dv_hdfs *h = (dv_hdfs *)transport;
    dv_http_free(h->remote.http);
    g_free(h->origin);
    g_free(h->root);
    g_free(h->identity);
    g_free(h);
}

static char *identity_of(const dv_address *address, GHashTable *parameters,
                         const dv_settings *settings)
{
    const char *token = g_hash_table_lookup(parameters, "delegation");
    token = token ? token : dv_remote_setting(settings, "hdfs.delegationToken");
    const char *user = g_hash_table_lookup(parameters, "user.name");
    user = user ? user : address->user;
    user = user ? user : dv_remote_setting(settings, "hdfs.user");
    user = user ? user : dv_remote_variable("HADOOP_USER_NAME");
    user = user ? user : g_get_user_name();
    g_autofree char *escaped = g_uri_escape_string(token ? token : user, NULL, false);
    return g_strconcat(token ? "delegation=" : "user.name=", escaped, NULL);
}

/* The port of an hdfs: URL is for Hadoop's own protocol, so it is replaced. */
static char *root_of(const dv_address *address, const dv_settings *settings)
{
    bool secure = strcmp(address->scheme, "swebhdfs") == 0;
    const char *colon = strrchr(address->host, ':');
    colon = colon && !strchr(colon, ']') ? colon : NULL;
    const char *port = colon && strcmp(address->scheme, "hdfs") != 0
                           ? colon + 1
                           : dv_remote_setting(settings, "hdfs.httpPort");
    int host_size = (int)(colon ? (size_t)(colon - address->host) : strlen(address->host));
    return g_strdup_printf("%s://%.*s:%s/webhdfs/v1", secure ? "https" : "http", host_size,
                           address->host,
                           port     ? port
                           : secure ? HTTPS_PORT
                                    : HTTP_PORT);
}

dv_transport *dv_hdfs_transport_new(const dv_address *address, const dv_settings *settings,
                                    dv_http *http, dv_error *err)
{
    static const char *const known[] = {"user.name", "delegation", NULL};
    g_autoptr(GHashTable) parameters = dv_address_parameters(address, known, err);
    if (!parameters)
        return NULL;
    dv_hdfs *h = g_new0(dv_hdfs, 1);
    h->origin = g_strconcat(address->scheme, "://", address->host, NULL);
    h->root = root_of(address, settings);
    h->identity = identity_of(address, parameters, settings);
    h->remote = (dv_remote){
        .transport = {.origin = h->origin,
                      .stat = hdfs_stat,
                      .list = hdfs_list,
                      .open = dv_download,
                      .writing = &dv_hdfs_writing,
                      .free = hdfs_free},
        .settings = settings,
        .http = http,
        .request_read = hdfs_request_read,
        .refusal = hdfs_refusal,
        .spans_in_url = true,
    };
    return &h->remote.transport;
}
