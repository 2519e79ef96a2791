/* A job's SSTables on disk. They are made in a directory of the job's own, where nothing finds them
 * by accident, as KEYSPACE/TABLE/nb-N-big-*, with the witnesses of each beside the keyspace. */
#pragma once

#include "core/error.h"
#include "core/shard.h"
#include "core/table.h"

typedef struct dv_sst_fileset {
    const char *root;        /* The job's own. */
    const char *directory;   /* The SSTables, below the root. */
    const char *destination; /* Where attach = none leaves them. */
    /* Shards may share the destination, so each has its own remainder of the numbers. */
    dv_shard shard;
    uint64_t first_round;
} dv_sst_fileset;

dv_sst_fileset dv_sst_fileset_of(const char *base, const char *job, const dv_table *table,
                                 dv_arena *arena);
/* Starts an empty set, numbered after the files at the destination. */
bool dv_sst_fileset_begin(dv_sst_fileset *set, dv_error *err);
void dv_sst_fileset_remove(const dv_sst_fileset *set);
/* Makes the names durable. */
bool dv_sst_fileset_sync(const dv_sst_fileset *set, dv_error *err);

/* Of the set's file with this index. */
uint64_t dv_sst_number(const dv_sst_fileset *set, size_t index);

/* The caller frees these. */
char *dv_sst_prefix(const char *directory, uint64_t number);
char *dv_sst_witness_path(const dv_sst_fileset *set, uint64_t number);
/* uint64_t: of the finished files. */
GArray *dv_sst_numbers(const dv_sst_fileset *set, dv_error *err);

void dv_sst_remove_tree(const char *path);
bool dv_sst_has_data(const char *directory, uint64_t number);
/* Moves the files that are still in the set to the destination, each one's data last. */
bool dv_sst_publish(const dv_sst_fileset *set, dv_error *err);
