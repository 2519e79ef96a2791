/* What the end of a request means for its rows. */
#pragma once

#include "store/cassandra/write/writer.h"

typedef struct dv_cql_verdict {
    dv_outcome outcome;
    const char *cause, *detail; /* As dv_write_mark takes them; they borrow from the request. */
    bool overloaded;            /* The cluster needs a slower pace. */
    bool unreachable;           /* No node is up, so other requests would fare no better. */
    bool fatal;
} dv_cql_verdict;

dv_cql_verdict dv_cql_judge(const dv_cql_writer *writer, const dv_cql_request *request,
                            dv_arena *scratch);
