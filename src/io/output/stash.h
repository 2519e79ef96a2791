/* An unlinked file in TMPDIR, where the rows of many open files wait. Any thread may use it. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "core/error.h"
#include "core/slice.h"

typedef struct dv_stash {
    pthread_mutex_t lock;
    int fd; /* Negative until it is needed. */
    off_t size;
} dv_stash;

typedef struct dv_stashed {
    off_t offset;
    size_t size;
} dv_stashed;

void dv_stash_init(dv_stash *stash);
void dv_stash_clear(dv_stash *stash);
/* Appends the place of the bytes to an array of dv_stashed. */
bool dv_stash_add(dv_stash *stash, dv_slice bytes, GArray *extents, dv_error *err);
bool dv_stash_read(const dv_stash *stash, dv_stashed extent, char *into, dv_error *err);
/* Gives its room on the disk back. */
void dv_stash_drop(const dv_stash *stash, dv_stashed extent);
