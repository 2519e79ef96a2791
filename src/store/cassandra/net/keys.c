#include "store/cassandra/net/keys.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>

#include "store/cassandra/protocol/wire.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PKCS12, PKCS12_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_SIG, X509_SIG_free)

#define JKS_MAGIC 0xfeedfeed
#define JCEKS_MAGIC 0xcececece
enum {
    JKS_KEY_ENTRY = 1,
    JKS_DATE_BYTES = 8,
    SHA1_BYTES = 20,
};

static bool damaged(dv_error *err)
{
    return dv_fail(err, "it is damaged, or is not a JKS, PKCS#12 or PEM file");
}

static bool locked(const dv_cql_key_file *file, dv_error *err)
{
    return dv_fail(err, file->password ? "the password is wrong, or it is damaged"
                                       : "it needs a password");
}

static BIO *reader_of(dv_slice bytes)
{
    return BIO_new_mem_buf(bytes.data, (int)bytes.size);
}

static bool add_der(dv_cql_keys *keys, dv_slice der)
{
    const unsigned char *at = (const unsigned char *)der.data;
    X509 *certificate = at ? d2i_X509(NULL, &at, (long)der.size) : NULL;
    return certificate && sk_X509_push(keys->certificates, certificate);
}

/* SHA-1 of the password in UTF-16, and then of the two parts. */
static void jks_digest(const char *password, dv_slice first, dv_slice second,
                       char digest[static SHA1_BYTES])
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_autofree gunichar2 *units = g_utf8_to_utf16(password, -1, NULL, NULL, NULL);
    for (const gunichar2 *unit = units; unit && *unit; unit++)
        g_checksum_update(sum, (const guchar[]){*unit >> 8, *unit & 0xff}, 2);
    g_checksum_update(sum, (const guchar *)first.data, (gssize)first.size);
    g_checksum_update(sum, (const guchar *)second.data, (gssize)second.size);
    g_checksum_get_digest(sum, (guint8 *)digest, &(gsize){SHA1_BYTES});
}

/* A salt, then the key under a stream of chained digests, then a digest of the key. */
static bool unlock_jks_key(dv_cql_keys *keys, dv_slice der, const dv_cql_key_file *file,
                           dv_error *err)
{
    if (!file->password)
        return locked(file, err);
    const unsigned char *at = (const unsigned char *)der.data;
    g_autoptr(X509_SIG) wrapper = at ? d2i_X509_SIG(NULL, &at, (long)der.size) : NULL;
    const ASN1_OCTET_STRING *sealed = NULL;
    if (wrapper)
        X509_SIG_get0(wrapper, NULL, &sealed);
    if (!sealed || sealed->length <= 2 * SHA1_BYTES)
        return damaged(err);
    size_t size = (size_t)(sealed->length - 2 * SHA1_BYTES);
    g_autofree unsigned char *plain = g_memdup2(sealed->data + SHA1_BYTES, size);
    char digest[SHA1_BYTES];
    memcpy(digest, sealed->data, SHA1_BYTES);
    for (size_t i = 0; i < size; i++) {
        if (i % SHA1_BYTES == 0)
            jks_digest(file->password, (dv_slice){digest, SHA1_BYTES}, dv_slice_of(""), digest);
        plain[i] ^= (unsigned char)digest[i % SHA1_BYTES];
    }
    jks_digest(file->password, (dv_slice){(const char *)plain, size}, dv_slice_of(""), digest);
    if (memcmp(digest, sealed->data + SHA1_BYTES + size, SHA1_BYTES) != 0)
        return dv_fail(err, "its private key has a password other than the store's; make them the "
                            "same with keytool -keypasswd");
    at = plain;
    keys->key = d2i_AutoPrivateKey(NULL, &at, (long)size);
    return keys->key || damaged(err);
}

static bool read_jks(dv_cql_keys *keys, const dv_cql_key_file *file, dv_error *err)
{
    if (file->content.size < SHA1_BYTES)
        return damaged(err);
    dv_wire wire = {.rest = {file->content.data, file->content.size - SHA1_BYTES}};
    /* As in Java, certificates can be read with no password, which only vouches for the file. */
    if (file->password) {
        char digest[SHA1_BYTES];
        jks_digest(file->password, dv_slice_of("Mighty Aphrodite"), wire.rest, digest);
        if (memcmp(digest, wire.rest.data + wire.rest.size, SHA1_BYTES) != 0)
            return locked(file, err);
    }
    dv_wire_take(&wire, 4);
    bool names_types = dv_wire_number(&wire, 4) > 1;
    for (size_t entries = dv_wire_count(&wire, 4, JKS_DATE_BYTES); entries > 0; entries--) {
        bool has_key = dv_wire_number(&wire, 4) == JKS_KEY_ENTRY;
        dv_wire_string(&wire);
        dv_wire_take(&wire, JKS_DATE_BYTES);
        dv_slice key = has_key ? dv_wire_bytes(&wire) : (dv_slice){0};
        if (has_key && file->wants_key && !keys->key && !unlock_jks_key(keys, key, file, err))
            return false;
        for (size_t chain = has_key ? dv_wire_count(&wire, 4, 4) : 1; chain > 0; chain--) {
            if (names_types)
                dv_wire_string(&wire);
            if (!add_der(keys, dv_wire_bytes(&wire)))
                return damaged(err);
        }
    }
    return !wire.broken || damaged(err);
}

