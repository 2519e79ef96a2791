/* Where the records of an input came from. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Records that follow each other both in their source and in the whole input. */
typedef struct dv_stretch {
    const char *source;
    uint64_t first, count; /* In the whole input, from 0. */
    uint64_t position;     /* Of the first in its source, from 1. */
    bool ends_source;
} dv_stretch;

typedef struct dv_stretches {
    GArray *all;         /* Of dv_stretch, in order. */
    GStringChunk *names; /* Of their sources. */
} dv_stretches;

void dv_stretches_init(dv_stretches *stretches);
void dv_stretches_clear(dv_stretches *stretches);
/* Joins it to the last where it can. Copies its source's name. */
void dv_stretches_add(dv_stretches *stretches, dv_stretch next);
