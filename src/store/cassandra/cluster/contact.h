/* Where the cluster is and how to get in, from the URL and the driver's settings. */
#pragma once

#include "core/notes.h"
#include "store/cassandra/net/access.h"

typedef struct dv_cql_contact {
    dv_cql_access access;
    bool version_is_fixed;
    dv_cql_endpoint *points;
    size_t point_count;
    const char *name;     /* A URL with no secret. */
    const char *keyspace; /* The URL's; may be NULL. */
} dv_cql_contact;

/* `url` may be NULL. The caller frees access.trust; the rest lives in the arena. */
bool dv_cql_read_contact(dv_cql_contact *contact, const char *url, const dv_settings *settings,
                         dv_notes *notes, dv_arena *arena, dv_error *err);

/* From the 4 or 16 bytes of an address. */
dv_cql_endpoint dv_cql_endpoint_at(dv_slice address, unsigned port, dv_arena *arena);
/* The 4 or 16 bytes. */
dv_slice dv_cql_endpoint_address(const dv_cql_endpoint *endpoint);
unsigned dv_cql_endpoint_port(const dv_cql_endpoint *endpoint);
