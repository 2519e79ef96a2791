#include "store/cassandra/cluster/security.h"

#include "core/bounds.h"
#include "io/transport.h"

#define MOST_BYTES (16 * DV_MIB)

static bool add_file(dv_cql_keys *keys, const dv_settings *tls, const char *setting, bool wants_key,
                     dv_error *err)
{
    const char *path = dv_setting_text(tls, setting);
    if (!path)
        return true;
    const char *password = wants_key ? "keystore-password" : "truststore-password";
    dv_buffer content = {0};
    if (!dv_fetch(NULL, path, MOST_BYTES, &content, err)) {
        dv_buffer_clear(&content);
        return dv_fail_within(err, DV_CQL_TLS_SETTINGS "%s: cannot read %s", setting, path);
    }
    dv_cql_key_file file = {dv_buffer_slice(&content), dv_setting_text(tls, password), wants_key};
    bool read = dv_cql_read_keys(keys, &file, err);
    dv_buffer_clear(&content);
    return read || dv_fail_within(err, DV_CQL_TLS_SETTINGS "%s and %s: cannot use %s", setting,
                                  password, path);
}

bool dv_cql_read_security(dv_cql_trust **trust, const dv_settings *tls, dv_notes *notes,
                          dv_error *err)
{
    if (dv_setting_is_null(tls, "class")) {
        if (!dv_setting_is_null(tls, "truststore-path") ||
            !dv_setting_is_null(tls, "keystore-path") || *dv_setting_list(tls, "cipher-suites"))
            dv_note(notes, DV_WARNING,
                    "TLS settings are given, but the connection is not encrypted: "
                    "set " DV_CQL_TLS_SETTINGS "class to DefaultSslEngineFactory.");
        return true;
    }
    g_auto(dv_cql_keys) trusted = {0};
    g_auto(dv_cql_keys) identity = {0};
    if (!add_file(&trusted, tls, "truststore-path", false, err) ||
        !add_file(&identity, tls, "private-key-path", true, err) ||
        !add_file(&identity, tls, "keystore-path", true, err))
        return false;
    if (identity.certificates && !dv_cql_keys_form_chain(&identity, err))
        return dv_fail_within(err, DV_CQL_TLS_SETTINGS "keystore-path");
    dv_cql_trust_plan plan = {&trusted, &identity, dv_setting_list(tls, "cipher-suites"),
                              dv_setting_bool(tls, "hostname-validation")};
    *trust = dv_cql_trust_new(&plan, err);
    return *trust != NULL;
}
