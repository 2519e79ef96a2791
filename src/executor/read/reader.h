/* Cuts an input into chunks, in order. One thread uses it at a time. */
#pragma once

#include "core/ledger.h"
#include "executor/read/chunk.h"
#include "executor/read/replay.h"
#include "executor/read/share.h"
#include "executor/read/stretches.h"
#include "executor/throttle.h"

typedef struct dv_reader dv_reader;
typedef struct dv_table_pass dv_table_pass;

typedef struct dv_reading {
    dv_input *input;
    dv_table_source *table; /* In place of the input. */
    const dv_settings *settings;
    dv_notes *notes;
    dv_ledger *ledger;
    const dv_connector *format; /* Of every source. Where it is NULL, the next is asked. */
    /* The format of a source that has just been opened. */
    const dv_connector *(*recognise)(const dv_input *input, const dv_source *source);
    const char *const *expected; /* As in dv_opening. */
    /* Of a source stored by column, only what these use is read; with none, all of it. */
    dv_mapping *const *mappings;
    size_t mapping_count;
    const char *scratch_directory;
    size_t row_width;            /* With the throttle, it bounds the records of a chunk. */
    size_t most_records;         /* So does this, unless it is 0. */
    const dv_throttle *throttle; /* May be NULL. */
    size_t group; /* Where not 0, chunks end at multiples of this many records if they can. */
    const dv_replay *replay; /* Its settled records are passed over uncounted. May be NULL. */
    dv_share *share;         /* So are the records of other shards. May be NULL. */
} dv_reading;

typedef enum dv_read {
    DV_READ_CHUNK, /* Which may have no records. */
    DV_READ_NOTHING_YET,
    DV_READ_END,
    DV_READ_ERROR,
} dv_read;

/* The input must be at its start. */
dv_reader *dv_reader_new(const dv_reading *reading);
/* Accepts NULL. */
void dv_reader_free(dv_reader *reader);

/* Fills a reset chunk. The records before damage in a source are returned before its error. */
dv_read dv_reader_next(dv_reader *reader, dv_chunk *chunk, dv_error *err);
/* Passes over the rest of the current source. */
void dv_reader_leave_source(dv_reader *reader);

/* First of all: reads on until it is known whether the input passes through these places, and
 * drops the chunks that end before record `first`. The rest are kept for dv_reader_next. */
bool dv_reader_catch_up(dv_reader *reader, uint64_t first, const dv_place *places, size_t count,
                        bool *same, dv_error *err);

/* Of dv_stretch: where the records so far came from. */
const GArray *dv_reader_stretches(const dv_reader *reader);
/* What it takes of executor.maxMemory besides its chunks. */
size_t dv_reader_memory(const dv_reader *reader);
/* Records so far, the skipped ones included. */
uint64_t dv_reader_count(const dv_reader *reader);
