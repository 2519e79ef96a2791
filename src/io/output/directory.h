/* Files that get their names only when they are complete and durable, here or on a server. */
#pragma once

#include "io/output/manifest.h"
#include "io/output/remote_file.h"
#include "io/output/sink.h"

/* An export's directory. New files wait, by number, in its subdirectory DV_UNFINISHED_NAME. */
typedef struct dv_directory dv_directory;

/* Each kind's own structure starts with this. */
struct dv_directory {
    /* Of a question that has no way to fail. Later answers mean nothing, and nothing is changed. */
    dv_error failure;

    bool (*is_unfinished)(dv_directory *directory);
    /* Sets *name, which the caller frees, to something in it that a load would see, or to NULL. */
    bool (*find_any)(dv_directory *directory, char **name, dv_error *err);
    /* Succeeds with *manifest NULL where it has none. */
    bool (*read_manifest)(dv_directory *directory, dv_manifest **manifest, dv_error *err);
    /* Of a file below it; negative if there is none. */
    int64_t (*size_of)(dv_directory *directory, const char *path);
    int64_t (*size_of_waiting)(dv_directory *directory, uint64_t number);

    /* Marks it unfinished, and removes the waiting files whose numbers are not keys of `kept`. */
    bool (*begin)(dv_directory *directory, GHashTable *kept, dv_error *err);
    /* Any thread may call it. */
    dv_sink *(*create)(dv_directory *directory, uint64_t number, dv_error *err);
    /* Makes the names of the waiting files durable. */
    bool (*sync_waiting)(dv_directory *directory, dv_error *err);
    /* Gives a waiting file its name, which nothing may have. */
    bool (*publish)(dv_directory *directory, uint64_t number, const char *path, dv_error *err);
    /* Removes a file if it is there, and the directories that this empties. */
    bool (*remove)(dv_directory *directory, const char *path, dv_error *err);
    /* Makes all that was published durable, then writes the manifest if there is one, and removes
     * the mark with any files that still wait. */
    bool (*end)(dv_directory *directory, const dv_manifest *manifest, dv_error *err);
    void (*close)(dv_directory *directory);
};

/* Makes it if need be, and keeps other unloads out until it is closed. */
dv_directory *dv_local_directory_open(const char *path, dv_error *err);
dv_directory *dv_remote_directory_open(dv_destination *destination, dv_notes *notes);
