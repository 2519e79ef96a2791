#include "job/endpoints.h"

#include "job/registry.h"

#define DEFAULT_URL "sqlite:davit.db"
#define LEFT_OUT "this davit was built without %s; use one that has it, or name another database"

static const dv_store_driver *driver_for_scheme(const char *scheme)
{
    for (const dv_store_driver *const *driver = dv_stores; scheme && *driver; driver++)
        if (g_strv_contains((*driver)->schemes, scheme))
            return *driver;
    return NULL;
}

static char *check_url(const char *url)
{
    const char *scheme = g_uri_peek_scheme(url);
    if (driver_for_scheme(scheme))
        return NULL;
    if (dv_optional_store_title(scheme))
        return g_strdup_printf(LEFT_OUT, dv_optional_store_title(scheme));
    GString *text = g_string_new("expected a URL such as sqlite:app.db; this davit has");
    for (const dv_store_driver *const *driver = dv_stores; *driver; driver++)
        g_string_append_printf(text, "%s %s:", driver == dv_stores ? "" : ",",
                               (*driver)->schemes[0]);
    return g_string_free(text, FALSE);
}

static const dv_option store_options[] = {
    {.name = "url",
     .shortcut = "db",
     .type = DV_OPTION_TEXT,
     .check = check_url,
     .help = "The database, such as sqlite:PATH or cassandra://HOST. Unset, a job that has a "
             "keyspace, a query or a driver setting goes to Cassandra; otherwise a bare command "
             "line uses ./davit.db, and a job file is refused."},
    {.name = "writeMode",
     .type = DV_OPTION_CHOICE,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "api",
     .choices = DV_CHOICES("api", "bulkload"),
     .help = "With api, rows are sent to the database. With bulkload, which only Cassandra has, "
             "they are written into its own files, which are then handed over."},
    {.name = "transactionSize",
     .type = DV_OPTION_INTEGER,
     .flags = DV_OPTION_SHAPES_ROWS,
     .fallback = "0",
     .min = 0,
     .max = INT32_MAX,
     .help = "Takes records in groups of this many, each written whole or rejected whole, on one "
             "connection. 0: a bad record costs no other."},
    {.name = "maxConnections",
     .type = DV_OPTION_INTEGER,
     .fallback = "4",
     .min = 1,
     .max = 256,
     .help = "The most connections that move rows at once on PostgreSQL, MySQL and MongoDB. Unless "
             "it is "
             "given, the first two load files of up to 256 KiB in all on one."},
    {0},
};

const dv_section dv_store_section = {
    .prefix = "store", .title = "The database", .options = store_options};

static const dv_option table_options[] = {
    {.name = "keyspace",
     .shortcut = "k",
     .type = DV_OPTION_TEXT,
     .help = "The keyspace, schema or database that has the table, spelled exactly and unquoted."},
    {.name = "table",
     .shortcut = "t",
     .type = DV_OPTION_TEXT,
     .help = "The table, spelled exactly and unquoted."},
    {.name = "query",
     .shortcut = "query",
     .type = DV_OPTION_TEXT,
     .help = "A statement to use in place of a table: its parameters are filled by a load, and "
             "its results are unloaded or counted."},
    {0},
};

const dv_section dv_table_section = {
    .prefix = "schema", .title = "Tables and mapping", .options = table_options};

const dv_connector *dv_connector_named(const char *name)
{
    for (const dv_connector *const *connector = dv_connectors; name && *connector; connector++)
        if (g_ascii_strcasecmp((*connector)->name, name) == 0)
            return *connector;
    return NULL;
}

static char *check_format(const char *name)
{
    if (g_ascii_strcasecmp(name, "auto") == 0 || dv_connector_named(name))
        return NULL;
    GString *text = g_string_new("expected one of auto");
    for (const dv_connector *const *connector = dv_connectors; *connector; connector++)
        g_string_append_printf(text, ", %s", (*connector)->name);
    return g_string_free(text, FALSE);
}

static const dv_option format_options[] = {
    {.name = "name",
     .shortcut = "c",
     .type = DV_OPTION_TEXT,
     .flags = DV_OPTION_SHAPES_ROWS | DV_OPTION_NOT_INHERITED,
     .fallback = "auto",
     .check = check_format,
     .help = "The file format, such as csv or json. With auto, each file's name and start settle "
             "it, and CSV is taken where they do not."},
    {0},
};

const dv_section dv_format_section = {
    .prefix = "connector", .title = "Files", .options = format_options};

