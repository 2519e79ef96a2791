#include "store/maxcompute/maxcompute.h"

#include <inttypes.h>

#include "store/maxcompute/scan.h"

#define SCHEME "maxcompute://"
#define HOST "(\\[[0-9A-Fa-f:.]+\\]|[\\w.-]+)(:\\d+)?"

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static char *check_endpoint(const char *url)
{
    return matches("^https?://" HOST "[\\w./-]*\\z", url)
               ? NULL
               : g_strdup("expected https://HOST[:PORT][/PATH], with no user or query");
}

static const dv_option options[] = {
    {.name = "endpoint",
     .type = DV_OPTION_TEXT,
     .check = check_endpoint,
     .help = "The URL of MaxCompute in the project's region, which ends in /api. It is asked "
             "where the Tunnel is."},
    {.name = "tunnelEndpoint",
     .type = DV_OPTION_TEXT,
     .check = check_endpoint,
     .help = "The URL of the Tunnel, in place of the one that the endpoint gives."},
    {.name = "accessKeyId",
     .type = DV_OPTION_TEXT,
     .help = "The AccessKey's ID. Unset, all credentials come from ALIBABA_CLOUD_ACCESS_KEY_ID, "
             "ALIBABA_CLOUD_ACCESS_KEY_SECRET and ALIBABA_CLOUD_SECURITY_TOKEN."},
    {.name = "accessKeySecret",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SECRET,
     .help = "The AccessKey's secret."},
    {.name = "securityToken",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SECRET,
     .help = "The STS token of a temporary AccessKey."},
    {.name = "region",
     .type = DV_OPTION_TEXT,
     .help = "Such as cn-hangzhou. Where it is set, requests have signatures of version 4 rather "
             "than 2."},
    {.name = "quota",
     .type = DV_OPTION_TEXT,
     .help = "The Tunnel quota to read with, in place of the project's default."},
    {.name = "partition",
     .type = DV_OPTION_TEXTS,
     .fallback = "[]",
     .help = "The one partition to read, with every level, such as \"ds=20250820,hh=12\". A "
             "partitioned table needs it."},
    {.name = "downloadId",
     .type = DV_OPTION_TEXT,
     .help = "A download of this table or partition to read, in place of a new one; count prints "
             "its ID. Shards that are all given it each fetch only their own share."},
    {.name = "numPartitions",
     .type = DV_OPTION_INTEGER,
     .fallback = "0",
     .min = 0,
     .max = INT32_MAX,
     .help = "The most readers at once. Each takes a Tunnel slot, and 4 MiB of "
             "executor.maxMemory. 0: up to 4, by the number of rows."},
    {.name = "compress",
     .type = DV_OPTION_BOOL,
     .fallback = "false",
     .help = "Asks for the rows compressed, which helps on a slow or metered network."},
    {0},
};

static const dv_section section = {
    .prefix = "store.maxcompute", .title = "MaxCompute", .options = options};

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static const char *setting(const dv_mc *store, const char *name)
{
    return unless_empty(dv_setting_text(dv_settings_at(store->settings, section.prefix), name));
}

