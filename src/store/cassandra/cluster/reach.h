/* Which nodes may get requests, and the addresses that lead to them from here. */
#pragma once

#include "config/settings.h"
#include "store/cassandra/net/endpoint.h"

typedef struct dv_cql_reach {
    dv_cql_endpoints allowed, denied;
    const char *fixed_host; /* Where set, it stands for every address that a node announces. */
    bool by_reverse_lookup; /* An address stands for its name, which may have another one here. */
} dv_cql_reach;

bool dv_cql_read_reach(dv_cql_reach *reach, const dv_settings *driver, dv_arena *arena,
                       dv_error *err);
bool dv_cql_translate(const dv_cql_reach *reach, dv_cql_endpoint *announced, dv_arena *arena,
                      dv_error *err);
bool dv_cql_may_use(const dv_cql_reach *reach, const dv_cql_endpoint *endpoint);
