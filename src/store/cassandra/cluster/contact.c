#include "store/cassandra/cluster/contact.h"

#include <arpa/inet.h>
#include <netdb.h>

enum {
    MOST_STREAMS = 32767
};

dv_slice dv_cql_endpoint_address(const dv_cql_endpoint *endpoint)
{
    if (endpoint->address.any.sa_family == AF_INET)
        return (dv_slice){(const char *)&endpoint->address.v4.sin_addr, 4};
    return (dv_slice){(const char *)&endpoint->address.v6.sin6_addr, 16};
}

unsigned dv_cql_endpoint_port(const dv_cql_endpoint *endpoint)
{
    bool v4 = endpoint->address.any.sa_family == AF_INET;
    return ntohs(v4 ? endpoint->address.v4.sin_port : endpoint->address.v6.sin6_port);
}

static const char *label(const char *host, unsigned port, dv_arena *arena)
{
    return dv_arena_printf(arena, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

dv_cql_endpoint dv_cql_endpoint_at(dv_slice address, unsigned port, dv_arena *arena)
{
    dv_cql_endpoint endpoint = {0};
    if (address.size == 4) {
        endpoint.address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&endpoint.address.v4.sin_addr, address.data, 4);
    } else {
        endpoint.address.v6 =
            (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        memcpy(&endpoint.address.v6.sin6_addr, address.data, 16);
    }
    char *host = dv_arena_alloc(arena, INET6_ADDRSTRLEN);
    endpoint.host = inet_ntop(endpoint.address.any.sa_family, address.data, host, INET6_ADDRSTRLEN);
    endpoint.label = label(host, port, arena);
    return endpoint;
}

/* HOST, HOST:PORT, a bare IPv6 address, or one in brackets. */
static bool split_point(const char *point, const char **host, unsigned *port, dv_arena *arena,
                        dv_error *err)
{
    g_autofree char *url = g_strconcat("//", point, NULL);
    g_autofree char *name = NULL;
    g_autofree char *user = NULL;
    g_autofree char *path = NULL;
    int given = -1;
    if (g_hostname_is_ip_address(point))
        name = g_strdup(point);
    else if (!g_uri_split(url, G_URI_FLAGS_NONE, NULL, &user, &name, &given, &path, NULL, NULL,
                          NULL) ||
             !name || !*name || user || *path || given == 0)
        return dv_fail(err, "a contact point (-h, or in store.url) is not HOST or HOST:PORT");
    *host = dv_arena_copy(arena, dv_slice_of(name));
    *port = given > 0 ? (unsigned)given : *port;
    return true;
}

static bool resolve(const char *host, unsigned port, dv_buffer *points, dv_arena *arena,
                    dv_error *err)
{
    struct addrinfo *found;
    g_autofree char *service = g_strdup_printf("%u", port);
    int status = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        return dv_fail(err, "cannot find the Cassandra host %s: %s; check -h", host,
                       gai_strerror(status));
    for (const struct addrinfo *item = found; item; item = item->ai_next) {
        dv_cql_endpoint point = {.host = host, .label = label(host, port, arena)};
        memcpy(&point.address, item->ai_addr, MIN(item->ai_addrlen, sizeof point.address));
        dv_buffer_add(points, &point, sizeof point);
    }
    freeaddrinfo(found);
    return true;
}

static bool find_points(dv_cql_contact *contact, const char *const *points, unsigned default_port,
                        dv_notes *notes, dv_arena *arena, dv_error *err)
{
    dv_buffer found = {0};
    g_autoptr(GString) name = g_string_new("cassandra://");
    bool valid = *points || dv_fail(err, "driver.basic.contact-points (-h) is empty");
    for (size_t i = 0; valid && points[i]; i++) {
        const char *host = "";
        unsigned port = default_port;
        valid = split_point(points[i], &host, &port, arena, err);
        if (valid && !resolve(host, port, &found, arena, err) && points[1])
            dv_note(notes, DV_WARNING, "%s", err->text);
        g_string_append_printf(name, "%s%s", i ? "," : "", label(host, port, arena));
    }
    contact->name = dv_arena_copy(arena, dv_slice_of(name->str));
    contact->points = (void *)dv_arena_copy(arena, dv_buffer_slice(&found));
    contact->point_count = found.size / sizeof *contact->points;
    dv_buffer_clear(&found);
    if (!valid || contact->point_count == 0)
        return false;
    err->fault = DV_NO_FAULT;
    return true;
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

static void read_access(dv_cql_contact *contact, const dv_settings *driver)
{
    const dv_settings *advanced = dv_settings_at(driver, "advanced");
    int version = dv_setting_choice(advanced, "protocol.version");
    int64_t streams = dv_setting_integer(advanced, "connection.max-requests-per-connection");
    contact->version_is_fixed = version >= 0;
    contact->access = (dv_cql_access){
        .version = version == 0 ? 4 : 5,
        .compression = (dv_cql_compression)dv_setting_choice(advanced, "protocol.compression"),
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
}

static bool read_tls(dv_cql_access *access, const dv_settings *tls, dv_notes *notes, dv_error *err)
{
    if (dv_setting_is_null(tls, "class")) {
        if (!dv_setting_is_null(tls, "truststore-path"))
            dv_note(notes, DV_WARNING,
                    "A truststore is set, but the connection is not encrypted: set "
                    "driver.advanced.ssl-engine-factory.class to DefaultSslEngineFactory.");
        return true;
    }
    access->trust = dv_cql_trust_new(tls, err);
    return access->trust != NULL;
}

bool dv_cql_read_contact(dv_cql_contact *contact, const char *url, const dv_settings *settings,
                         dv_notes *notes, dv_arena *arena, dv_error *err)
{
    const dv_settings *driver = dv_settings_at(settings, "driver");
    read_access(contact, driver);
    g_auto(GStrv) url_points = NULL;
    if (url && !read_url(contact, url, &url_points, arena, err))
        return false;
    if (url_points && dv_setting_given(driver, "basic.contact-points"))
        return dv_fail(err, "store.url (-db) and driver.basic.contact-points (-h) both name "
                            "hosts; give one");
    if (!contact->access.username != !contact->access.password)
        return dv_fail(err, "signing in to Cassandra takes both a user name (-u) and a password "
                            "(-p)");
    const char *const *points = url_points ? (const char *const *)url_points
                                           : dv_setting_list(driver, "basic.contact-points");
    unsigned port = (unsigned)dv_setting_integer(driver, "basic.default-port");
    return find_points(contact, points, port, notes, arena, err) &&
           read_tls(&contact->access, dv_settings_at(driver, "advanced.ssl-engine-factory"), notes,
                    err);
}
