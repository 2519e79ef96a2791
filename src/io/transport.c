#include "io/transport.h"

#include "io/url.h"

struct dv_transports {
    const dv_settings *settings;
    dv_transport *local;
};

void dv_entry_clear(dv_entry *entry)
{
    g_clear_pointer(&entry->name, g_free);
    g_clear_pointer(&entry->version, g_free);
}

GArray *dv_entries_new(void)
{
    GArray *entries = g_array_new(false, false, sizeof(dv_entry));
    g_array_set_clear_func(entries, (GDestroyNotify)dv_entry_clear);
    return entries;
}

bool dv_transport_fetch(dv_transport *transport, const char *path, size_t limit, dv_buffer *out,
                        dv_error *err)
{
    dv_stream *stream = transport->open(transport, path, &(dv_entry){.size = -1}, err);
    bool ok = stream && dv_stream_slurp(stream, limit, out, err);
    dv_stream_close(stream);
    return ok || dv_fail_within(err, "%s%s", transport->origin, path);
}

dv_transports *dv_transports_new(const dv_settings *settings)
{
    dv_transports *transports = g_new0(dv_transports, 1);
    transports->settings = settings;
    transports->local = dv_local_transport_new();
    return transports;
}

void dv_transports_free(dv_transports *transports)
{
    transports->local->free(transports->local);
    g_free(transports);
}

dv_transport *dv_transports_resolve(dv_transports *transports, const char *url, char **path,
                                    dv_error *err)
{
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
