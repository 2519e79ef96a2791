#include "store/cassandra/cluster/contact.h"

#include "store/cassandra/cluster/bundle.h"
#include "store/cassandra/cluster/security.h"
#include "store/cassandra/cql/text.h"
#include "store/cassandra/options.h"

#define BUNDLE "basic.cloud.secure-connect-bundle"
enum {
    MOST_STREAMS = 32767
};

static bool find_points(dv_cql_contact *contact, const char *const *points, unsigned default_port,
                        dv_notes *notes, dv_arena *arena, dv_error *err)
{
    if (!*points)
        return dv_fail(err, "driver.basic.contact-points (-h) is empty");
    g_autoptr(GString) names = g_string_new("cassandra://");
    dv_error missing = {0};
    for (size_t i = 0; points[i]; i++) {
        dv_cql_place_name name;
        if (!dv_cql_split_place(points[i], default_port, &name, arena))
            return dv_fail(err, "a contact point (-h, or in store.url) is not HOST or HOST:PORT");
        if (!dv_cql_resolve(&name, &contact->points, arena, &missing) && points[1])
            dv_note(notes, DV_WARNING, "%s; check -h", missing.text);
        g_string_append_printf(names, "%s%s", i ? "," : "", name.label);
    }
    contact->name = dv_arena_copy(arena, dv_slice_of(names->str));
    return contact->points.count > 0 || dv_fail(err, "%s; check -h", missing.text);
}

static const char *unescape(const char *text, dv_arena *arena)
{
    g_autofree char *plain = g_uri_unescape_string(text, NULL);
    return dv_arena_copy(arena, dv_slice_of(plain ? plain : text));
}

/* Ends `text` at `separator`, and returns what follows; NULL for NULL. */
static char *cut(char *separator)
{
    if (separator)
        *separator++ = '\0';
    return separator;
}

/* cassandra://[USER[:PASSWORD]@][HOST[:PORT],...][/KEYSPACE]. GUri takes only one host. */
static bool read_url(dv_cql_contact *contact, const char *url, char ***points, dv_arena *arena,
                     dv_error *err)
{
    const char *start = strchr(url, ':') + 1;
    bool has_slashes = g_str_has_prefix(start, "//");
    char *user = dv_arena_copy(arena, dv_slice_of(has_slashes ? start + 2 : start));
    char *hosts = cut(strrchr(user, '@'));
    if (hosts) {
        const char *password = cut(strchr(user, ':'));
        contact->access.username = unescape(user, arena);
        contact->access.password = password ? unescape(password, arena) : contact->access.password;
    }
    hosts = hosts ? hosts : user;
    if ((*start && !has_slashes) || strpbrk(hosts, "?#"))
        return dv_fail(err, "store.url: expected cassandra://[USER[:PASSWORD]@]HOST[:PORT],..."
                            "[/KEYSPACE]; all else is in the driver's settings");
    const char *keyspace = cut(strchr(hosts, '/'));
    contact->keyspace = keyspace && *keyspace ? unescape(keyspace, arena) : NULL;
    *points = *hosts ? g_strsplit(hosts, ",", -1) : NULL;
    return true;
}

static bool read_access(dv_cql_contact *contact, const dv_settings *driver, dv_error *err)
{
    const dv_settings *advanced = dv_settings_at(driver, "advanced");
    const char *version = dv_setting_text(advanced, "protocol.version");
    dv_cql_compression compression =
        (dv_cql_compression)dv_setting_choice(advanced, "protocol.compression");
    bool newest = version ? strcmp(version, "V5") == 0 : compression != DV_CQL_SNAPPY;
    int64_t streams = dv_setting_integer(advanced, "connection.max-requests-per-connection");
    contact->version_is_fixed = version != NULL;
    contact->access = (dv_cql_access){
        .version = newest ? 5 : 4,
        .compression = compression,
        .username = dv_setting_text(advanced, "auth-provider.username"),
        .password = dv_setting_text(advanced, "auth-provider.password"),
        .authorization_id = dv_setting_text(advanced, "auth-provider.authorization-id"),
        .max_streams = (size_t)MIN(streams, MOST_STREAMS),
        .connect_timeout = dv_setting_integer(advanced, "connection.connect-timeout"),
        .handshake_timeout = dv_setting_integer(advanced, "connection.init-query-timeout"),
        .request_timeout = dv_setting_integer(driver, "basic.request.timeout"),
        .heartbeat_interval = dv_setting_integer(advanced, "heartbeat.interval"),
        .heartbeat_timeout = dv_setting_integer(advanced, "heartbeat.timeout"),
    };
    return !newest || compression != DV_CQL_SNAPPY ||
           dv_fail(err, "protocol V5 has no Snappy; set driver.advanced.protocol.compression to "
                        "lz4, or driver.advanced.protocol.version to V4");
}

