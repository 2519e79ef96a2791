/* Dividing a write into attempts, and finding the rows that make them fail. */
#pragma once

#include "store/postgres/attempt.h"
#include "store/sql/shape.h"

typedef struct dv_pg_batcher {
    dv_pg_sender sender;
    dv_sql_shapes shapes;
    size_t usual_gap, gap; /* Good rows between bad ones, and since the last. */
} dv_pg_batcher;

void dv_pg_batcher_init(dv_pg_batcher *batcher, const dv_pg_writer *writer);
void dv_pg_batcher_clear(dv_pg_batcher *batcher);
/* In the open transaction. Gives each row its outcome, or loses the transaction. */
bool dv_pg_write_rows(dv_pg_batcher *batcher, dv_write *write, dv_error *err);
