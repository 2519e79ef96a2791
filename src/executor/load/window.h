/* Consecutive chunks, which each lane writes its share of as one transaction. */
#pragma once

#include "executor/load/mark.h"
#include "executor/read/workers.h"
#include "store/store.h"

/* A row's `number` counts from the window's first record. */
typedef struct dv_share {
    dv_row *rows;
    size_t count;
} dv_share;

typedef struct dv_window {
    GPtrArray *chunks;
    uint64_t first, end;   /* Record numbers. */
    dv_place early, place; /* After its first chunk, and its last. */
    double done;
    bool keyless; /* Some row has no key. */
    size_t memory;
    dv_share *shares;
    size_t lanes, lanes_left;
    uint64_t stride;
} dv_window;

dv_window *dv_window_new(void);
void dv_window_add(dv_window *window, dv_chunk *chunk);
/* From a load's first window: few records where they are large, so that every lane gets some. */
uint64_t dv_window_choose_stride(const dv_window *window, const dv_write_traits *traits,
                                 size_t lanes);
/* Deals out the good rows that these marks still want, one mark a lane, and sorts each share. */
void dv_window_seal(dv_window *window, const dv_write_traits *traits, const dv_mark *marks,
                    size_t lanes, uint64_t stride);
/* Appends the numbers of a sealed window's records that these marks still want. */
void dv_window_list_wanted(dv_window *window, const dv_write_traits *traits, const dv_mark *marks,
                           GArray *records);
/* Accepts NULL. With no workers, the chunks are another window's to release. */
void dv_window_free(dv_window *window, dv_workers *workers);
