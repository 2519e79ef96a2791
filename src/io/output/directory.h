/* Local files that get their names only when they are complete and durable. */
#pragma once

#include "io/output/manifest.h"
#include "io/output/sink.h"

/* An export's directory. New files wait, by number, in its subdirectory DV_UNFINISHED_NAME. */
typedef struct dv_directory dv_directory;

/* Makes it if need be, and keeps other unloads out until it is closed. */
dv_directory *dv_directory_open(const char *path, dv_error *err);
/* Accepts NULL. */
void dv_directory_close(dv_directory *directory);

bool dv_directory_is_unfinished(const dv_directory *directory);
/* Sets *name, which the caller frees, to something in it that a load would see, or to NULL. */
bool dv_directory_find_any(const dv_directory *directory, char **name, dv_error *err);
/* Of a file below it; negative if there is none. */
int64_t dv_directory_size_of(const dv_directory *directory, const char *path);
int64_t dv_directory_size_of_waiting(const dv_directory *directory, uint64_t number);

/* Marks it unfinished, and removes the waiting files whose numbers are not keys of `kept`. */
bool dv_directory_begin(dv_directory *directory, GHashTable *kept, dv_error *err);
/* Any thread may call it. */
dv_sink *dv_directory_create(const dv_directory *directory, uint64_t number, dv_error *err);
/* Makes the names of the waiting files durable. */
bool dv_directory_sync_waiting(const dv_directory *directory, dv_error *err);
/* Gives a waiting file its name, which nothing may have. */
bool dv_directory_publish(dv_directory *directory, uint64_t number, const char *path,
                          dv_error *err);
/* Removes a file if it is there, and the directories that this empties. */
bool dv_directory_remove(dv_directory *directory, const char *path, dv_error *err);
/* Makes all that was published durable, then writes the manifest if there is one, and removes
 * the mark with any files that still wait. */
bool dv_directory_end(dv_directory *directory, const dv_manifest *manifest, dv_error *err);

/* One named file, which is written under a hidden name beside it. */
typedef struct dv_draft dv_draft;

dv_draft *dv_draft_open(const char *path, bool replace, dv_error *err);
dv_sink *dv_draft_sink(const dv_draft *draft, dv_error *err);
bool dv_draft_publish(dv_draft *draft, dv_error *err);
/* Removes it unless it was published. Accepts NULL. */
void dv_draft_close(dv_draft *draft);
