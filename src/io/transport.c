#include "io/transport.h"

#include "io/remote/remote.h"
#include "io/url.h"

struct dv_transports {
    const dv_settings *settings;
    dv_transport *local;
    GHashTable *remotes; /* By all of the URL that is not its path. */
};

static const struct {
    const char *scheme;
    dv_transport *(*create)(const dv_address *address, const dv_settings *settings, dv_http *http,
                            dv_error *err);
} schemes[] = {
    {"http", dv_web_transport_new},     {"https", dv_web_transport_new},
    {"s3", dv_s3_transport_new},        {"s3a", dv_s3_transport_new},
    {"oss", dv_s3_transport_new},       {"hdfs", dv_hdfs_transport_new},
    {"webhdfs", dv_hdfs_transport_new}, {"swebhdfs", dv_hdfs_transport_new},
};

void dv_file_info_clear(dv_file_info *entry)
{
    g_clear_pointer(&entry->name, g_free);
    g_clear_pointer(&entry->version, g_free);
}

GArray *dv_listing_new(void)
{
    GArray *entries = g_array_new(false, false, sizeof(dv_file_info));
    g_array_set_clear_func(entries, (GDestroyNotify)dv_file_info_clear);
    return entries;
}

int dv_by_name(const void *a, const void *b)
{
    return strcmp(((const dv_file_info *)a)->name, ((const dv_file_info *)b)->name);
}

bool dv_transport_fetch(dv_transport *transport, const char *path, size_t limit, dv_buffer *out,
                        dv_error *err)
{
    dv_stream *stream = transport->open(transport, path, &(dv_file_info){.size = -1}, err);
    bool ok = stream && dv_stream_slurp(stream, limit, out, err);
    dv_stream_close(stream);
    return ok || dv_fail_within(err, "%s%s", transport->origin, path);
}

static void free_transport(void *transport)
{
    if (transport)
        ((dv_transport *)transport)->free(transport);
}

dv_transports *dv_transports_new(const dv_settings *settings)
{
    dv_transports *transports = g_new0(dv_transports, 1);
    transports->settings = settings;
    transports->local = dv_local_transport_new();
    transports->remotes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_transport);
    return transports;
}

void dv_transports_free(dv_transports *transports)
{
    free_transport(transports->local);
    g_hash_table_unref(transports->remotes);
    g_free(transports);
}

static dv_transport *connect_to(const dv_address *address, const dv_settings *settings,
                                dv_error *err)
{
    /* A password with a bare slash would otherwise be shown as part of the host. */
    if (!g_regex_match_simple("\\A([^:\\s]+|\\[.+\\])(:[0-9]{1,5})?\\z", address->host, G_REGEX_RAW,
                              0)) {
        dv_fail(err, "expected a host or bucket after %s://; a / in a password is written %%2F",
                address->scheme);
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
        if (strcmp(address->scheme, schemes[i].scheme) != 0)
            continue;
        dv_http *http = dv_http_new(settings, err);
        dv_transport *transport = http ? schemes[i].create(address, settings, http, err) : NULL;
        if (!transport)
            dv_http_free(http);
        return transport;
    }
    dv_fail(err,
            "%s: URLs are not supported; expected a path, or file, http, https, s3, oss, hdfs or "
            "webhdfs",
            address->scheme);
    return NULL;
}

static dv_transport *resolve_remote(dv_transports *transports, const char *url, char **path,
                                    dv_error *err)
{
    g_auto(dv_address) address;
    dv_address_parse(url, &address);
    bool configures = address.query && !g_str_has_prefix(address.scheme, "http");
    g_autofree char *key =
        g_strjoin("/", address.scheme, address.host, address.user ? address.user : "",
                  configures ? address.query : "", NULL);
    dv_transport *transport = g_hash_table_lookup(transports->remotes, key);
    if (!transport) {
        transport = connect_to(&address, transports->settings, err);
        if (!transport)
            return NULL;
        g_hash_table_insert(transports->remotes, g_steal_pointer(&key), transport);
    }
    *path = transport->path_of ? transport->path_of(transport, address.path, address.query)
                               : g_steal_pointer(&address.path);
    return transport;
}

dv_transport *dv_transports_resolve(dv_transports *transports, const char *url, char **path,
                                    dv_error *err)
{
    if (dv_url_is_remote(url))
        return resolve_remote(transports, url, path, err);
    *path = dv_url_local_path(url, err);
    return *path ? transports->local : NULL;
}

bool dv_fetch(const dv_settings *settings, const char *url, size_t limit, dv_buffer *out,
              dv_error *err)
{
    dv_transports *transports = dv_transports_new(settings);
    g_autofree char *path = NULL;
    dv_transport *transport = dv_transports_resolve(transports, url, &path, err);
    bool ok = transport && dv_transport_fetch(transport, path, limit, out, err);
    dv_transports_free(transports);
    return ok;
}
