/* Certificates and private keys, from the files that Java and OpenSSL keep them in. */
#pragma once

#include <openssl/x509.h>

#include "core/buffer.h"
#include "core/error.h"

/* Zeroed is empty. */
typedef struct dv_cql_keys {
    STACK_OF(X509) * certificates;
    EVP_PKEY *key;
} dv_cql_keys;

/* One file's content: JKS, PKCS#12, PEM, or a certificate in DER. */
typedef struct dv_cql_key_file {
    dv_slice content;
    const char *password; /* May be NULL. */
    bool wants_key;       /* Its first private key, as well as its certificates. */
} dv_cql_key_file;

/* Adds to `keys`. Errors name neither the file nor a setting. */
bool dv_cql_read_keys(dv_cql_keys *keys, const dv_cql_key_file *file, dv_error *err);
/* Keeps only the key's own certificate and, after it, those of its issuers. */
bool dv_cql_keys_form_chain(dv_cql_keys *keys, dv_error *err);
/* The caller frees it. */
char *dv_cql_keys_to_pem(const dv_cql_keys *keys);
void dv_cql_keys_clear(dv_cql_keys *keys);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dv_cql_keys, dv_cql_keys_clear)