static bool check_credentials(const dv_cql_access *access, const dv_settings *driver, dv_error *err)
{
    if (!access->username != !access->password)
        return dv_fail(err, "signing in to Cassandra takes both a user name (-u) and a password "
                            "(-p)");
    return access->username ||
           !dv_setting_given(driver, "advanced.auth-provider.login-configuration") ||
           dv_fail(err, "driver.advanced.auth-provider.login-configuration: " DV_CQL_NO_KERBEROS);
}

/* Unlike -k, this is spelled as in CQL. */
static const char *session_keyspace(const dv_settings *driver, dv_arena *arena)
{
    const char *text = dv_setting_text(driver, "basic.session-keyspace");
    return text && *text ? dv_cql_lex(text, arena)->text : NULL;
}

/* A bundle says where the cluster is and whom to trust, whatever else does. */
static bool use_bundle(dv_cql_contact *contact, bool url_has_hosts, const dv_settings *settings,
                       dv_notes *notes, dv_arena *arena, dv_error *err)
{
    const dv_settings *driver = dv_settings_at(settings, "driver");
    const char *datacenter = contact->datacenter;
    if (contact->reach.allowed.count > 0 || contact->reach.denied.count > 0)
        return dv_fail(err, "-allow and -deny take addresses, and the nodes of a secure connect "
                            "bundle (-b) all have the same one");
    if (!dv_cql_read_bundle(contact, dv_setting_text(driver, BUNDLE), settings, arena, err))
        return false;
    if (url_has_hosts || dv_setting_given(driver, "basic.contact-points"))
        dv_note(notes, DV_WARNING,
                "The secure connect bundle takes the place of the contact points.");
    if (!dv_setting_is_null(driver, "advanced.ssl-engine-factory.class"))
        dv_note(notes, DV_WARNING,
                "The secure connect bundle takes the place of the TLS settings.");
    if (datacenter && strcmp(datacenter, contact->datacenter) != 0)
        dv_note(notes, DV_WARNING,
                "The secure connect bundle's datacenter, %s, takes the place of -dc.",
                contact->datacenter);
    return true;
}

bool dv_cql_read_contact(dv_cql_contact *contact, const char *url, const dv_settings *settings,
                         dv_notes *notes, dv_arena *arena, dv_error *err)
{
    const dv_settings *driver = dv_settings_at(settings, "driver");
    g_auto(GStrv) url_points = NULL;
    if (!read_access(contact, driver, err) ||
        (url && !read_url(contact, url, &url_points, arena, err)) ||
        !check_credentials(&contact->access, driver, err) ||
        !dv_cql_read_reach(&contact->reach, driver, arena, err))
        return false;
    if (!contact->keyspace)
        contact->keyspace = session_keyspace(driver, arena);
    contact->datacenter = dv_setting_text(driver, "basic.load-balancing-policy.local-datacenter");
    contact->is_cloud = !dv_setting_is_null(driver, BUNDLE);
    if (contact->is_cloud)
        return use_bundle(contact, url_points != NULL, settings, notes, arena, err);
    if (url_points && dv_setting_given(driver, "basic.contact-points"))
        return dv_fail(err, "store.url (-db) and driver.basic.contact-points (-h) both name "
                            "hosts; give one");
    const char *const *points = url_points ? (const char *const *)url_points
                                           : dv_setting_list(driver, "basic.contact-points");
    unsigned port = (unsigned)dv_setting_integer(driver, "basic.default-port");
    return find_points(contact, points, port, notes, arena, err) &&
           dv_cql_read_security(&contact->access.trust,
                                dv_settings_at(driver, "advanced.ssl-engine-factory"), notes, err);
}
