/* TLS over buffers, so that a connection keeps its socket to itself. */
#pragma once

#include "store/cassandra/net/endpoint.h"
#include "store/cassandra/net/keys.h"

#define DV_CQL_TLS_SETTINGS "driver.advanced.ssl-engine-factory."

/* Whom to trust, shared by all threads. */
typedef struct dv_cql_trust dv_cql_trust;
typedef struct dv_cql_tls dv_cql_tls;

typedef struct dv_cql_trust_plan {
    const dv_cql_keys *trusted;  /* Empty: those that the system trusts. */
    const dv_cql_keys *identity; /* A key and its chain, or empty. */
    const char *const *ciphers;  /* By IANA's names. NULL or none: the usual ones. */
    bool checks_host;
} dv_cql_trust_plan;

dv_cql_trust *dv_cql_trust_new(const dv_cql_trust_plan *plan, dv_error *err);
/* Accepts NULL. */
void dv_cql_trust_free(dv_cql_trust *trust);

dv_cql_tls *dv_cql_tls_new(const dv_cql_trust *trust, const dv_cql_endpoint *endpoint,
                           dv_error *err);
/* Accepts NULL. */
void dv_cql_tls_free(dv_cql_tls *tls);
/* Takes bytes from the network, and appends what they held to `plain`. */
bool dv_cql_tls_receive(dv_cql_tls *tls, dv_slice received, dv_buffer *plain, dv_error *err);
/* Appends what is due to the network to `out`. Empties `plain` once the handshake allows. */
bool dv_cql_tls_send(dv_cql_tls *tls, dv_buffer *plain, dv_buffer *out, dv_error *err);
