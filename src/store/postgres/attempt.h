/* One try at some rows of one shape, by the writer's method. */
#pragma once

#include "store/postgres/writer.h"

/* A lane's connection, and the memory that it uses again. */
typedef struct dv_pg_sender {
    const dv_pg_writer *writer;
    PGconn *db;
    dv_buffer *buffers; /* One for each slot, and at least one. */
    bool must_undo;     /* The last attempt failed, and has not been rolled back. */
} dv_pg_sender;

typedef struct dv_pg_attempt {
    dv_row **rows;
    size_t count; /* Lowered where the rows are too large for one statement. */
    const bool *unset;
    PGresult *failure; /* For the caller to free. May be NULL if the connection was lost. */
    size_t culprit;    /* The row that a failure points to, or SIZE_MAX. */
} dv_pg_attempt;

/* Starts the savepoint that attempts are made in. */
#define DV_PG_SAVEPOINT "SAVEPOINT attempt"

/* Applies all of the rows, marking those that were skipped, or none. */
bool dv_pg_try(dv_pg_sender *sender, dv_pg_attempt *attempt);
/* Makes the transaction usable after a failed attempt. */
bool dv_pg_recover(dv_pg_sender *sender, dv_error *err);
