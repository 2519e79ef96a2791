/* One pass over a table. Its ranges are read in parallel, but rows come in an order that is the
 * same in every run, since saved progress counts them. */
#pragma once

#include "executor/read/reader.h"
#include "executor/table/table.h"

/* The part of executor.maxMemory for rows that are read ahead. */
size_t dv_table_pass_memory(const dv_table_source *source);

dv_table_pass *dv_table_pass_start(dv_table_source *source, dv_error *err);
/* Accepts NULL. */
void dv_table_pass_stop(dv_table_pass *pass);

/* Gives a reset chunk from 1 to `limit` rows, and sets its `records`. `proof` is a hash of each,
 * valid until the next call; `bytes` is about their size. */
dv_read dv_table_pass_next(dv_table_pass *pass, size_t limit, dv_chunk *chunk, dv_slice *proof,
                           size_t *bytes, dv_error *err);
