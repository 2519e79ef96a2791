/* The input of a load, which may be read several times before it is loaded. */
#pragma once

#include "executor/context.h"
#include "executor/read/reader.h"

typedef struct dv_sources {
    const dv_context *context;
    dv_reading reading;
    const char **suffixes;
    dv_reader *reader;         /* Of the current pass; NULL before the first. */
    struct dv_sources *lender; /* Has the input and the reader, and will read again. */
} dv_sources;

bool dv_sources_open(dv_sources *sources, const dv_context *context, dv_error *err);
void dv_sources_of_table(dv_sources *sources, const dv_context *context, dv_table_source *table);
void dv_sources_borrow(dv_sources *sources, const dv_context *context, dv_sources *lender);
void dv_sources_close(dv_sources *sources);

/* Begins a pass from the first source. With `again`, another may follow it, so pipes are kept. */
dv_reader *dv_sources_read(dv_sources *sources, bool again, dv_error *err);
/* Of files, as far as the settings and the first one's name tell. */
const dv_connector *dv_sources_likely_format(const dv_sources *sources);
/* The current pass turns out to be the last. */
void dv_sources_commit(dv_sources *sources);

/* A pass that gives `use` the first chunk of every source. It ends quietly at damaged input, which
 * the load itself reports once it has written the records before it. */
bool dv_sources_skim(dv_sources *sources, bool (*use)(dv_chunk *chunk, void *data, dv_error *err),
                     void *data, dv_error *err);
/* A pass that leaves a zeroed chunk with the first records, converted, if there are any. */
bool dv_sources_convert_start(dv_sources *sources, const dv_mapping *mapping, dv_chunk *chunk,
                              dv_error *err);
/* Part of a load's identity. With job.state on a server, a relative path is left as it was written,
 * so that a run in another directory finds the progress. The caller frees it. */
char *dv_sources_identity(const dv_sources *sources);
/* Once nothing more needs the whole input: narrows it to executor.shard's share, if that is set. */
bool dv_sources_take_share(dv_sources *sources, dv_error *err);
/* Lists the files in the log directory. */
bool dv_sources_record(const dv_sources *sources, dv_error *err);
/* Before reading: a digest of the files' names, sizes and times. */
bool dv_sources_stamp(const dv_sources *sources, GString *stamp, dv_error *err);
