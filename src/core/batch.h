/* Rows that travel together. A batch belongs to one thread at a time. Zeroed is empty. */
#pragma once

#include "core/buffer.h"
#include "core/cell.h"
#include "core/error.h"

/* Where a record failed, which names its reject file. */
typedef enum dv_stage {
    DV_STAGE_CONNECTOR,
    DV_STAGE_MAPPING,
    DV_STAGE_STORE,
    DV_STAGE_CONDITION, /* A conditional write that was not applied. */
    DV_STAGE_IN_DOUBT,
    DV_STAGE_COUNT,
} dv_stage;

typedef struct dv_problem {
    dv_stage stage;
    const char *column; /* NULL where the whole record is at fault. */
    const char *cause;  /* Free of record contents, so equal causes can be grouped and shown. */
    const char *detail; /* A database's own words, for the error file only. May be NULL. */
} dv_problem;

typedef struct dv_record {
    uint32_t offset, size;     /* In the batch's bytes, with the line ending. */
    const dv_problem *problem; /* Where set, the row's cells mean nothing. */
} dv_record;

/* The place of a batch's first byte. */
typedef struct dv_position {
    const char *source; /* With its archive member. */
    uint64_t offset;    /* In decoded bytes. */
    uint64_t record;    /* Records before it in this source. */
    uint64_t line;      /* From 1; 0 in a format with no lines. */
} dv_position;

typedef struct dv_batch {
    dv_buffer bytes; /* The input that cells borrow. Never changed by decoding. */
    dv_arena arena;  /* What cells borrow besides. */
    dv_position start;
    dv_cell *cells; /* count rows of width cells */
    dv_record *records;
    size_t width, count;
    size_t problems; /* Records that have one. */
    size_t cell_capacity, record_capacity;
} dv_batch;

/* Sets `count` rows of `width` cells. Records are zeroed; cells are the caller's to fill. */
void dv_batch_shape(dv_batch *batch, size_t width, size_t count);

static inline dv_cell *dv_batch_row(const dv_batch *batch, size_t row)
{
    return batch->cells + row * batch->width;
}

static inline dv_slice dv_batch_record(const dv_batch *batch, size_t row)
{
    return (dv_slice){batch->bytes.data + batch->records[row].offset, batch->records[row].size};
}

/* Copies `cause` and borrows `column`. A record keeps its first problem. */
void dv_batch_reject(dv_batch *batch, size_t row, dv_stage stage, const char *column,
                     const char *cause);

size_t dv_batch_memory(const dv_batch *batch);
/* Empties the batch and keeps its memory for the next rows. */
void dv_batch_reset(dv_batch *batch);
void dv_batch_clear(dv_batch *batch);
