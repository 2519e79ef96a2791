/* log.checkpoint.file: the records that an earlier run settled, in DSBulk's format. A position
 * counts a source's records from 1. */
#pragma once

#include <glib.h>

#include "config/settings.h"
#include "core/error.h"
#include "core/ledger.h"

typedef struct dv_interval {
    uint64_t low, high; /* Both inclusive. */
} dv_interval;

/* What stands of one source under the replay strategy. */
typedef struct dv_replayed {
    /* Of dv_interval, sorted and apart. `settled` is the other two together. */
    GArray *succeeded, *failed, *settled;
    uint64_t produced;
    bool complete; /* Nothing of it is to be read again. */
} dv_replayed;

typedef struct dv_replay {
    GHashTable *sources; /* dv_replayed by dv_source.name. */
    uint64_t content_hash;
    int strategy;
    dv_tally tally; /* Of the records that stand. */
} dv_replay;

/* Leaves *replay NULL where the setting is not given. */
bool dv_replay_read(const dv_settings *settings, dv_replay **replay, dv_error *err);
/* Accepts NULL. */
void dv_replay_free(dv_replay *replay);
/* Fails if it is about other files than these, or leaves nothing of them to do. */
bool dv_replay_check(const dv_replay *replay, const char *const *files, dv_error *err);

/* NULL for a source that is not listed, or with no replay. */
const dv_replayed *dv_replay_find(const dv_replay *replay, const char *source);
/* How many records from `position` on are alike in being settled or not. */
uint64_t dv_replayed_run(const dv_replayed *source, uint64_t position, bool *settled);

/* The caller frees it. */
char *dv_replay_uri(const char *source);
/* As dv_replay.content_hash. */
bool dv_replay_hash_file(const char *path, uint64_t *hash);
