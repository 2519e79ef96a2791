/* TLS as the driver's settings describe it. */
#pragma once

#include "config/settings.h"
#include "core/notes.h"
#include "store/cassandra/net/tls.h"

/* `tls` is the view at the driver's ssl-engine-factory. *trust stays NULL where TLS is off. */
bool dv_cql_read_security(dv_cql_trust **trust, const dv_settings *tls, dv_notes *notes,
                          dv_error *err);
