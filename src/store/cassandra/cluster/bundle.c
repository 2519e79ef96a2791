#include "store/cassandra/cluster/bundle.h"

#include <archive.h>
#include <archive_entry.h>

#include "core/bounds.h"
#include "core/json.h"
#include "io/remote/http.h"
#include "io/transport.h"

/* Of the bundle, and of each file in it. */
#define MOST_BYTES (4 * DV_MIB)

typedef struct bundle {
    dv_slice zip;
    dv_arena scratch;
    cJSON *config;
    dv_cql_keys trusted, identity;
} bundle;

/* The data is NULL where there is no such file that can be read. */
static dv_slice member(bundle *bundle, const char *name)
{
    struct archive *zip = archive_read_new();
    archive_read_support_format_zip(zip);
    struct archive_entry *entry;
    dv_slice content = {0};
    int status = archive_read_open_memory(zip, bundle->zip.data, bundle->zip.size);
    while (status >= ARCHIVE_WARN && !content.data &&
           (status = archive_read_next_header(zip, &entry)) != ARCHIVE_EOF) {
        if (status < ARCHIVE_WARN || g_strcmp0(archive_entry_pathname(entry), name) != 0)
            continue;
        g_autofree char *room = g_malloc(MOST_BYTES);
        la_ssize_t size = archive_read_data(zip, room, MOST_BYTES);
        if (size >= 0 && (size_t)size < MOST_BYTES)
            content = (dv_slice){dv_arena_copy(&bundle->scratch, (dv_slice){room, (size_t)size}),
                                 (size_t)size};
    }
    archive_read_free(zip);
    return content;
}

static bool add_keys(bundle *bundle, dv_cql_keys *keys, const char *name, const char *password,
                     dv_error *err)
{
    dv_cql_key_file file = {member(bundle, name), password, keys == &bundle->identity};
    if (!file.content.data)
        return dv_fail(err, "it has no %s", name);
    return dv_cql_read_keys(keys, &file, err) || dv_fail_within(err, "%s", name);
}

/* Java drivers read the two stores, and all others the PEM files. */
static bool read_keys(bundle *bundle, dv_error *err)
{
    dv_cql_keys *trusted = &bundle->trusted, *identity = &bundle->identity;
    bool read = member(bundle, "identity.jks").data
                    ? add_keys(bundle, trusted, "trustStore.jks",
                               dv_json_text(bundle->config, "trustStorePassword"), err) &&
                          add_keys(bundle, identity, "identity.jks",
                                   dv_json_text(bundle->config, "keyStorePassword"), err)
                    : add_keys(bundle, trusted, "ca.crt", NULL, err) &&
                          add_keys(bundle, identity, "cert", NULL, err) &&
                          add_keys(bundle, identity, "key", NULL, err);
    return read && dv_cql_keys_form_chain(identity, err);
}

/* Returns the metadata service as HOST:PORT. */
static const char *read_config(bundle *bundle, dv_error *err)
{
    dv_slice text = member(bundle, "config.json");
    if (!text.data) {
        dv_fail(err, "expected a zip file that has config.json");
        return NULL;
    }
    bundle->config = cJSON_ParseWithLength(text.data, text.size);
    const char *host = dv_json_text(bundle->config, "host");
    const char *digits = dv_json_text(bundle->config, "port");
    uint64_t port =
        digits ? g_ascii_strtoull(digits, NULL, 10) : dv_json_count(bundle->config, "port");
    dv_cql_place_name service = {0};
    if (host && port > 0 && port <= UINT16_MAX &&
        dv_cql_split_place(host, (unsigned)port, &service, &bundle->scratch))
        return service.label;
    dv_fail(err, "its config.json does not give a host and a port");
    return NULL;
}

static cJSON *ask_service(const bundle *bundle, const char *service, dv_error *err)
{
    dv_http *http = dv_http_new(NULL, err);
    if (!http)
        return NULL;
    g_autofree char *authorities = dv_cql_keys_to_pem(&bundle->trusted);
    g_autofree char *identity = dv_cql_keys_to_pem(&bundle->identity);
    g_auto(dv_request) request = {.url = g_strdup_printf("https://%s/metadata", service),
                                  .authorities = authorities,
                                  .identity = identity,
                                  .no_proxy = true,
                                  .once = true,
                                  .yields = true};
    dv_exchange *reply = dv_http_call(http, &request, err);
    cJSON *metadata = NULL;
    if (reply && !dv_exchange_is_ok(reply))
        dv_fail(err, "it answered with HTTP status %ld; is the database running?", reply->status);
    else if (reply && !(metadata = cJSON_ParseWithLength(reply->body.data, reply->body.size)))
        dv_fail(err, "its answer is not JSON");
    dv_exchange_free(reply);
    dv_http_free(http);
    return metadata;
}

static bool read_metadata(dv_cql_contact *contact, const cJSON *metadata, dv_arena *arena,
                          dv_error *err)
{
    const cJSON *info = cJSON_GetObjectItemCaseSensitive(metadata, "contact_info");
    const cJSON *ids = cJSON_GetObjectItemCaseSensitive(info, "contact_points"), *id;
    const char *address = dv_json_text(info, "sni_proxy_address");
    const char *datacenter = dv_json_text(info, "local_dc");
    dv_cql_place_name name;
    if (!address || !datacenter || !dv_cql_split_place(address, DV_CQL_PORT, &name, arena))
        return dv_fail(err, "its answer lacks sni_proxy_address or local_dc");
    dv_cql_endpoints proxies = {0};
    if (!dv_cql_resolve(&name, &proxies, arena, err))
        return false;
    cJSON_ArrayForEach(id, ids)
    {
        for (size_t i = 0; cJSON_IsString(id) && i < proxies.count; i++)
            dv_cql_add_endpoint(&contact->points,
                                dv_cql_endpoint_behind(&proxies.items[i], id->valuestring, arena),
                                arena);
    }
    contact->datacenter = dv_arena_copy(arena, dv_slice_of(datacenter));
    return contact->points.count > 0 || dv_fail(err, "its answer names no contact point");
}

static bool open_bundle(bundle *bundle, dv_cql_contact *contact, dv_arena *arena, dv_error *err)
{
    const char *service = read_config(bundle, err);
    if (!service || !read_keys(bundle, err))
        return false;
    g_autoptr(cJSON) metadata = ask_service(bundle, service, err);
    if (!metadata || !read_metadata(contact, metadata, arena, err))
        return dv_fail_within(err, "the metadata service at %s", service);
    contact->name = dv_arena_printf(arena, "cassandra://%s", service);
    dv_cql_trust_plan plan = {&bundle->trusted, &bundle->identity, .checks_host = true};
    contact->access.trust = dv_cql_trust_new(&plan, err);
    return contact->access.trust != NULL;
}

bool dv_cql_read_bundle(dv_cql_contact *contact, const char *url, const dv_settings *settings,
                        dv_arena *arena, dv_error *err)
{
    dv_buffer zip = {0};
    bool read = dv_fetch(dv_settings_at(settings, "connector"), url, MOST_BYTES, &zip, err);
    bundle bundle = {.zip = dv_buffer_slice(&zip)};
    read = read && open_bundle(&bundle, contact, arena, err);
    dv_cql_keys_clear(&bundle.trusted);
    dv_cql_keys_clear(&bundle.identity);
    cJSON_Delete(bundle.config);
    dv_arena_clear(&bundle.scratch);
    dv_buffer_clear(&zip);
    return read || dv_fail_within(err, "the secure connect bundle (-b)");
}
