#include "store/mongodb/mongodb.h"

#include "store/mongodb/catalog.h"
#include "store/mongodb/fields.h"
#include "store/mongodb/lane.h"
#include "store/mongodb/overlap.h"
#include "store/mongodb/scan.h"
#include "store/mongodb/writer.h"

#define UNKNOWN_OPTION "Unsupported URI option"

static const dv_option options[] = {
    {.name = "password",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SECRET,
     .help = "The password of the user in store.url, in place of one there. It needs no escapes."},
    {.name = "passwordFile",
     .type = DV_OPTION_PATH,
     .help = "A file whose first line is that password."},
    {0},
};

static const dv_section section = {
    .prefix = "store.mongodb", .title = "MongoDB", .options = options};

/* The library only warns of an option that it ignores, such as a misspelt `tls`. */
static void note_ignored(mongoc_log_level_t level, const char *domain, const char *text,
                         void *found)
{
    (void)domain;
    if (level <= MONGOC_LOG_LEVEL_WARNING && g_str_has_prefix(text, UNKNOWN_OPTION))
        dv_fail(found, "store.url has an unknown option:%s", text + strlen(UNKNOWN_OPTION));
}

static bool parse_url(dv_mongo *store, const char *url, dv_error *err)
{
    const dv_mongoc *mongoc = &store->mongoc;
    dv_error ignored = {0};
    mongoc->log_set_handler(note_ignored, &ignored);
    store->uri = mongoc->uri_new_with_error(url, NULL);
    mongoc->log_set_handler(NULL, NULL);
    /* The library's own message may quote the password, and it takes what follows a bare / or @ in
     * one for the host or the database, which are shown. */
    if (!store->uri ||
        !g_regex_match_simple("^[^/]*//([^@/]*@)?[^@?]*(\\?|$)", url, G_REGEX_RAW, 0))
        return dv_fail(err, "store.url is not valid; expected mongodb://[USER:PASSWORD@]HOST[:PORT]"
                            "/DATABASE[?OPTION=VALUE&...], with %%XX for any of :/?#[]@%% in the "
                            "user and password, and options that MongoDB allows together");
    if (ignored.fault)
        return dv_fail(err, "%s", ignored.text);
    return mongoc->write_concern_is_acknowledged(mongoc->uri_get_write_concern(store->uri)) ||
           dv_fail(err, "with w=0 in store.url, nothing would say which rows were written");
}

static bool set_password(dv_mongo *store, dv_error *err)
{
    const char *path = dv_setting_text(store->settings, "store.mongodb.passwordFile");
    const char *password = dv_setting_text(store->settings, "store.mongodb.password");
    g_autofree char *contents = NULL;
    g_autoptr(GError) error = NULL;
    if (path && password)
        return dv_fail(err, "store.mongodb.password and passwordFile are both set; give one");
    if (path && !g_file_get_contents(path, &contents, NULL, &error))
        return dv_fail(err, "store.mongodb.passwordFile: %s", error->message);
    if (path) {
        contents[strcspn(contents, "\r\n")] = '\0';
        password = contents;
    }
    return !password || store->mongoc.uri_set_password(store->uri, password) ||
           dv_fail(err, "the MongoDB password is not UTF-8");
}

static const char *name_of(dv_mongo *store)
{
    const dv_mongoc *mongoc = &store->mongoc;
    const char *service = mongoc->uri_get_srv_hostname(store->uri);
    const char *database = mongoc->uri_get_database(store->uri);
    g_autoptr(GString) hosts = g_string_new(service);
    for (const mongoc_host_list_t *host = mongoc->uri_get_hosts(store->uri); host;
         host = host->next)
        g_string_append_printf(hosts, "%s%s", hosts->len > 0 ? "," : "", host->host_and_port);
    return dv_arena_printf(&store->arena, "mongodb%s://%s/%s", service ? "+srv" : "", hosts->str,
                           database ? database : "");
}

static bool greet(dv_mongo *store, dv_error *err)
{
    g_autoptr(bson_t) reply = dv_mongo_ask(store, "admin", BCON_NEW("hello", BCON_INT32(1)), err);
    if (!reply)
        return false;
    dv_slice hello = dv_mongo_bytes(reply);
    const dv_mongoc *mongoc = &store->mongoc;
    store->wire_version = dv_mongo_integer(hello, "maxWireVersion");
    /* A cluster's own default is a journalled majority. */
    store->needs_journal =
        !dv_mongo_has(hello, "setName") && !dv_mongo_has(hello, "msg") &&
        mongoc->write_concern_is_default(mongoc->uri_get_write_concern(store->uri));
    return true;
}

static void close_store(dv_store *opaque)
{
    dv_mongo *store = (dv_mongo *)opaque;
    dv_mongo_disconnect(&store->link);
    if (store->uri)
        store->mongoc.uri_destroy(store->uri);
    dv_arena_clear(&store->arena);
    g_free(store);
}

static dv_store *open_store(const char *url, const dv_settings *settings, dv_access access,
                            dv_notes *notes, dv_error *err)
{
    dv_mongo *store = g_new(dv_mongo, 1);
    *store = (dv_mongo){.base = {.driver = &dv_mongodb_store},
                        .settings = settings,
                        .notes = notes,
                        .access = access,
                        .link = {.store = store}};
    if (dv_mongoc_load(&store->mongoc, err) && parse_url(store, url, err) &&
        set_password(store, err) && (store->base.name = name_of(store)) && greet(store, err))
        return &store->base;
    close_store(&store->base);
    return NULL;
}

static const dv_table *describe_query(dv_store *store, const char *keyspace, const char *query,
                                      bool writing, dv_error *err)
{
    (void)store;
    (void)keyspace;
    (void)query;
    dv_fail(err, "MongoDB takes no schema.query; name a collection%s with schema.table (-t)",
            writing ? "" : ", filtered by schema.where,");
    return NULL;
}

const dv_store_driver dv_mongodb_store = {
    .title = "MongoDB",
    .schemes = DV_CHOICES("mongodb", "mongodb+srv"),
    .sections = (const dv_section *const[]){&section, NULL},
    .reads_parts = true,
    .reads_shards = true,
    .sorts = true,
    .default_mode = DV_INSERT,
    .creates_tables = true,
    .has_buckets = true,
    .open = open_store,
    .close = close_store,
    .describe = dv_mongo_describe,
    .describe_query = describe_query,
    .extend = dv_mongo_extend,
    .list_tables = dv_mongo_list_tables,
    .list_fields = dv_mongo_list_fields,
    .is_empty = dv_mongo_is_empty,
    .truncate = dv_mongo_truncate,
    .overlap = dv_mongo_overlap,
    .execute = dv_mongo_execute,
    .open_writer = dv_mongo_open_writer,
    .close_writer = dv_mongo_close_writer,
    .open_lane = dv_mongo_open_lane,
    .write = dv_mongo_write_rows,
    .close_lane = dv_mongo_close_lane,
    .open_scan = dv_mongo_open_scan,
    .close_scan = dv_mongo_close_scan,
    .open_cursor = dv_mongo_open_cursor,
    .seek = dv_mongo_seek,
    .fetch = dv_mongo_fetch,
    .rest = dv_mongo_rest,
    .close_cursor = dv_mongo_close_cursor,
    .count = dv_mongo_count,
};