static bool wants_bulkload(const dv_settings *settings)
{
    return g_strcmp0(dv_setting_text(settings, "store.writeMode"), "bulkload") == 0;
}

static bool names_cassandra(const dv_settings *settings)
{
    return wants_bulkload(settings) || !dv_setting_is_null(settings, "schema.keyspace") ||
           !dv_setting_is_null(settings, "schema.query") ||
           dv_settings_given_below(settings, "driver");
}

const dv_store_driver *dv_choose_store(const dv_settings *settings, bool bare_command_line,
                                       const char **url, dv_error *err)
{
    *url = dv_setting_text(settings, "store.url");
    if (!*url && names_cassandra(settings)) {
        const dv_store_driver *cassandra = driver_for_scheme("cassandra");
        if (!cassandra)
            dv_fail(err, LEFT_OUT " with store.url (-db)", "Cassandra");
        return cassandra;
    }
    if (!*url && !bare_command_line) {
        dv_fail(err, "the job names no database; set store.url (-db), for example to " DEFAULT_URL
                     ", or schema.keyspace (-k) for Cassandra");
        return NULL;
    }
    *url = *url ? *url : DEFAULT_URL;
    return driver_for_scheme(g_uri_peek_scheme(*url));
}

dv_store *dv_open_store(const dv_context *context, dv_access access, dv_error *err)
{
    const char *url;
    const dv_store_driver *driver =
        dv_choose_store(context->settings, context->bare_command_line, &url, err);
    if (driver && access != DV_ACCESS_READ && wants_bulkload(context->settings)) {
        if (!driver->bulkload)
            dv_fail(err, "%s has no bulkload mode; set store.writeMode = api", driver->title);
        driver = driver->bulkload;
    }
    dv_store *store =
        driver ? driver->open(url, context->settings, access, context->notes, err) : NULL;
    if (store)
        dv_note(context->notes, DV_INFO, "Database: %s", store->name);
    else if (driver && err->trouble == DV_TROUBLE_OTHER)
        err->trouble = DV_TROUBLE_CONNECTING;
    return store;
}

void dv_close_store(dv_store *store)
{
    if (store)
        store->driver->close(store);
}

bool dv_check_table_named(const dv_settings *settings, dv_error *err)
{
    const char *name = dv_setting_text(settings, "schema.table");
    bool has_query = !dv_setting_is_null(settings, "schema.query");
    if (name && has_query)
        return dv_fail(err, "schema.table (-t) and schema.query (-query) are both set; give one");
    return has_query || (name && *name) ||
           dv_fail(err, "the job names no table; set schema.table (-t) or schema.query (-query)");
}

bool dv_find_table(const dv_settings *settings, dv_store *store, bool writing,
                   const dv_table **table, dv_error *err)
{
    const char *keyspace = dv_setting_text(settings, "schema.keyspace");
    const char *query = dv_setting_text(settings, "schema.query");
    if (!dv_check_table_named(settings, err))
        return false;
    if (!query)
        return store->driver->describe(store, keyspace, dv_setting_text(settings, "schema.table"),
                                       table, err);
    *table = store->driver->describe_query(store, keyspace, query, writing, err);
    return *table != NULL;
}

/* Whether the format has a value of its own, which the shared option does not explain. */
static bool overrides(const dv_settings *settings, const dv_connector *connector,
                      const char *option)
{
    const char *const *own = dv_setting_list(dv_connector_settings(settings, connector), option);
    return !g_strv_equal(own, dv_setting_list(dv_connector_settings(settings, NULL), option));
}

const dv_connector *dv_stated_connector(const dv_settings *settings)
{
    const dv_connector *stated = dv_connector_named(dv_setting_text(settings, "connector.name"));
    if (stated)
        return stated;
    for (const dv_connector *const *connector = dv_connectors; *connector; connector++)
        if (overrides(settings, *connector, "url") ||
            g_strcmp0(dv_setting_text(dv_connector_settings(settings, *connector), "urlfile"),
                      dv_setting_text(settings, "connector.urlfile")) != 0)
            return *connector;
    return NULL;
}

const dv_connector *dv_connector_for_name(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (const dv_connector *const *connector = dv_connectors; *connector; connector++)
        for (const char *const *suffix = (*connector)->suffixes; *suffix; suffix++)
            if (g_str_has_suffix(lower, *suffix))
                return *connector;
    return NULL;
}

const dv_settings *dv_connector_settings(const dv_settings *settings, const dv_connector *connector)
{
    return dv_settings_at(settings, connector ? connector->section->prefix : "connector");
}
