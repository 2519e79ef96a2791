/* Envelopes, which hold one message each, and how they travel: bare in version 4, and in
 * checksummed segments in version 5. */
#pragma once

#include "core/error.h"
#include "store/cassandra/protocol/wire.h"

typedef enum dv_cql_compression {
    DV_CQL_UNCOMPRESSED,
    DV_CQL_LZ4,
    DV_CQL_SNAPPY, /* Only in version 4. */
} dv_cql_compression;

/* One connection's state. Both features are off until the server has answered STARTUP. */
typedef struct dv_cql_framing {
    int version;
    dv_cql_compression compression;
    bool segmented;
    dv_buffer received;  /* The connection appends to this. */
    dv_buffer envelopes; /* What the received segments held. */
    dv_buffer expanded;
    size_t taken; /* Of whichever buffer holds envelopes. */
} dv_cql_framing;

typedef struct dv_cql_envelope {
    int stream; /* Negative for an event. */
    int opcode;
    bool warned;
    dv_slice body; /* Lasts until the next call. */
} dv_cql_envelope;

/* Turns both on. */
void dv_cql_framing_start(dv_cql_framing *framing, dv_cql_compression compression);
void dv_cql_put_envelope(const dv_cql_framing *framing, int stream, int opcode, dv_slice body,
                         dv_buffer *out);
/* Appends whole envelopes to `out` as they are to be sent. */
void dv_cql_frame(const dv_cql_framing *framing, dv_slice envelopes, dv_buffer *out);
/* False where the first bytes show another protocol, such as a TLS alert. */
bool dv_cql_may_be_reply(const dv_cql_framing *framing);
/* Returns false when no whole envelope is left, or with `err` set for damaged input. */
bool dv_cql_next_envelope(dv_cql_framing *framing, dv_cql_envelope *envelope, dv_error *err);
void dv_cql_framing_clear(dv_cql_framing *framing);
