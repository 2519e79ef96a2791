/* Where the cluster is and how to get in, from the URL and the driver's settings. */
#pragma once

#include "core/notes.h"
#include "store/cassandra/cluster/reach.h"
#include "store/cassandra/net/access.h"

typedef struct dv_cql_contact {
    dv_cql_access access;
    bool version_is_fixed;
    dv_cql_endpoints points;
    dv_cql_reach reach;
    bool is_cloud;          /* All nodes are behind the proxy of a secure connect bundle. */
    const char *name;       /* A URL with no secret. */
    const char *keyspace;   /* For a job that names none; may be NULL. */
    const char *datacenter; /* NULL: that of the first point that answers. */
} dv_cql_contact;

/* `url` may be NULL. The caller frees access.trust; the rest lives in the arena. */
bool dv_cql_read_contact(dv_cql_contact *contact, const char *url, const dv_settings *settings,
                         dv_notes *notes, dv_arena *arena, dv_error *err);
