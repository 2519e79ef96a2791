/* The bodies of requests and results. */
#pragma once

#include "core/table.h"
#include "store/cassandra/protocol/wire.h"

typedef enum dv_cql_opcode {
    DV_CQL_ERROR = 0x00,
    DV_CQL_STARTUP = 0x01,
    DV_CQL_READY = 0x02,
    DV_CQL_AUTHENTICATE = 0x03,
    DV_CQL_OPTIONS = 0x05,
    DV_CQL_QUERY = 0x07,
    DV_CQL_RESULT = 0x08,
    DV_CQL_PREPARE = 0x09,
    DV_CQL_EXECUTE = 0x0a,
    DV_CQL_BATCH = 0x0d,
    DV_CQL_AUTH_CHALLENGE = 0x0e,
    DV_CQL_AUTH_RESPONSE = 0x0f,
    DV_CQL_AUTH_SUCCESS = 0x10,
} dv_cql_opcode;

/* How a request ended: the server's error codes, and below zero our own. */
typedef enum dv_cql_status {
    DV_CQL_STALE = -4,  /* Its statement can no longer be prepared. */
    DV_CQL_LOST = -3,   /* Sent, and never answered. */
    DV_CQL_UNSENT = -2, /* No node could be reached. */
    DV_CQL_OK = -1,
    DV_CQL_SERVER_ERROR = 0x0000,
    DV_CQL_PROTOCOL_ERROR = 0x000a,
    DV_CQL_BAD_CREDENTIALS = 0x0100,
    DV_CQL_UNAVAILABLE = 0x1000,
    DV_CQL_OVERLOADED = 0x1001,
    DV_CQL_BOOTSTRAPPING = 0x1002,
    DV_CQL_WRITE_TIMEOUT = 0x1100,
    DV_CQL_READ_TIMEOUT = 0x1200,
    DV_CQL_READ_FAILURE = 0x1300,
    DV_CQL_FUNCTION_FAILURE = 0x1400,
    DV_CQL_WRITE_FAILURE = 0x1500,
    DV_CQL_CDC_FAILURE = 0x1600,
    DV_CQL_CAS_UNKNOWN = 0x1700,
    DV_CQL_SYNTAX_ERROR = 0x2000,
    DV_CQL_INVALID = 0x2200,
    DV_CQL_UNPREPARED = 0x2500,
} dv_cql_status;

typedef enum dv_cql_consistency {
    DV_CQL_ANY,
    DV_CQL_ONE,
    DV_CQL_LOCAL_QUORUM = 6,
    DV_CQL_SERIAL = 8,
    DV_CQL_LOCAL_SERIAL,
    DV_CQL_LOCAL_ONE,
} dv_cql_consistency;

typedef enum dv_cql_batch_kind {
    DV_CQL_UNLOGGED_BATCH = 1,
    DV_CQL_COUNTER_BATCH = 2,
} dv_cql_batch_kind;

typedef struct dv_cql_columns {
    dv_column *items;
    size_t count;
} dv_cql_columns;

typedef struct dv_cql_statement {
    const char *text;
    dv_slice id, result_id;
    dv_cql_columns variables, results;
    const size_t *partition_key; /* Variables; none unless they give the whole key. */
    size_t partition_key_count;
} dv_cql_statement;

typedef struct dv_cql_parameters {
    int version;
    dv_cql_consistency consistency;
    dv_cql_consistency serial_consistency; /* 0: the server's default. */
    dv_slice values;                       /* With their count; empty for none. */
    size_t page_size;                      /* 0: all rows at once. */
    dv_slice paging_state;
    int64_t write_time; /* 0: the server's. */
} dv_cql_parameters;

typedef struct dv_cql_rows {
    dv_cql_columns columns;
    dv_slice paging_state; /* Empty on the last page. */
    size_t count;
    dv_wire values;
} dv_cql_rows;

void dv_cql_put_query(dv_buffer *out, const char *text, const dv_cql_parameters *parameters);
void dv_cql_put_prepare(dv_buffer *out, const char *text, int version);
void dv_cql_put_execute(dv_buffer *out, const dv_cql_statement *statement,
                        const dv_cql_parameters *parameters);
/* Starts one entry of a batch. Its values follow, with their count. */
void dv_cql_put_batch_entry(dv_buffer *out, const dv_cql_statement *statement);
/* What follows the start of the only entry. */
dv_slice dv_cql_batch_entry_values(dv_slice entry, const dv_cql_statement *statement);
void dv_cql_put_batch(dv_buffer *out, dv_cql_batch_kind kind, dv_slice entries, size_t count,
                      const dv_cql_parameters *parameters);

/* These take the body of a RESULT, and fail if it is of another kind or damaged. */
bool dv_cql_read_prepared(dv_slice body, int version, dv_arena *arena, dv_cql_statement *statement);
bool dv_cql_read_rows(dv_slice body, dv_arena *arena, dv_cql_rows *rows);
bool dv_cql_changed_schema(dv_slice body);

/* Whether another try may end differently. */
bool dv_cql_is_transient(dv_cql_status status);