/* Settings and the environment are never mixed, which could pair one key with another's token. */
static bool find_credentials(dv_mc *store, dv_error *err)
{
    store->key_id = setting(store, "accessKeyId");
    store->secret = setting(store, "accessKeySecret");
    store->token = setting(store, "securityToken");
    if (!store->key_id && !store->secret && !store->token) {
        store->key_id = unless_empty(g_getenv("ALIBABA_CLOUD_ACCESS_KEY_ID"));
        store->secret = unless_empty(g_getenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET"));
        store->token = unless_empty(g_getenv("ALIBABA_CLOUD_SECURITY_TOKEN"));
    }
    return (store->key_id && store->secret) ||
           dv_fail(err, "MaxCompute needs an AccessKey; set both store.maxcompute.accessKeyId and "
                        "accessKeySecret, or else both ALIBABA_CLOUD_ACCESS_KEY_ID and "
                        "ALIBABA_CLOUD_ACCESS_KEY_SECRET");
}

static const char *without_last_slash(dv_mc *store, const char *text)
{
    return dv_arena_copy(&store->arena,
                         (dv_slice){text, strlen(text) - (size_t)g_str_has_suffix(text, "/")});
}

/* The Tunnel is reached as the endpoint is, with or without TLS. */
static bool find_tunnel(dv_mc *store, const char *endpoint, dv_error *err)
{
    dv_mc_call call = {.endpoint = endpoint,
                       .resource =
                           dv_arena_printf(&store->arena, "/projects/%s/tunnel", store->project),
                       .service = ""};
    g_autoptr(dv_exchange) exchange = dv_mc_ask(store, store->http, &call, err);
    if (!exchange)
        return false;
    if (!dv_exchange_is_ok(exchange)) {
        dv_mc_refused(store, exchange, err);
        err->fault = DV_FATAL;
        return dv_fail_within(err, "cannot find the Tunnel of project %s", store->project);
    }
    const char *host =
        dv_arena_copy(&store->arena, dv_slice_trim(dv_buffer_slice(&exchange->body)));
    store->tunnel = dv_arena_printf(&store->arena, "%s://%s", g_uri_peek_scheme(endpoint), host);
    return matches("^" HOST "\\z", host) ||
           dv_fail(err, "%s does not name a Tunnel; check store.maxcompute.endpoint", endpoint);
}

/* The partition is in the name, so that each has its own saved progress. */
static bool locate(dv_mc *store, const char *url, dv_error *err)
{
    if (!matches("^" SCHEME "[\\w-]+/?\\z", url))
        return dv_fail(err, "store.url is not valid; expected " SCHEME "PROJECT, with the "
                            "endpoint and the AccessKey under store.maxcompute");
    store->project = without_last_slash(store, url + strlen(SCHEME));
    const char *tunnel = setting(store, "tunnelEndpoint");
    const char *given = setting(store, "endpoint");
    if (!given && !tunnel)
        return dv_fail(err, "set store.maxcompute.endpoint to the URL of MaxCompute in the "
                            "project's region, which ends in /api");
    if (!find_credentials(store, err) || !dv_mc_choose_partition(store, err) ||
        !(store->http = dv_mc_connect(store, err)))
        return false;
    const char *endpoint = without_last_slash(store, given ? given : tunnel);
    store->base.name = dv_arena_printf(&store->arena, SCHEME "%s at %s%s%s", store->project,
                                       endpoint, store->partition ? ", partition " : "",
                                       store->partition ? store->partition : "");
    store->tunnel = tunnel ? without_last_slash(store, tunnel) : NULL;
    return tunnel || find_tunnel(store, endpoint, err);
}

static void close_store(dv_store *opaque)
{
    dv_mc *store = (dv_mc *)opaque;
    dv_http_free(store->http);
    g_hash_table_unref(store->tables);
    dv_arena_clear(&store->arena);
    g_free(store);
}

static dv_store *open_store(const char *url, const dv_settings *settings, dv_access access,
                            dv_notes *notes, dv_error *err)
{
    if (access != DV_ACCESS_READ) {
        dv_fail(err, "MaxCompute can only be read: by unload, count and verify, or as the source "
                     "of a copy");
        return NULL;
    }
    dv_mc *store = g_new(dv_mc, 1);
    *store = (dv_mc){.base = {.driver = &dv_maxcompute_store},
                     .settings = settings,
                     .notes = notes,
                     .tables = g_hash_table_new(g_str_hash, g_str_equal)};
    store->region = setting(store, "region");
    store->quota = setting(store, "quota");
    store->download_id = setting(store, "downloadId");
    if (locate(store, url, err))
        return &store->base;
    close_store(&store->base);
    return NULL;
}

static const dv_table *describe_query(G_GNUC_UNUSED dv_store *store,
                                      G_GNUC_UNUSED const char *keyspace,
                                      G_GNUC_UNUSED const char *query, G_GNUC_UNUSED bool writing,
                                      dv_error *err)
{
    dv_fail(err, "MaxCompute's Tunnel takes no schema.query; name a table with schema.table (-t), "
                 "and choose columns with schema.projection");
    return NULL;
}

static void close_scan(G_GNUC_UNUSED dv_scan *scan)
{
}

static bool count(dv_store *store, const dv_read_plan *plan, uint64_t *total, GString *lines,
                  G_GNUC_UNUSED dv_error *err)
{
    const dv_mc *self = (dv_mc *)store;
    if (plan->part.shard.count == 0)
        dv_note(self->notes, DV_INFO, "These rows are in the download %s",
                ((const dv_mc_download *)plan->table->native)->id);
    *total = dv_mc_count(self, plan);
    g_string_append_printf(lines, "%" PRIu64 "\n", *total);
    return true;
}

const dv_store_driver dv_maxcompute_store = {
    .title = "MaxCompute",
    .schemes = DV_CHOICES("maxcompute"),
    .sections = (const dv_section *const[]){&section, NULL},
    .reads_shards = true,
    .open = open_store,
    .close = close_store,
    .describe = dv_mc_describe,
    .describe_query = describe_query,
    .open_scan = dv_mc_open_scan,
    .close_scan = close_scan,
    .open_cursor = dv_mc_open_cursor,
    .seek = dv_mc_seek,
    .fetch = dv_mc_fetch,
    .rest = dv_mc_rest,
    .close_cursor = dv_mc_close_cursor,
    .count = count,
};
