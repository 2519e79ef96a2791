/* A secure connect bundle: a zip file that has keys and names a metadata service, which in turn
 * names a proxy. The proxy picks a node by the host id that is given as the TLS server name. */
#pragma once

#include "store/cassandra/cluster/contact.h"

/* Sets the contact's points, name, datacenter and trust. */
bool dv_cql_read_bundle(dv_cql_contact *contact, const char *url, const dv_settings *settings,
                        dv_arena *arena, dv_error *err);
