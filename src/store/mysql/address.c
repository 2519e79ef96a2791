#include "store/mysql/address.h"

#include <stddef.h>
#include <unistd.h>

#define CONNECT_SECONDS 10

static const char *const tls_modes[] = {"DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA",
                                        "VERIFY_IDENTITY"};

static const struct {
    const char *name;
    size_t offset;
    bool is_file;
} text_parameters[] = {
    {"user", offsetof(dv_mysql_address, user), false},
    {"password", offsetof(dv_mysql_address, password), false},
    {"socket", offsetof(dv_mysql_address, socket), false},
    {"defaults-file", offsetof(dv_mysql_address, option_file), true},
    {"ssl-ca", offsetof(dv_mysql_address, authority), true},
    {"ssl-cert", offsetof(dv_mysql_address, certificate), true},
    {"ssl-key", offsetof(dv_mysql_address, key), true},
};

static const char *keep(dv_arena *arena, const char *text)
{
    return text && *text ? dv_arena_copy(arena, dv_slice_of(text)) : NULL;
}

static bool take_tls_mode(dv_mysql_address *address, char *value, dv_error *err)
{
    g_strdelimit(value, "-", '_');
    for (address->tls = 0; address->tls < DV_MYSQL_TLS_UNSTATED; address->tls++)
        if (g_ascii_strcasecmp(value, tls_modes[address->tls]) == 0)
            return true;
    return dv_fail(
        err, "ssl-mode: expected DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY");
}

static bool take_parameter(dv_mysql_address *address, char *name, char *value, dv_arena *arena,
                           dv_error *err)
{
    g_strdelimit(name, "_", '-');
    if (strcmp(name, "ssl-mode") == 0)
        return take_tls_mode(address, value, err);
    if (strcmp(name, "connect-timeout") == 0) {
        guint64 seconds = 0;
        bool valid = g_ascii_string_to_unsigned(value, 10, 1, 86400, &seconds, NULL);
        address->timeout = (unsigned)seconds;
        return valid || dv_fail(err, "connect-timeout: expected seconds from 1 to 86400");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(text_parameters); i++) {
        if (strcmp(name, text_parameters[i].name) != 0)
            continue;
        *(const char **)((char *)address + text_parameters[i].offset) = keep(arena, value);
        return !text_parameters[i].is_file || access(value, R_OK) == 0 ||
               dv_fail_errno(err, "%s: cannot read %s", name, value);
    }
    return dv_fail(err, "expected only the parameters user, password, socket, defaults-file, "
                        "connect-timeout, ssl-mode, ssl-ca, ssl-cert and ssl-key");
}

static bool take_parameters(dv_mysql_address *address, const char *query, dv_arena *arena,
                            dv_error *err)
{
    g_autoptr(GHashTable) parameters = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);
    if (!parameters)
        return dv_fail(err, "expected NAME=VALUE&NAME=VALUE after the question mark");
    GHashTableIter each;
    void *name, *value;
    g_hash_table_iter_init(&each, parameters);
    while (g_hash_table_iter_next(&each, &name, &value))
        if (!take_parameter(address, name, value, arena, err))
            return false;
    return true;
}

bool dv_mysql_read_url(const char *url, dv_mysql_address *address, dv_arena *arena, dv_error *err)
{
    g_autoptr(GUri) uri =
        g_uri_parse(url, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_QUERY, NULL);
    /* A password with a bare / ? or # would end up in parts that are shown. */
    const char *rest = strstr(url, "://");
    if (!uri || !rest || g_uri_get_fragment(uri) || strchr(rest + 3 + strcspn(rest + 3, "/?"), '@'))
        return dv_fail(err, "store.url: expected mysql://USER:PASSWORD@HOST:PORT/DATABASE, with "
                            "characters such as / ? # and @ percent-encoded");
    const char *path = g_uri_get_path(uri), *query = g_uri_get_query(uri);
    *address = (dv_mysql_address){.host = keep(arena, g_uri_get_host(uri)),
                                  .user = keep(arena, g_uri_get_user(uri)),
                                  .password = keep(arena, g_uri_get_password(uri)),
                                  .database = keep(arena, path + (*path == '/')),
                                  .port = (unsigned)MAX(g_uri_get_port(uri), 0),
                                  .timeout = CONNECT_SECONDS,
                                  .tls = DV_MYSQL_TLS_UNSTATED};
    if (query && !take_parameters(address, query, arena, err))
        return dv_fail_within(err, "store.url");
    if (address->tls == DV_MYSQL_TLS_UNSTATED)
        address->tls = address->authority     ? DV_MYSQL_TLS_VERIFY_IDENTITY
                       : address->certificate ? DV_MYSQL_TLS_REQUIRED
                                              : DV_MYSQL_TLS_PREFERRED;
    return true;
}

static void ask_for_tls(MYSQL *db, const dv_mysql_address *address)
{
    /* The library cannot check an authority without the host's name too. */
    my_bool yes = true, verifies = address->tls >= DV_MYSQL_TLS_VERIFY_CA;
    mysql_optionsv(db, MYSQL_OPT_SSL_ENFORCE, &yes);
    mysql_optionsv(db, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
    mysql_optionsv(db, MYSQL_OPT_SSL_CA, address->authority);
    mysql_optionsv(db, MYSQL_OPT_SSL_CERT, address->certificate);
    mysql_optionsv(db, MYSQL_OPT_SSL_KEY, address->key);
}

bool dv_mysql_dial(MYSQL *db, const dv_mysql_address *address, bool with_tls)
{
    mysql_optionsv(db, MYSQL_READ_DEFAULT_GROUP, "davit");
    mysql_optionsv(db, MYSQL_READ_DEFAULT_FILE, address->option_file);
    mysql_optionsv(db, MARIADB_OPT_HOST, g_getenv("MYSQL_HOST"));
    mysql_optionsv(db, MYSQL_OPT_CONNECT_TIMEOUT, &address->timeout);
    mysql_optionsv(db, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    /* Else localhost would mean the default socket, and perhaps another server. */
    if (address->port && !address->socket)
        mysql_optionsv(db, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
    if (with_tls)
        ask_for_tls(db, address);
    return mysql_real_connect(db, address->host, address->user, address->password,
                              address->database, address->port, address->socket,
                              CLIENT_MULTI_STATEMENTS | CLIENT_LOCAL_FILES);
}

char *dv_mysql_url_of(MYSQL *db)
{
    g_autofree char *path = g_strconcat("/", db->db, NULL);
    if (!db->unix_socket)
        return g_uri_join(G_URI_FLAGS_NONE, "mysql", NULL, db->host, (int)db->port, path, NULL,
                          NULL);
    g_autofree char *socket = g_canonicalize_filename(db->unix_socket, NULL);
    return g_strdup_printf("mysql://localhost%s?socket=%s", path, socket);
}