static bool read_pkcs12(dv_cql_keys *keys, PKCS12 *store, const dv_cql_key_file *file,
                        dv_error *err)
{
    /* Java 8 and OpenSSL 1 encrypt the certificates with RC2. */
    OSSL_PROVIDER *legacy = OSSL_PROVIDER_try_load(NULL, "legacy", true);
    EVP_PKEY *key = NULL;
    X509 *own = NULL;
    bool opened = PKCS12_parse(store, file->password, &key, &own, &keys->certificates);
    if (legacy)
        OSSL_PROVIDER_unload(legacy);
    if (own)
        sk_X509_push(keys->certificates, own);
    if (file->wants_key && !keys->key)
        keys->key = g_steal_pointer(&key);
    EVP_PKEY_free(key);
    return opened || locked(file, err);
}

static bool read_pem(dv_cql_keys *keys, const dv_cql_key_file *file, dv_error *err)
{
    /* With no password at all, OpenSSL would ask the terminal for one. */
    char *password = (char *)(file->password ? file->password : "");
    g_autoptr(BIO) certificates = reader_of(file->content);
    for (X509 *next; (next = PEM_read_bio_X509_AUX(certificates, NULL, NULL, password));)
        sk_X509_push(keys->certificates, next);
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return damaged(err);
    if (!file->wants_key || keys->key ||
        !g_strstr_len(file->content.data, (gssize)file->content.size, "PRIVATE KEY-----"))
        return true;
    g_autoptr(BIO) key = reader_of(file->content);
    keys->key = PEM_read_bio_PrivateKey(key, NULL, NULL, password);
    return keys->key || locked(file, err);
}

static bool read_any(dv_cql_keys *keys, const dv_cql_key_file *file, dv_error *err)
{
    uint64_t magic = dv_wire_number(&(dv_wire){.rest = file->content}, 4);
    if (magic == JKS_MAGIC)
        return read_jks(keys, file, err);
    if (magic == JCEKS_MAGIC)
        return dv_fail(err, "it is a JCEKS store; make it PKCS#12 with keytool -importkeystore");
    if (g_strstr_len(file->content.data, (gssize)file->content.size, "-----BEGIN "))
        return read_pem(keys, file, err);
    g_autoptr(BIO) reader = reader_of(file->content);
    g_autoptr(PKCS12) store = d2i_PKCS12_bio(reader, NULL);
    return store ? read_pkcs12(keys, store, file, err)
                 : add_der(keys, file->content) || damaged(err);
}

bool dv_cql_read_keys(dv_cql_keys *keys, const dv_cql_key_file *file, dv_error *err)
{
    if (!keys->certificates)
        keys->certificates = sk_X509_new_null();
    bool read = read_any(keys, file, err);
    ERR_clear_error();
    return read && (file->wants_key || sk_X509_num(keys->certificates) > 0 ||
                    dv_fail(err, "it has no certificate"));
}

bool dv_cql_keys_form_chain(dv_cql_keys *keys, dv_error *err)
{
    if (!keys->key)
        return dv_fail(err, "it has no private key");
    STACK_OF(X509) *chain = NULL;
    for (int i = 0; !chain && i < sk_X509_num(keys->certificates); i++) {
        X509 *candidate = sk_X509_value(keys->certificates, i);
        if (X509_check_private_key(candidate, keys->key))
            chain = X509_build_chain(candidate, keys->certificates, NULL, true, NULL, NULL);
    }
    ERR_clear_error();
    if (!chain)
        return dv_fail(err, "it has no certificate for the private key");
    sk_X509_pop_free(keys->certificates, X509_free);
    keys->certificates = chain;
    return true;
}

char *dv_cql_keys_to_pem(const dv_cql_keys *keys)
{
    g_autoptr(BIO) out = BIO_new(BIO_s_mem());
    for (int i = 0; i < sk_X509_num(keys->certificates); i++)
        PEM_write_bio_X509(out, sk_X509_value(keys->certificates, i));
    if (keys->key)
        PEM_write_bio_PrivateKey(out, keys->key, NULL, NULL, 0, NULL, NULL);
    char *text = NULL;
    long size = BIO_get_mem_data(out, &text);
    return g_strndup(text, (size_t)size);
}

void dv_cql_keys_clear(dv_cql_keys *keys)
{
    sk_X509_pop_free(keys->certificates, X509_free);
    EVP_PKEY_free(keys->key);
    *keys = (dv_cql_keys){0};
}
