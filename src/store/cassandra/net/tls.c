#include "store/cassandra/net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#define SETTINGS DV_CQL_TLS_SETTINGS
enum {
    RECORD_BYTES = 16384
};

struct dv_cql_trust {
    SSL_CTX *context;
    bool checks_host;
};

struct dv_cql_tls {
    SSL *ssl;
};

static const char *last_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return reason ? reason : "the connection was closed";
}

static bool load_trusted(SSL_CTX *context, const dv_cql_keys *trusted, dv_error *err)
{
    if (!trusted->certificates)
        return SSL_CTX_set_default_verify_paths(context) ||
               dv_fail(err, "cannot load the system's certificates: %s", last_reason());
    /* As in a Java truststore, any certificate that is listed is trusted, root or not. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    X509_STORE *store = SSL_CTX_get_cert_store(context);
    for (int i = 0; i < sk_X509_num(trusted->certificates); i++)
        if (!X509_STORE_add_cert(store, sk_X509_value(trusted->certificates, i)))
            return dv_fail(err, "cannot use a trusted certificate: %s", last_reason());
    return true;
}

static bool load_identity(SSL_CTX *context, const dv_cql_keys *identity, dv_error *err)
{
    if (!identity->key)
        return true;
    bool loaded = SSL_CTX_use_certificate(context, sk_X509_value(identity->certificates, 0)) &&
                  SSL_CTX_use_PrivateKey(context, identity->key);
    for (int i = 1; loaded && i < sk_X509_num(identity->certificates); i++)
        loaded = SSL_CTX_add1_chain_cert(context, sk_X509_value(identity->certificates, i));
    return loaded || dv_fail(err, "cannot use the client certificate: %s", last_reason());
}

/* Takes IANA's names. Those of TLS 1.3 have no key exchange in them, and are set apart. Lists
 * that were written for Java may have suites that OpenSSL lacks, which only narrows the offer. */
static bool choose_ciphers(SSL_CTX *context, const char *const *names, dv_error *err)
{
    g_autoptr(GString) older = g_string_new(NULL);
    g_autoptr(GString) newer = g_string_new(NULL);
    if (!names || !*names)
        return true;
    const char *first = *names;
    for (; *names; names++) {
        const char *known = OPENSSL_cipher_name(*names);
        if (strcmp(known, "(NONE)") == 0)
            continue;
        GString *list = strstr(*names, "_WITH_") ? older : newer;
        g_string_append_printf(list, "%s%s", list->len ? ":" : "", known);
    }
    if (older->len == 0 && newer->len == 0)
        return dv_fail(err, SETTINGS "cipher-suites: OpenSSL has none of these, such as %s", first);
    bool chosen = older->len ? SSL_CTX_set_cipher_list(context, older->str)
                             : SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    chosen &= newer->len ? SSL_CTX_set_ciphersuites(context, newer->str) != 0
                         : SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION) != 0;
    return chosen || dv_fail(err, SETTINGS "cipher-suites: %s", last_reason());
}

dv_cql_trust *dv_cql_trust_new(const dv_cql_trust_plan *plan, dv_error *err)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context) {
        dv_fail(err, "cannot start TLS: %s", last_reason());
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (!load_trusted(context, plan->trusted, err) ||
        !load_identity(context, plan->identity, err) ||
        !choose_ciphers(context, plan->ciphers, err)) {
        SSL_CTX_free(context);
        return NULL;
    }
    dv_cql_trust *trust = g_new(dv_cql_trust, 1);
    *trust = (dv_cql_trust){context, plan->checks_host};
    return trust;
}

void dv_cql_trust_free(dv_cql_trust *trust)
{
    if (trust)
        SSL_CTX_free(trust->context);
    g_free(trust);
}

static bool name_host(SSL *ssl, const dv_cql_endpoint *endpoint, bool checked)
{
    const char *host = endpoint->host, *name = endpoint->server_name;
    bool is_address = g_hostname_is_ip_address(host);
    if ((name || !is_address) && !SSL_set_tlsext_host_name(ssl, (name ? name : host)))
        return false;
    return !checked || (is_address ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host)
                                   : SSL_set1_host(ssl, host));
}

dv_cql_tls *dv_cql_tls_new(const dv_cql_trust *trust, const dv_cql_endpoint *endpoint,
                           dv_error *err)
{
    SSL *ssl = SSL_new(trust->context);
    if (!ssl || !name_host(ssl, endpoint, trust->checks_host)) {
        dv_fail(err, "cannot start TLS: %s", last_reason());
        SSL_free(ssl);
        return NULL;
    }
    SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(ssl);
    dv_cql_tls *tls = g_new(dv_cql_tls, 1);
    tls->ssl = ssl;
    return tls;
}

void dv_cql_tls_free(dv_cql_tls *tls)
{
    if (tls)
        SSL_free(tls->ssl);
    g_free(tls);
}

static const char *advice(const char *reason)
{
    if (strstr(reason, "certificate") || strstr(reason, "unknown ca"))
        return "; give a client certificate that it trusts in " SETTINGS "keystore-path";
    return strstr(reason, "handshake failure") ? "; check " SETTINGS
                                                 "cipher-suites and keystore-path"
                                               : "";
}

/* Judges a call that did not succeed. Waiting for the peer is no failure. */
static bool only_waiting(const dv_cql_tls *tls, int result, dv_error *err)
{
    if (SSL_get_error(tls->ssl, result) == SSL_ERROR_WANT_READ)
        return true;
    const char *reason = last_reason();
    long verdict = SSL_get_verify_result(tls->ssl);
    if (verdict == X509_V_OK)
        return dv_fail(err, "TLS failed: %s%s", reason, advice(reason));
    bool misnamed =
        verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
    return dv_fail(
        err, "its certificate is not accepted: %s; %s", X509_verify_cert_error_string(verdict),
        misnamed ? "connect by a name that it has, or see " SETTINGS "hostname-validation"
                 : "give its authority's certificate in " SETTINGS "truststore-path");
}

bool dv_cql_tls_receive(dv_cql_tls *tls, dv_slice received, dv_buffer *plain, dv_error *err)
{
    ERR_clear_error();
    BIO_write(SSL_get_rbio(tls->ssl), received.data, (int)received.size);
    for (;;) {
        int size = SSL_read(tls->ssl, dv_buffer_reserve(plain, RECORD_BYTES), RECORD_BYTES);
        if (size <= 0)
            return only_waiting(tls, size, err);
        plain->size += (size_t)size;
    }
}

bool dv_cql_tls_send(dv_cql_tls *tls, dv_buffer *plain, dv_buffer *out, dv_error *err)
{
    ERR_clear_error();
    int result = SSL_do_handshake(tls->ssl);
    if (result > 0 && plain->size > 0) {
        result = SSL_write(tls->ssl, plain->data, (int)plain->size);
        if (result > 0)
            plain->size = 0;
    }
    if (result <= 0 && !only_waiting(tls, result, err))
        return false;
    BIO *network = SSL_get_wbio(tls->ssl);
    size_t due = BIO_ctrl_pending(network);
    if (due > 0)
        out->size += (size_t)BIO_read(network, dv_buffer_reserve(out, due), (int)due);
    return true;
}
