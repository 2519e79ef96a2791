/* TLS over buffers, so that a connection keeps its socket to itself. */
#pragma once

#include "config/settings.h"
#include "core/buffer.h"
#include "core/error.h"

/* Whom to trust, shared by all threads. */
typedef struct dv_cql_trust dv_cql_trust;
typedef struct dv_cql_tls dv_cql_tls;

/* `settings` is the view at the driver's ssl-engine-factory. */
dv_cql_trust *dv_cql_trust_new(const dv_settings *settings, dv_error *err);
/* Accepts NULL. */
void dv_cql_trust_free(dv_cql_trust *trust);

dv_cql_tls *dv_cql_tls_new(const dv_cql_trust *trust, const char *host, dv_error *err);
/* Accepts NULL. */
void dv_cql_tls_free(dv_cql_tls *tls);
/* Takes bytes from the network, and appends what they held to `plain`. */
bool dv_cql_tls_receive(dv_cql_tls *tls, dv_slice received, dv_buffer *plain, dv_error *err);
/* Appends what is due to the network to `out`. Empties `plain` once the handshake allows. */
bool dv_cql_tls_send(dv_cql_tls *tls, dv_buffer *plain, dv_buffer *out, dv_error *err);
